// A note is saved as it is typed. Until the workbench has it, the browser keeps a copy.
import { post } from "./workbench.js";

const PAUSE = 400;
const RETRY = 3000;

function keepNotes(form) {
  const { note, seen_note: seen, case: name, repeat } = form.elements;
  const state = form.querySelector("#note-state");
  const address = form.dataset.post;
  const prefix = `note ${address} `;
  const key = `${prefix}${repeat.value} ${name.value}`;
  const read = () => JSON.stringify({ case: name.value, repeat: repeat.value, note: note.value, seen_note: seen.value });
  let timer;
  let queue = Promise.resolve();

  // The workbench merges a note with what it has, so one that arrives late or twice does no harm.
  async function send(key, copy) {
    await post(address, JSON.parse(copy), { keepalive: copy.length < 15_000 }); // a browser allows it 64 kB
    if (localStorage.getItem(key) === copy) localStorage.removeItem(key);
  }

  async function save() {
    const text = note.value;
    if (text === seen.value) return;
    try {
      await send(key, read());
      seen.value = text;
      if (note.value === text) state.textContent = "Saved.";
    } catch (error) {
      state.textContent = `Not saved yet. ${error.message}`;
      saveIn(RETRY);
    }
  }

  function saveIn(ms) {
    clearTimeout(timer);
    timer = setTimeout(() => (queue = queue.then(save)), ms);
  }

  function noteChange() {
    const changed = note.value !== seen.value;
    state.textContent = changed ? "Saving…" : "Saved.";
    saveIn(PAUSE);
    if (changed) localStorage.setItem(key, read());
    else localStorage.removeItem(key);
  }

  for (const [each, copy] of Object.entries(localStorage).filter(([each]) => each.startsWith(prefix))) {
    if (each !== key) {
      send(each, copy).catch(() => {}); // the copy stays, for the next page
    } else {
      ({ note: note.value, seen_note: seen.value } = JSON.parse(copy));
      noteChange();
    }
  }
  note.addEventListener("input", noteChange);
  window.addEventListener("pagehide", save);
}

document.querySelectorAll(".marking").forEach(keepNotes);
