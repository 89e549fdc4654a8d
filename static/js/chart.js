// Each step of a chart is a link. This adds choosing several: by dragging, or with Shift and the arrow keys.

(() => {
  let anchor = null; // The step where the choice began.
  let dragging = false;

  const stepsOf = (step) => [...step.parentElement.children];
  const linksOf = (step) => stepsOf(step).filter((one) => one.href);
  const chosen = () => [...document.querySelectorAll(".chart-steps .chosen")];

  function chooseUpTo(step) {
    const steps = stepsOf(step);
    const ends = [steps.indexOf(anchor), steps.indexOf(step)];
    steps.forEach((one, index) => one.classList.toggle("chosen", Math.min(...ends) <= index && index <= Math.max(...ends)));
  }

  function forget() {
    for (const step of chosen()) step.classList.remove("chosen");
    anchor = null;
    dragging = false;
  }

  function narrowIfSeveral(event) {
    const steps = chosen();
    forget();
    if (steps.length < 2) return;
    event.preventDefault();
    const url = new URL(location);
    url.searchParams.set("since", steps[0].dataset.since);
    url.searchParams.set("until", steps.at(-1).dataset.until);
    url.hash = "";
    location.assign(url);
  }

  document.addEventListener("pointerdown", (event) => {
    forget();
    anchor = event.button === 0 ? event.target.closest(".chart-steps > a") : null;
    dragging = Boolean(anchor);
  });
  document.addEventListener("pointermove", ({ clientX }) => {
    if (!dragging || !anchor.isConnected) return;
    const steps = stepsOf(anchor);
    chooseUpTo(steps.findLast((one) => one.getBoundingClientRect().left <= clientX) ?? steps[0]);
  });
  document.addEventListener("pointerup", narrowIfSeveral);
  document.addEventListener("pointercancel", forget);

  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" || event.key === "Tab") return forget();
    const step = event.target.closest(".chart-steps > a");
    if (!step || event.altKey || event.metaKey) return;
    if (event.key === "Enter") return narrowIfSeveral(event);
    const links = linksOf(step);
    const index = links.indexOf(step);
    const next = { ArrowLeft: links[index - 1], ArrowRight: links[index + 1], Home: links[0], End: links.at(-1) }[event.key];
    if (!next) return;
    event.preventDefault();
    if (event.shiftKey) {
      anchor ??= step;
      chooseUpTo(next);
    } else forget();
    [step.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  });

  // A chart is one stop for the Tab key.
  function prepare() {
    for (const step of document.querySelectorAll(".chart-steps > [href]:not([tabindex])")) step.tabIndex = step === linksOf(step)[0] ? 0 : -1;
    for (const hint of document.querySelectorAll(".chart-hint")) hint.hidden = false;
  }
  prepare();
  document.addEventListener("htmx:load", prepare);

  // Figures that follow an import wait while someone chooses.
  document.addEventListener("htmx:beforeSwap", (event) => {
    const isChoosing = dragging || document.querySelector(".chart-steps :focus-visible, #filter-bar .menu[open]");
    if (event.target.id === "overview" && isChoosing) event.detail.shouldSwap = false;
  });
})();
