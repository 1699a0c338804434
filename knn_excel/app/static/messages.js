// Messages and notes. They are the command line's, so each flag in them leads to its field here.

import { byId, element, refill } from "./dom.js";

/** Show a message in an alert. The same message stays put, or it would be read aloud again. */
export function showProblem(node, message = "") {
  if ((node.dataset.message ?? "") === message) return;
  node.dataset.message = message;
  refill(node, message ? element("p", { class: "problem" }, linked(message)) : null);
}

export const warning = (text) => element("p", { class: "warning" }, linked(text));

export function noteList(notes) {
  const items = notes.map((note) => element("li", {}, linked(note)));
  return items.length > 0 && element("ul", { class: "notes", "aria-label": "Notes" }, items);
}

function linked(text) {
  return text.split(/(--[a-z]+(?:-[a-z]+)*)/).map((piece, at) => {
    const name = piece.slice(2).replaceAll("-", "_");
    if (at % 2 === 0 || !byId(`setting-${name}`)) return piece;
    const link = { type: "button", class: "link", title: "Go to this setting" };
    return element("button", { ...link, onclick: () => goTo(name) }, piece);
  });
}

function goTo(name) {
  const picker = byId("choices").querySelector(`select#${name}`);
  if (!picker) byId("more").open = true;
  const control = picker ?? byId(`setting-${name}`);
  control.scrollIntoView({ block: "center" });
  control.focus({ focusVisible: true });
}
