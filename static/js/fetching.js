// Parts of a page that are fetched later, or again and again.

(() => {
  const RETRY_MS = 3000;
  const triggerOf = (element) => element?.getAttribute?.("hx-trigger") ?? "";
  const polls = (element) => triggerOf(element).startsWith("every");

  // hx-trigger="opened", on a details or its summary, fetches on opening until that has worked once.
  // htmx's own "toggle once" would count a failure as that once.
  const asked = new WeakSet();

  document.addEventListener(
    "toggle",
    ({ target }) => {
      const fetcher = [target, target.firstElementChild].find((element) => triggerOf(element) === "opened");
      if (target.open && fetcher && !asked.has(fetcher)) fetcher.dispatchEvent(new Event("opened"));
    },
    true,
  );
  document.addEventListener("htmx:beforeSend", ({ target }) => asked.add(target));
  document.addEventListener("htmx:afterRequest", ({ target, detail }) => {
    if (detail.successful || triggerOf(target) !== "opened") return;
    asked.delete(target);
    target.closest("details").open = false;
  });

  // No click would ask again for what loads by itself.
  document.addEventListener("htmx:sendError", ({ target }) => {
    if (triggerOf(target) !== "load") return;
    setTimeout(() => htmx.ajax("GET", target.getAttribute("hx-get"), { source: target }).catch(() => {}), RETRY_MS);
  });

  // Polling leaves alone a menu that someone is choosing from, and whatever is half clicked.
  document.addEventListener("htmx:beforeRequest", (event) => {
    if (polls(event.target) && event.detail.target.querySelector(".menu[open]")) event.preventDefault();
  });

  // A details is known by its id, or else by its summary and how many like it come before.
  function detailsByName() {
    const found = new Map();
    for (const details of document.querySelectorAll("details:not(.menu)")) {
      let name = details.id || details.firstElementChild.textContent;
      while (found.has(name)) name += "+";
      found.set(name, details);
    }
    return found;
  }

  const beforePoll = new WeakMap();
  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    if (!detail.shouldSwap || !polls(detail.requestConfig.elt)) return;
    if (detail.target.matches(":active")) detail.shouldSwap = false;
    else beforePoll.set(detail.xhr, detailsByName());
  });
  document.addEventListener("htmx:afterSwap", ({ detail }) => {
    const before = beforePoll.get(detail.xhr);
    if (!before) return;
    for (const [name, details] of detailsByName()) if (before.has(name)) details.open = before.get(name).open;
  });
})();
