// What is typed into a form stays until the server has saved it, and a form that is sent twice is known for a repeat.
//
// Text is kept in the tab's session storage, for one account. Nothing is kept of a form with a password field, and
// keys are cut out of other text, such as a pasted curl command.
// A field is known by its name and its form's address. Around or on a field, data-keep="NAME" takes the place of the
// address, and data-keep="off" keeps nothing. A click on an element with data-discard drops its form's text.
// A field that shows kept text fires "forms:restored". `typedText` serves a page that saves by itself.

(() => {
  const { account, page, answer } = document.body.dataset;
  const PREFIX = "typed ";
  const TEXT_FIELDS = "textarea, input:is(:not([type]), [type=text], [type=number])";
  const KEYS = new RegExp(
    [
      /-----BEGIN [A-Z ]*PRIVATE KEY[^]*?(?:-----END [A-Z ]*-----|$)/,
      /\b(?:sk-|[sr]k_(?:live|test)_|pi_(?:api|record|metrics)_|whsec_|gh[pousr]_|github_pat_|xox[a-z]-|AKIA|ASIA|AIza)[\w-]{12,}/,
      /(?<=\b(?:Bearer|Basic) )(?=[a-z]{0,40}[\dA-Z])[\w.~+/=-]{16,}/,
      /(?<=:\/\/[^\s:/]{1,100}:)[^\s"'@]{1,200}(?=@)/,
    ].map(({ source }) => source).join("|"),
    "g",
  );
  const NAMED_KEYS = /((?:api[-_]?key|access[-_]key|password|secret|token|cookie)\\?["']? {0,40}[:=] {0,40}\\?["']?)(?!\[|\{)[^\s"'\\]{8,}/gi;

  // Kept text

  // Storage may be full or forbidden. Forms then work as they would without this script.
  function attempt(use) {
    try {
      return use(sessionStorage);
    } catch {
      return undefined;
    }
  }
  const read = (key) => attempt((storage) => JSON.parse(storage.getItem(key)));
  const drop = (key) => attempt((storage) => storage.removeItem(key));
  const entries = () => (attempt(Object.keys) ?? []).filter((key) => key.startsWith(PREFIX)).map((key) => [key, read(key)]);
  function write(key, entry) {
    drop(key); // Or older text would come back, if this is too large.
    return attempt((storage) => storage.setItem(key, JSON.stringify(entry)) ?? true);
  }

  // Enough to tell whether a text has changed, without keeping it.
  function checksum(text) {
    let sum = 0;
    for (let at = 0; at < text.length; at++) sum = (Math.imul(sum, 31) + text.charCodeAt(at)) | 0;
    return sum;
  }

  // What the server itself put in the field has been masked already.
  const served = new WeakMap();
  function withoutKeys(field) {
    const masked = served.get(field) ?? field.defaultValue;
    const cut = (found, name = "") => (masked.includes(found) ? found : `${name}[removed]`);
    return field.value.replace(KEYS, (found) => cut(found)).replace(NAMED_KEYS, cut);
  }

  function addressOf(field) {
    const address = field.closest("[hx-post]")?.getAttribute("hx-post");
    if (!address && field.form?.getAttribute("method") !== "post") return null;
    return new URL(address ?? field.form.getAttribute("action") ?? "", location).pathname;
  }

  function keyOf(field) {
    if (!account || !field.matches(TEXT_FIELDS) || field.readOnly || field.form?.querySelector("[type=password]")) return null;
    const [address, name] = [addressOf(field), field.closest("[data-keep]")?.dataset.keep];
    return address && name !== "off" ? `${PREFIX}${name ?? address} ${field.name}` : null;
  }

  const keptFields = (root) => [root, ...root.querySelectorAll(TEXT_FIELDS)].filter(keyOf);
  const notes = new WeakMap();
  const atRisk = new Set(); // Fields with text that could not be kept.

  function keep(field) {
    const key = keyOf(field);
    if (!key) return;
    checkLength(field);
    if (field.value === field.defaultValue) return discard(field);
    const entry = { address: addressOf(field), name: field.name, typed: checksum(field.value), over: checksum(field.defaultValue) };
    if (write(key, { ...entry, text: withoutKeys(field) })) atRisk.delete(field);
    else atRisk.add(field);
  }

  function discard(field) {
    drop(keyOf(field));
    atRisk.delete(field);
    notes.get(field)?.remove();
  }

  // The browser would cut a long paste short without a word.
  function checkLength(field) {
    if (field.maxLength > 0) field.dataset.most = field.maxLength;
    field.removeAttribute("maxlength");
    if (!field.dataset.most) return;
    const over = field.value.length - field.dataset.most;
    field.setCustomValidity(over > 0 ? `This is too long. Shorten it by ${over.toLocaleString("en")} characters.` : "");
  }

  function restore(field) {
    checkLength(field);
    field.autocomplete = "off"; // The browser's own memory of a field knows neither accounts nor what was saved.
    const entry = read(keyOf(field));
    if (!entry) return;
    if (answer !== undefined && entry.sentAs && field.defaultValue) return; // A refusal has brought it back already.
    const isShown = entry.typed === checksum(field.value);
    if (!isShown) field.value = entry.text;
    write(keyOf(field), { ...entry, address: addressOf(field), typed: checksum(field.value) });
    if (!isShown) pointOut(field, entry);
    field.dispatchEvent(new Event("forms:restored", { bubbles: true }));
  }

  function pointOut(field, entry) {
    checkLength(field);
    for (let fold = field; (fold = fold.parentElement.closest("details")); ) fold.open = true;
    const note = document.getElementById("restored-note").content.firstElementChild.cloneNode(true);
    note.querySelector("span").hidden = entry.over === checksum(field.defaultValue);
    note.querySelector("button").onclick = () => {
      field.value = field.defaultValue;
      field.dispatchEvent(new Event("input", { bubbles: true }));
      field.focus();
    };
    notes.set(field, note);
    field.after(note);
  }

  function forgetAll() {
    for (const [key] of entries()) drop(key);
    drop("account");
  }

  function start() {
    if (!account) return; // The sign-in page and error pages lie between typing and saving.
    if (read("account") !== account) forgetAll();
    write("account", account);
    const saved = decodeURIComponent(document.cookie.match(/(?:^|; )inspector_saved=([^;]*)/)?.[1] ?? "");
    for (const [key, entry] of entries()) if (entry.sentAs && entry.address === saved) drop(key);
    if (saved) document.cookie = "inspector_saved=; max-age=0; path=/";
    keptFields(document.body).forEach(restore);
  }

  window.typedText = {
    markSaved(field, text) {
      if (!served.has(field)) served.set(field, field.defaultValue);
      field.defaultValue = text;
      keep(field);
    },
    names: () => entries().map(([key]) => key.slice(PREFIX.length, key.lastIndexOf(" "))),
    forget: (name) => entries().forEach(([key]) => key.startsWith(`${PREFIX}${name} `) && drop(key)),
    isKept: (field) => Boolean(read(keyOf(field))),
    noteOf: (field) => notes.get(field),
    // Whether saving it unasked could undo a later change, or store text that a key was cut from.
    isInDoubt(field) {
      const { over, text } = read(keyOf(field)) ?? {};
      return over !== checksum(field.defaultValue) || text.split("[removed]").length > field.defaultValue.split("[removed]").length;
    },
  };

  start();
  document.addEventListener("input", ({ target }) => keep(target), true);
  document.addEventListener("htmx:load", ({ target }) => keptFields(target).forEach(restore));
  addEventListener("beforeunload", (event) => {
    if ([...atRisk].some((field) => field.isConnected)) event.preventDefault();
  });
  addEventListener("pageshow", ({ persisted }) => {
    if (!persisted || !account || attempt(Object.keys) === undefined) return;
    if (read("account") === account) return;
    document.body.hidden = true; // Back has brought up another account's page, with its text.
    location.reload();
  });

  // Submissions

  let submission = page;

  // Text that got no answer goes out again under the same id, even from another page: it may have been saved.
  function idFor(sent) {
    const ids = new Set(sent.map(([, entry]) => entry.sentAs));
    const id = (ids.size === 1 && [...ids][0]) || submission;
    for (const [key, entry] of sent) write(key, { ...entry, sentAs: id });
    return id;
  }

  function textIn(address, values) {
    const { pathname } = new URL(address, location);
    const isSent = ({ name, typed }) => values.getAll(name).some((value) => checksum(String(value).replaceAll("\r\n", "\n")) === typed);
    return entries().filter(([, entry]) => entry.address === pathname && isSent(entry));
  }

  document.addEventListener("submit", ({ target: form, submitter, defaultPrevented }) => {
    if (defaultPrevented) return;
    for (const field of form.elements) atRisk.delete(field);
    if (form.id === "sign-out") return forgetAll();
    const address = submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? "";
    const sent = textIn(address, new FormData(form));
    if (!sent.length) return;
    const field = form.elements.submission ?? form.appendChild(document.createElement("input"));
    Object.assign(field, { type: "hidden", name: "submission", value: idFor(sent) });
  });

  document.addEventListener("htmx:configRequest", ({ detail, defaultPrevented }) => {
    if (detail.verb === "post" && !defaultPrevented) detail.headers["X-Submission"] = idFor(textIn(detail.path, detail.formData));
  });

  document.addEventListener("htmx:beforeOnLoad", ({ detail: { xhr, requestConfig } }) => {
    if (requestConfig.verb !== "post" || xhr.status >= 400) return;
    for (const [key] of textIn(requestConfig.path, requestConfig.formData)) drop(key);
    for (const field of atRisk) if (requestConfig.elt.contains(field)) atRisk.delete(field);
    for (const field of keptFields(document.body)) if (!read(keyOf(field))) notes.get(field)?.remove();
    // The page lives on, so the same click from now on is meant.
    if (!xhr.getResponseHeader("HX-Redirect")) submission = `${page}.${crypto.getRandomValues(new Uint32Array(2)).join("")}`;
  });

  document.addEventListener(
    "click",
    (event) => {
      const form = event.target.closest("[data-discard]")?.closest("form");
      if (form) keptFields(form).forEach(discard);
      // A quick answer puts a new form under the second half of a double click: "Reopen" where "Resolve" was.
      const button = event.target.closest("button[hx-post], form:is([method=post], [hx-post]) button:not([type=button])");
      if (!button || event.detail < 2) return;
      event.preventDefault();
      event.stopPropagation();
    },
    true,
  );
})();
