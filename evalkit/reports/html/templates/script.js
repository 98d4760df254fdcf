"use strict";

const STATUSES = { all: "All", broken: "Broken", fixed: "Fixed", failed: "Failed", error: "Errors", passed: "Passed", skipped: "Skipped", disputed: "Judges disagree", critical: "Critical" };
const ENTITIES = { "&nbsp;": " ", "&lt;": "<", "&gt;": ">", "&amp;": "&", "&#34;": '"', "&quot;": '"', "&#39;": "'", "&#x27;": "'" };

const folded = (text) => text.normalize("NFD").replace(/\p{Mn}/gu, "").toLowerCase();

// The detail was escaped when the page was written. See case.html for why it waits as text.
function unfold(element) {
  const waiting = element.querySelector(":scope > noscript");
  if (!waiting) return;
  waiting.insertAdjacentHTML("afterend", waiting.textContent);
  waiting.remove();
  for (const box of element.querySelectorAll(".talk dd, .result")) {
    if (box.scrollHeight > box.clientHeight) box.tabIndex = 0;
  }
}

function wordsOf(element) {
  const text = element.innerHTML.replace(/<p class="links">.*?<\/p>|<[^>]*>/g, " ");
  return folded(text.replace(/&[#\w]+;/g, (e) => ENTITIES[e] ?? e).replace(/\s+/g, " "));
}

// Each word, or phrase in quotes, must be somewhere in the case.
function termsOf(query) {
  return [...folded(query).replace(/\s+/g, " ").matchAll(/["“„]([^"“”]*)["“”]?|\S+/g)].map(([word, phrase]) => phrase ?? word);
}

function setUp(section) {
  const [search, tagChoice, filters, shown, list, more] = ["input", "select", ".filters", ".shown", ".list", ".more"].map((each) => section.querySelector(each));
  const cases = [...list.children].map((element) => ({ element, tags: ["all", ...element.dataset.tags.split(" ")] }));
  const page = Number(section.dataset.page);
  const buttons = new Map();
  let chosen = "all";
  let limit = page;

  function show() {
    const terms = termsOf(search.value);
    let found = 0;
    for (const each of cases) {
      const fits = each.tags.includes(chosen) && each.tags.includes(tagChoice.value) && terms.every((term) => (each.words ??= wordsOf(each.element)).includes(term));
      const hidden = !fits || ++found > limit;
      if (each.element.hidden !== hidden) each.element.hidden = hidden;
    }
    for (const [tag, button] of buttons) button.setAttribute("aria-pressed", tag === chosen);
    const cause = buttons.get(chosen).querySelector("b");
    const count = `${found.toLocaleString("en")} of ${cases.length.toLocaleString("en")}`;
    shown.textContent = cause ? `${count} · ${cause.textContent}` : count;
    more.hidden = found <= limit;
  }

  function choose(tag) {
    chosen = tag;
    limit = page;
    show();
  }

  function goToList() {
    section.querySelector(".tools").scrollIntoView();
    list.querySelector(":scope > :not([hidden]) > summary")?.focus({ preventScroll: true });
  }

  for (const [tag, label] of Object.entries(STATUSES)) {
    const count = cases.filter((each) => each.tags.includes(tag)).length;
    if (!count) continue;
    const button = document.createElement("button");
    button.textContent = `${label} ${count.toLocaleString("en")}`;
    button.addEventListener("click", () => choose(tag));
    filters.append(button);
    buttons.set(tag, button);
  }
  for (const button of document.querySelectorAll(`[data-cause][aria-controls="${section.id}"]`)) {
    const tag = button.dataset.cause;
    buttons.set(tag, button);
    button.addEventListener("click", () => {
      choose(tag === chosen ? "all" : tag);
      if (tag === chosen) goToList();
    });
  }
  for (const button of document.querySelectorAll(`[data-tag][aria-controls="${section.id}"]`)) {
    tagChoice.add(new Option(button.textContent, button.dataset.tag));
    tagChoice.hidden = false;
    button.addEventListener("click", () => {
      tagChoice.value = button.dataset.tag;
      choose("all");
      goToList();
    });
  }
  tagChoice.addEventListener("change", () => choose(chosen));
  search.addEventListener("input", () => choose(chosen));
  more.addEventListener("click", () => {
    const last = [...list.querySelectorAll(":scope > :not([hidden]) > summary")].at(-1);
    limit += 4 * page;
    show();
    last.focus({ preventScroll: true });
  });
  list.addEventListener("toggle", (event) => unfold(event.target), true);

  show();
  if (section.id === "cases") expand(cases[0].element);
}

function expand(element) {
  element.hidden = false;
  element.open = true;
  unfold(element);
}

// A link may spell an id with other escapes than the page does, or with none.
function reveal(hash) {
  const read = (text) => String(new URLSearchParams(text.replaceAll("+", "%2B")));
  const wanted = read(hash.slice(1));
  const element = wanted && [...document.querySelectorAll("details[id]")].find((each) => read(each.id) === wanted);
  if (!element) return false;
  expand(element);
  element.scrollIntoView();
  element.firstElementChild.focus({ preventScroll: true });
  return true;
}

document.addEventListener("click", (event) => {
  const hash = event.target.closest("a[href^='#']")?.getAttribute("href");
  if (!hash || event.ctrlKey || event.metaKey || !reveal(hash)) return;
  if (window !== window.top) event.preventDefault(); // MLflow's frame may not navigate
});
// MLflow shows a report in a sandboxed frame, from which no link opens. So give the address.
function offerAddress(event) {
  const link = event.target.closest("a[href]:not([href^='#'])");
  if (!link) return;
  event.preventDefault();
  if (!link.nextElementSibling?.matches(".address")) {
    const href = link.dataset.address ?? link.getAttribute("href");
    const isFile = href.startsWith("../");
    // The frame's own address names the server that shows it, whichever port that has today.
    const server = location.href.match(/^blob:(https?:\/\/[^/]+)/)?.[1];
    const label = document.createElement("label");
    const box = document.createElement("input");
    box.readOnly = true;
    box.value = isFile ? decodeURIComponent(href.slice(3)) : href.replace(/^http:\/\/127\.0\.0\.1:\d+(?=\/#)/, (own) => server ?? own);
    label.className = "address";
    label.append(`Links cannot open from here. ${isFile ? "Open this file in your folder of runs" : "Copy this address into a new tab"}:`, box);
    link.after(label);
  }
  const box = link.nextElementSibling.lastChild;
  box.focus();
  box.select();
}

if (window !== window.top && window.origin === "null") {
  document.addEventListener("click", offerAddress);
  document.addEventListener("auxclick", (event) => event.button === 1 && offerAddress(event));
}
document.addEventListener("keydown", (event) => {
  const search = document.querySelector("#cases input") ?? document.querySelector(".listing input");
  if (event.key !== "/" || !search || event.target.matches("input, textarea") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
});
window.addEventListener("hashchange", () => reveal(location.hash));

document.querySelectorAll(".listing").forEach(setUp);
reveal(location.hash);
