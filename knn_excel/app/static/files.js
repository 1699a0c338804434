// Step 1: taking files, and the list of them.

import { byId, element, refill } from "./dom.js";
import { isFresh, state } from "./state.js";

export function watchForFiles(add) {
  const picker = byId("picker");
  byId("choose").onclick = () => picker.click();
  picker.onchange = () => {
    add([...picker.files]);
    picker.value = ""; // so that the same file, saved anew, can be chosen again
  };
  // The whole page takes a drop: a near miss would otherwise leave the page for the file.
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      byId("drop").classList.toggle("over", type === "dragover");
      if (type === "drop") add([...event.dataTransfer.files]);
    });
  }
}

export function drawFiles({ pick, remove }) {
  const hasFiles = state.files.length > 0;
  byId("drop").classList.toggle("filled", hasFiles);
  byId("choose").classList.toggle("primary", !hasFiles);
  byId("choose").textContent = hasFiles ? "Add files" : "Choose files";
  refill(
    byId("files"),
    state.files.map((file) => chip(file, pick, remove)),
  );
}

function chip(file, pick, remove) {
  const view = isFresh(file, file.run) ? file.run : isFresh(file, file.read) && file.read;
  const status = view?.error ? "problem" : view === file.run && "done";
  const name = {
    id: `file-${file.key}`,
    type: "button",
    "aria-pressed": String(file === state.current),
    onclick: () => pick(file),
  };
  const cross = {
    type: "button",
    "aria-label": `Remove ${file.name}`,
    onclick: () => remove(file),
  };
  return element(
    "li",
    {},
    element(
      "button",
      name,
      element("bdi", {}, file.name),
      " ",
      status && element("span", { class: `is-${status}` }, status),
    ),
    element("button", cross, "×"),
  );
}
