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

document.addEventListener("click", async ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);

  // <button data-copy="ID"> copies that element's text.
  const button = target.closest("[data-copy]");
  if (!button) return;
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source);
  if (!navigator.clipboard) return; // Plain HTTP has none; the selection is ready to be copied by hand.
  await navigator.clipboard.writeText(source.textContent);
  showCopied(button);
});

// <a data-copy-linked="ID"> copies that element's text from the page it links to. Failing that, it opens the page.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-copy-linked]");
  if (!link || !navigator.clipboard || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const answer = fetch(link.href);
  const text = answer.then(async (response) => {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return new Blob([page.getElementById(link.dataset.copyLinked).textContent], { type: "text/plain" });
  });
  text.catch(() => {}); // The write fails with it.
  try {
    // Safari allows a write only during the click, so it gets the promise.
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": text })]);
    showCopied(link);
  } catch {
    answer.then(
      () => location.assign(link.href),
      () => showFailure("The server cannot be reached. It is safe to try again."),
    );
  }
});

function showCopied(button) {
  button.dataset.label ??= button.textContent;
  button.style.minWidth = `${button.offsetWidth}px`; // Or its neighbours would move.
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = button.dataset.label), 1500);
}

document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") for (const menu of document.querySelectorAll(".menu[open]")) menu.open = false;
});
