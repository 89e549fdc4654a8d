// The draft's page. The server does the editing; this adds CodeMirror and keeps the rows' colours current.

const draft = document.getElementById("draft");

// A change that was refused comes with its reason, to be shown like any other answer.
draft.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if ([409, 422].includes(detail.xhr.status)) Object.assign(detail, { shouldSwap: true, isError: false });
});

// Rows stay in place while someone types in one, so they take their colours from the prediction.
function colourRows() {
  const { readTo, cachedTo } = document.getElementById("prediction").dataset;
  for (const row of draft.querySelectorAll("[data-order]")) {
    const order = Number(row.dataset.order);
    row.classList.toggle("read", order <= readTo);
    row.classList.toggle("written", order > readTo && order <= cachedTo);
  }
}

// The text box stays in its form, hidden, and is what gets sent.
async function enhance(box) {
  delete box.dataset.json;
  const cm = await import("../vendor/codemirror/codemirror.js");
  const announce = (type) => box.dispatchEvent(new Event(type, { bubbles: true }));
  let changed = false;
  const view = new cm.EditorView({
    doc: box.value,
    extensions: [
      cm.EditorView.cspNonce.of(draft.dataset.nonce),
      cm.EditorView.lineWrapping,
      cm.EditorView.editable.of(!box.readOnly),
      cm.EditorView.contentAttributes.of({ "aria-label": box.ariaLabel, tabindex: "0" }),
      cm.EditorView.updateListener.of((update) => {
        if (update.docChanged) {
          box.value = update.state.doc.toString();
          changed = true;
          announce("input");
        }
      }),
      cm.EditorView.domEventHandlers({ blur: () => void (changed && announce("change")) }),
      [cm.lineNumbers(), cm.foldGutter(), cm.lintGutter(), cm.history(), cm.search({ top: true })],
      [cm.drawSelection(), cm.highlightSpecialChars(), cm.bracketMatching(), cm.indentOnInput()],
      [cm.json(), cm.linter(cm.jsonParseLinter()), cm.syntaxHighlighting(cm.classHighlighter)],
      cm.keymap.of([...cm.defaultKeymap, ...cm.historyKeymap, ...cm.searchKeymap, ...cm.foldKeymap]),
    ],
  });
  box.hidden = true;
  box.after(view.dom);
}

function refresh() {
  colourRows();
  draft.querySelectorAll("textarea[data-json]").forEach(enhance);
}

document.addEventListener("htmx:afterSettle", refresh);
refresh();

// Leaving by a link would drop a save that is still on its way.
draft.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link || event.ctrlKey || event.metaKey || !draft.querySelector(".htmx-request")) return;
  event.preventDefault();
  const waiting = setInterval(() => {
    if (draft.querySelector(".htmx-request")) return;
    clearInterval(waiting);
    location.assign(link.href);
  }, 50);
});
