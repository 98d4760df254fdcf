"use strict";

const PAGE = 50;
const STATUSES = { all: "All", failed: "Failed", error: "Errors", passed: "Passed", skipped: "Skipped", disputed: "Judges disagree", critical: "Critical" };
const ENTITIES = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&#34;": '"', "&quot;": '"', "&#39;": "'", "&#x27;": "'" };

const byId = (id) => document.getElementById(id);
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
  const waiting = element.querySelector(":scope > noscript");
  if (!waiting) return folded(element.textContent);
  const detail = waiting.textContent.replace(/<[^>]*>/g, " ").replace(/&[#\w]+;/g, (e) => ENTITIES[e] ?? e);
  return folded(element.firstElementChild.textContent + detail);
}

function setUp(list) {
  const cases = [...list.children].map((element) => ({ element, tags: ["all", ...element.dataset.tags.split(" ")] }));
  const buttons = new Map();
  let chosen = "all";
  let limit = PAGE;

  function show() {
    const query = folded(byId("search").value.trim());
    let found = 0;
    for (const each of cases) {
      const fits = each.tags.includes(chosen) && each.tags.includes(byId("tag").value) && (!query || (each.words ??= wordsOf(each.element)).includes(query));
      const hidden = !fits || ++found > limit;
      if (each.element.hidden !== hidden) each.element.hidden = hidden;
    }
    for (const [tag, button] of buttons) button.setAttribute("aria-pressed", tag === chosen);
    const cause = buttons.get(chosen).querySelector("b");
    const count = `${found.toLocaleString("en")} of ${cases.length.toLocaleString("en")}`;
    byId("shown").textContent = cause ? `${count} · ${cause.textContent}` : count;
    byId("more").hidden = found <= limit;
  }

  function choose(tag) {
    chosen = tag;
    limit = PAGE;
    show();
  }

  function goToList() {
    byId("cases").scrollIntoView();
    list.querySelector(".case:not([hidden]) > summary")?.focus({ preventScroll: true });
  }

  for (const [tag, label] of Object.entries(STATUSES)) {
    const count = cases.filter((each) => each.tags.includes(tag)).length;
    if (!count) continue;
    const button = document.createElement("button");
    button.textContent = `${label} ${count.toLocaleString("en")}`;
    button.addEventListener("click", () => choose(tag));
    byId("filters").append(button);
    buttons.set(tag, button);
  }
  for (const button of document.querySelectorAll("[data-cause]")) {
    const tag = button.dataset.cause;
    buttons.set(tag, button);
    button.addEventListener("click", () => {
      choose(tag === chosen ? "all" : tag);
      if (tag === chosen) goToList();
    });
  }
  for (const button of document.querySelectorAll("[data-tag]")) {
    byId("tag").add(new Option(button.textContent, button.dataset.tag));
    byId("tag").hidden = false;
    button.addEventListener("click", () => {
      byId("tag").value = button.dataset.tag;
      choose("all");
      goToList();
    });
  }
  byId("tag").addEventListener("change", () => choose(chosen));
  byId("search").addEventListener("input", () => choose(chosen));
  byId("more").addEventListener("click", () => {
    const last = [...list.querySelectorAll(".case:not([hidden]) > summary")].at(-1);
    limit += 4 * PAGE;
    show();
    last.focus({ preventScroll: true });
  });
  list.addEventListener("toggle", (event) => unfold(event.target), true);
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === byId("search") || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    byId("search").focus();
  });

  show();
  cases[0].element.open = true;
  unfold(cases[0].element);
}

for (const link of document.querySelectorAll(".tree a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault(); // MLflow shows the page in a frame that may not navigate
    const candidate = document.querySelector(link.getAttribute("href"));
    candidate.open = true;
    candidate.scrollIntoView();
    candidate.firstElementChild.focus({ preventScroll: true });
  });
}

if (byId("list")) setUp(byId("list"));
