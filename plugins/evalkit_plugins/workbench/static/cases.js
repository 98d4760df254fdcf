import "./workbench.js"; // which first puts back what was typed

// Forgets what workbench.js keeps of a form's fields, so that they show the file's values again.
document.querySelector("[data-discard]")?.addEventListener("click", ({ target: { form } }) => {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(`${form.dataset.scope} `)) sessionStorage.removeItem(key);
  location.reload();
});

// Typing outlives a reload, so it could pass for the saved case, or hide a change made in an editor.
function markUnsaved(form) {
  for (const note of form.querySelectorAll(".unsaved")) note.remove();
  for (const field of form.querySelectorAll("[data-keep]")) {
    const isBox = field.type === "checkbox";
    const saved = isBox ? (field.defaultChecked ? "a tick" : "") : JSON.parse(field.dataset.value).replace(/\r\n?/g, "\n");
    if (isBox ? field.checked === field.defaultChecked : field.value.trim() === saved.trim()) continue;
    const textContent = `Not saved. The file has${saved ? `: ${saved}` : " nothing here."}`;
    field.parentElement.after(Object.assign(document.createElement("p"), { className: "unsaved notice words", textContent }));
    field.closest("details")?.setAttribute("open", "");
  }
  const unsaved = Boolean(form.querySelector(".unsaved"));
  document.querySelector("[data-post='/try'] button").disabled = unsaved;
  document.querySelector("#save-first").hidden = !unsaved;
}

const savedCase = document.querySelector("form[data-saved]");
if (savedCase) {
  markUnsaved(savedCase);
  savedCase.addEventListener("input", () => markUnsaved(savedCase));
}
