// Whatever is put into the page as HTML here was rendered, and so escaped, by the server.

const OFFLINE = "The workbench does not answer. What you typed is kept. Start it again, and open its new link in this tab.";
const ROOT = new URL("..", import.meta.url).pathname.slice(0, -1); // the secret that starts every path
const POLL = 1000;
const PAUSE = 300;
const RETRY = 3000;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function post(address, body, options) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), ...options };
  const response = await fetch(ROOT + address, request).catch(() => { throw new Error(OFFLINE); });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response.json();
}

function complain(place, message) {
  place.querySelector(":scope > .refusal")?.remove();
  if (!message) return;
  const notice = Object.assign(document.createElement("p"), { className: "refusal notice error words", textContent: message });
  notice.setAttribute("role", "alert");
  place.append(notice);
}

// What is typed into a field outlives a reload, until its form has been taken.
const keyOf = (field) => `${field.form.dataset.scope ?? field.form.dataset.post} ${field.id || field.name}`;

function fill(root) {
  for (const field of root.querySelectorAll("[data-value]")) field.value = JSON.parse(field.dataset.value);
  for (const field of root.querySelectorAll("[data-keep]")) {
    const kept = sessionStorage.getItem(keyOf(field));
    if (kept === null) continue;
    if (field.type === "checkbox") field.checked = kept === "true";
    else field.value = kept;
  }
}

document.addEventListener("input", ({ target }) => {
  if (target.matches("[data-keep]")) sessionStorage.setItem(keyOf(target), target.type === "checkbox" ? target.checked : target.value);
});

// An editor saves one request at a time, each naming the version that it replaces.
class Editor {
  constructor(element) {
    this.field = element.querySelector("textarea");
    this.status = element.querySelector("[role=status]");
    this.conflict = element.querySelector("[role=alert]");
    this.name = element.dataset.name;
    this.key = `draft ${this.name}`;
    this.version = element.dataset.version;
    this.saved = this.field.value;
    this.queue = Promise.resolve();
    const unsaved = JSON.parse(sessionStorage.getItem(this.key));
    if (unsaved) {
      // The last save may have arrived though its answer did not.
      if (this.saved !== unsaved.sent) this.version = unsaved.version;
      this.field.value = unsaved.text;
      this.save();
    }
    this.field.addEventListener("input", () => this.saveIn(PAUSE));
    element.addEventListener("click", ({ target }) => this.act(target.dataset.do, JSON.parse(element.dataset.live)));
  }

  get isSaved() {
    return this.field.value === this.saved;
  }

  act(action, live) {
    if (action === "reset" && confirm("Discard your changes to this text?")) {
      this.field.value = live;
      this.saveIn(0);
    } else if (action === "overwrite") {
      this.version = null;
      this.saveIn(0);
    } else if (action === "reload") {
      this.field.value = this.saved;
      this.remember();
      location.reload();
    }
  }

  remember() {
    if (this.isSaved) sessionStorage.removeItem(this.key);
    else sessionStorage.setItem(this.key, JSON.stringify({ text: this.field.value, version: this.version, sent: this.sent }));
  }

  saveIn(ms, words = "Saving…") {
    this.remember();
    this.status.textContent = words;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.save(), ms);
  }

  save() {
    return (this.queue = this.queue.then(() => this.send()));
  }

  async send() {
    try {
      if (!this.isSaved || this.version === null) {
        const text = (this.sent = this.field.value);
        this.remember();
        const { version, diff } = await post("/edit/draft", { name: this.name, text, replaces: this.version });
        Object.assign(this, { version, saved: text });
        document.querySelector("#diff").innerHTML = diff;
      }
      this.conflict.hidden = true;
      if (this.isSaved) this.status.textContent = "Saved.";
      this.remember();
    } catch (error) {
      if (error.status !== 409) return this.saveIn(RETRY, `Not saved. ${error.message}`);
      this.status.textContent = "Not saved.";
      this.conflict.firstElementChild.textContent = error.message;
      this.conflict.hidden = false;
    }
  }
}

function readForm(form, submitter) {
  const body = Object.fromEntries(new FormData(form, submitter));
  for (const box of form.querySelectorAll("[type=checkbox]")) body[box.name] = box.checked;
  return body;
}

