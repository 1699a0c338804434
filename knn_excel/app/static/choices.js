// Step 2: the table as it was read, and the choice of sheet, target, new rows and columns.

import { byId, element, refill } from "./dom.js";
import { noteList } from "./messages.js";
import { edit, state, valueOf } from "./state.js";
import { pagedTable } from "./table.js";

// A sheet's name cannot hold a slash, and a typed row does not start with one.
const FILE = "/";
const ABOUT_ONE_TABLE = ["target", "columns", "ignore", "categories"];
const TICKS = "Rows are compared on the ticked columns.";

let drawn = null;

export function watchChoices(changed) {
  byId("verbs").onchange = ({ target }) => {
    state.verb = target.value;
    changed();
  };
  byId("data").onchange = ({ target }) => {
    for (const name of ABOUT_ONE_TABLE) delete state.current.edits[name];
    edit(state.current, "data", target.value);
    changed();
  };
  byId("target").onchange = ({ target }) => {
    edit(state.current, "target", target.value);
    changed();
  };
  byId("new").onchange = ({ target: { value } }) => {
    state.current.newFile = value.startsWith(FILE) ? value.slice(1) : null;
    edit(state.current, "new", value.startsWith(FILE) ? "" : value);
    changed();
  };
  byId("preview").onchange = ({ target }) => {
    if (target.type !== "checkbox") return;
    tick(state.current, drawn.columns, drawn.columns[target.value]);
    changed();
  };
}

export function drawChoices(file) {
  const view = file.read;
  byId("choices").hidden = !view.sheets;
  for (const field of document.querySelectorAll("[data-verb]"))
    field.hidden = field.dataset.verb !== state.verb;
  const found = (name) => (view.error ? "Not chosen" : name ? `Found: ${name}` : "Find it for me");
  const options = (names) => [...(names ?? [])].map((name) => [name, name]);
  const [data, target] = [valueOf(file, "data"), valueOf(file, "target")];
  const places = options(new Set([...(view.sheets ?? []), ...file.ranges]));
  const others = state.files.filter((other) => other !== file);
  offer("data", data, data ? "Find it for me" : found(view.sheet), places);
  offer(
    "target",
    target,
    target ? "Find it for me" : found(view.target),
    options(view.columns?.map(({ name }) => name)),
  );
  offer("new", file.newFile ? FILE + file.newFile : valueOf(file, "new"), "Find them for me", [
    ...places.filter(([name]) => name !== view.sheet).map(([name]) => [name, `In ${name}`]),
    ...others.map((other) => [FILE + other.key, `In the file ${other.name}`]),
  ]);
  // A table that stays as it is keeps its page and its scroll.
  if (drawn !== view) drawPreview(file, (drawn = view));
}

function offer(id, value, automatic, options) {
  const typed = value && !options.some(([known]) => known === value) ? [[value, value]] : [];
  const all = [["", automatic], ...options, ...typed];
  refill(
    byId(id),
    all.map(([known, text]) => element("option", { value: known }, text)),
  );
  byId(id).value = value;
}

function drawPreview(file, view) {
  const columnAt = (at) => view.columns[at - 1]; // after the row's number
  const heading = (_, at) => (at ? headingOf(file, view, columnAt(at), at - 1) : null);
  const look = (at) => (at ? lookOf(file, view, columnAt(at)) : "");
  const scrolled = byId("preview").querySelector(".table-box")?.scrollLeft ?? 0;
  const table =
    view.table &&
    pagedTable(view.table, view.address, "The table as it was read", { heading, look });
  const none =
    view.target &&
    !view.newRows &&
    `There are no new rows. To predict some, add them to the table and leave ${view.target} blank.`;
  refill(
    byId("preview"),
    table,
    noteList([table && TICKS, none, ...(view.notes ?? [])].filter(Boolean)),
  );
  if (table) table.scrollLeft = scrolled;
}

function lookOf(file, view, column) {
  if (column.name === view.target) return "target";
  return isUsed(file, column) ? "" : "unused";
}

function headingOf(file, view, column, at) {
  const note = column.note && element("small", { id: `note-${at}` }, column.note);
  if (column.name === view.target) {
    return element("div", {}, column.name, element("small", {}, `${column.note} to predict`));
  }
  const box = element("input", {
    id: `column-${at}`,
    type: "checkbox",
    value: at,
    checked: isUsed(file, column),
    "aria-label": `Compare rows on ${column.name}`,
    "aria-describedby": note && note.id,
  });
  return element("div", {}, element("label", {}, box, column.name), note);
}

/** In a table that could not be read, only the ignore setting can tell. */
function isUsed(file, { name, used }) {
  return used ?? !`, ${valueOf(file, "ignore")}, `.includes(`, ${name}, `);
}

/** Unticking is the ignore setting. Ticking a column that was left out, such as an ID, takes a full list. */
function tick(file, columns, clicked) {
  const boxes = [...byId("preview").querySelectorAll("thead input")];
  const named = (ticked) =>
    boxes.filter((box) => box.checked === ticked).map((box) => columns[box.value]);
  const inFull = (valueOf(file, "columns") || clicked.usable === false) && named(true).length;
  const ignored = named(false).filter(({ usable }) => usable !== false);
  edit(file, "columns", inFull ? named(true).map(({ name }) => name) : "");
  edit(file, "ignore", inFull ? "" : ignored.map(({ name }) => name));
}
