// Behaviour that every page shares.

function showFailure(text) {
  const toast = document.getElementById("request-failed");
  toast.textContent = text;
  toast.hidden = false;
  setTimeout(() => (toast.hidden = true), 6000);
}

document.addEventListener("htmx:responseError", (event) => {
  showFailure(`That did not work (HTTP ${event.detail.xhr.status}). Reload the page and try again. What you typed is kept.`);
});
document.addEventListener("htmx:sendError", () => showFailure("The server cannot be reached. It is safe to try again."));

// A page that follows an import would otherwise close the menu that someone is choosing a filter from.
document.addEventListener("htmx:beforeRequest", (event) => {
  const polls = event.target.getAttribute("hx-trigger")?.startsWith("every");
  if (polls && event.detail.target.querySelector(".menu[open]")) event.preventDefault();
});

document.addEventListener("click", async ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);

  // <button data-copy="ID"> copies that element's text.
  const button = target.closest("[data-copy]");
  if (!button) return;
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source);
  if (!navigator.clipboard) return; // Plain HTTP has none; the selection is ready to be copied by hand.
  await navigator.clipboard.writeText(source.textContent);
  button.dataset.label ??= button.textContent;
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = button.dataset.label), 1500);
});

document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") for (const menu of document.querySelectorAll(".menu[open]")) menu.open = false;
});
