// Send chosen or dropped files with their folder paths, which a plain form would lose.

const form = document.getElementById("upload");
const bar = form.querySelector("progress");
const labels = document.getElementById("labels");
const problem = form.querySelector("[role=alert]");

function refuse(text) {
  problem.textContent = text;
  problem.hidden = false;
  bar.hidden = true;
}

function send(files) {
  if (!files.length) return;
  if (files.reduce((sum, [, file]) => sum + file.size, 0) > Number(form.dataset.mostBytes)) return refuse(form.dataset.tooLarge);
  const body = new FormData();
  body.append("csrfmiddlewaretoken", form.elements.csrfmiddlewaretoken.value);
  body.append("paths", JSON.stringify(files.map(([path]) => path)));
  body.append("labels", labels.value);
  for (const [, file] of files) body.append("files", file);

  const request = new XMLHttpRequest();
  request.upload.onprogress = (event) => (bar.value = event.loaded / event.total);
  request.onload = () => {
    if (request.status < 400) {
      typedText.markSaved(labels, labels.value); // Or they would come back, for the next upload too.
      return location.assign(form.action);
    }
    if (request.status === 400 && request.getResponseHeader("content-type")?.startsWith("text/plain")) return refuse(request.responseText);
    refuse(request.status === 507 ? "The server's disk is full. Make room, then try again." : `The upload was refused (HTTP ${request.status}).`);
  };
  request.onerror = () => refuse("The upload broke off. Check that the server is running, and try again.");
  problem.hidden = true;
  bar.hidden = false;
  request.open("POST", form.action);
  request.send(body);
}

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((done, fail) => entry.file(done, fail))]];
  const reader = entry.createReader();
  const files = [];
  // A folder is listed in portions, until one comes back empty.
  for (let portion; (portion = await new Promise((done, fail) => reader.readEntries(done, fail))).length; ) {
    files.push(...(await Promise.all(portion.map(filesIn))).flat());
  }
  return files;
}

form.addEventListener("change", ({ target }) => {
  send([...target.files].map((file) => [file.webkitRelativePath || file.name, file]));
  target.value = ""; // So that the same files can be chosen again after a refusal.
});

document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  form.classList.add("over");
});
document.addEventListener("dragleave", () => form.classList.remove("over"));
document.addEventListener("drop", async (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  form.classList.remove("over");
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  send((await Promise.all(entries.map(filesIn))).flat());
});
