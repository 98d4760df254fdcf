// Forgets what workbench.js keeps of a form's fields, so that they show the file's values again.
document.querySelector("[data-discard]")?.addEventListener("click", ({ target: { form } }) => {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(`${form.dataset.scope} `)) sessionStorage.removeItem(key);
  location.reload();
});
