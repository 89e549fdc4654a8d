// The draft's page. The server does the editing; this saves in order, colours the rows and adds CodeMirror.

const draft = document.getElementById("draft");

// Changes are saved one at a time, each on the version that the last one gave. They wait here and not in htmx's own
// queue, which drops a request whose button an earlier answer has replaced.
let saving = Promise.resolve();
let rowsAreStale = false;
const lastTyped = new WeakMap();

draft.addEventListener("htmx:configRequest", (event) => {
  const { elt, verb, path, formData, triggeringEvent } = event.detail;
  if (verb !== "post" || elt === draft) return;
  event.preventDefault();
  formData.delete("version");
  const values = Object.fromEntries(formData);
  const isClick = ["click", "submit"].includes(triggeringEvent.type);
  if (values.path && rowsAreStale) return; // That path may be another block's by now.
  if (!isClick && lastTyped.get(elt) === JSON.stringify(values)) return;
  lastTyped.set(elt, JSON.stringify(values));
  rowsAreStale ||= isClick;
  saving = saving
    .then(() => htmx.ajax("POST", path, { source: draft, values }))
    .catch(() => lastTyped.delete(elt))
    .finally(() => (rowsAreStale &&= !isClick));
});

// Leaving by a link would drop a save that is still on its way.
draft.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  saving.then(() => location.assign(link.href));
});

// A change that was refused comes with its reason, to be shown like any other answer.
draft.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if ([409, 422].includes(detail.xhr.status)) Object.assign(detail, { shouldSwap: true, isError: false });
});

// Rows stay in place while someone types in one, so they take their colours from the prediction.
function colourRows() {
  const reach = Object.entries(document.getElementById("prediction").dataset);
  for (const row of draft.querySelectorAll("[data-order]")) {
    const own = reach.find(([, last]) => Number(row.dataset.order) <= Number(last))?.[0];
    for (const [status] of reach) row.classList.toggle(status, status === own);
  }
}

// The text box stays in its form, hidden, and is what gets sent.
async function enhance(box) {
  delete box.dataset.json;
  const cm = await import("../vendor/codemirror/codemirror.js");
  const announce = (type) => box.dispatchEvent(new Event(type, { bubbles: true }));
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
          announce("input");
        }
      }),
      cm.EditorView.domEventHandlers({ blur: () => void (box.value !== box.defaultValue && announce("change")) }),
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