function go(address) {
  const next = new URL(address ? ROOT + address : location.href, location.href);
  if (next.pathname + next.search !== location.pathname + location.search) return location.assign(next);
  history.replaceState(null, "", next);
  location.reload();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.post) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true"; // and stays so until the next page, which a second key press must not skip
  try {
    await Promise.all(editors.map((editor) => editor.save()));
    if (!editors.every((editor) => editor.isSaved)) throw new Error("The draft is not saved. See the message below it.");
    const { address } = await post(form.dataset.post, readForm(form, event.submitter));
    for (const field of form.querySelectorAll("[data-keep]")) sessionStorage.removeItem(keyOf(field));
    go(address);
  } catch (error) {
    complain(form, error.message);
    form.dataset.refused = error.status; // by which a style sheet can show the way on
    form.ariaBusy = "false";
  }
});

document.addEventListener("keydown", (event) => {
  if (event.target.matches("textarea, input, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const control = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key.split(" ").includes(key));
  if (!control) return;
  event.preventDefault();
  if (control.matches("textarea")) control.focus();
  else control.click();
});

// A link to MLflow on this machine, in any report, goes by the page that can start its server.
function leadToMlflow({ target }) {
  const link = target.closest?.('a[href^="http://127.0.0.1:"][href*="/#/experiments/"]:not([data-direct])');
  if (link) Object.assign(link, { href: `${ROOT}/mlflow?at=${encodeURIComponent(link.hash.slice(1))}`, target: "_blank" });
}
for (const kind of ["pointerdown", "focusin", "click"]) document.addEventListener(kind, leadToMlflow, true);

// A form with data-auto costs nothing, so it is sent as soon as it is shown.
async function sendAuto(live) {
  const form = live.querySelector("form[data-auto]");
  if (!form) return false;
  form.ariaBusy = "true";
  const sent = await post(form.dataset.post, {}).catch((error) => complain(form, error.message));
  if (!sent) form.ariaBusy = "false";
  return live.toggleAttribute("data-running", Boolean(sent));
}

// While something runs, the page asks for itself and takes over the part that changes.
async function follow(live) {
  const folds = () => new Map([...live.querySelectorAll("details")].map((each) => [each.id || each.firstElementChild.textContent, each]));
  const nameOf = (control) => `${control.closest("[id]").id} ${control.textContent}`;
  let shown = "";
  let took = 0;
  while ("running" in live.dataset || await sendAuto(live)) {
    await sleep(POLL + 3 * took); // a large run is slow to read, and needs the processor itself
    if (document.hidden) continue;
    const asked = performance.now();
    const response = await fetch(location.href).catch(() => null);
    took = Math.min(performance.now() - asked, 3 * POLL);
    // Not DOMParser: it would make elements of the <noscript> text that report.js expects.
    const page = document.createElement("div");
    page.innerHTML = response?.ok ? await response.text().catch(() => "") : "";
    const fresh = page.querySelector("#live");
    complain(live, fresh ? "" : "The workbench does not answer, but the run goes on. If it was restarted, open its new link.");
    if (!fresh || fresh.outerHTML === shown || live.querySelector(".button:active")) continue;
    shown = fresh.outerHTML;
    const before = folds();
    const focused = live.contains(document.activeElement) && nameOf(document.activeElement);
    live.replaceChildren(...fresh.childNodes);
    live.toggleAttribute("data-running", "running" in fresh.dataset);
    for (const [key, fold] of folds()) fold.open ||= before.get(key)?.open;
    fill(live);
    if (focused) [...live.querySelectorAll("a, button, summary")].find((each) => nameOf(each) === focused)?.focus({ preventScroll: true });
    live.querySelectorAll(".listing").forEach(window.setUp);
  }
}

document.addEventListener("toggle", ({ target }) => window.unfold(target), true);
fill(document);
const editors = [...document.querySelectorAll(".editor")].map((element) => new Editor(element));
window.addEventListener("beforeunload", (event) => editors.every((editor) => editor.isSaved) || event.preventDefault());
window.addEventListener("pageshow", (event) => event.persisted && location.reload());
document.querySelectorAll("#live").forEach(follow);
