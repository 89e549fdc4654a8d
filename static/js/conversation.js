// Choosing a call on the prefix map, by pointer or by arrow keys.

const rows = () => [...document.querySelectorAll("a.map-row")];
const current = () => document.querySelector("a.map-row[aria-current]");

function reveal(row) {
  const list = row.parentElement;
  const top = row.offsetTop - list.scrollTop;
  if (top < 60 || top > list.clientHeight - 60) list.scrollTop = row.offsetTop - list.clientHeight / 2;
}

document.addEventListener("htmx:beforeRequest", ({ target }) => {
  if (!target.matches("a.map-row")) return;
  current()?.removeAttribute("aria-current");
  target.setAttribute("aria-current", "true");
});

document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || event.target.closest("input, select, textarea")) return;
  // Up and down keep scrolling the page, unless the map has the focus.
  const vertical = event.target.closest(".map") ? { ArrowUp: -1, ArrowDown: 1 } : {};
  const step = { ArrowLeft: -1, ArrowRight: 1, ...vertical }[event.key];
  if (!step || !current()) return;
  event.preventDefault();
  const next = rows()[rows().indexOf(current()) + step];
  if (!next) return document.querySelector(`.map a[rel=${step > 0 ? "next" : "prev"}]`)?.click();
  next.focus({ preventScroll: true });
  next.click();
  reveal(next);
});

if (current()) reveal(current());
