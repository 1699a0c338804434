// Step 3: the buttons, and the result of a run.

import { kChart } from "./chart.js";
import { byId, element, refill } from "./dom.js";
import { noteList, showProblem, warning } from "./messages.js";
import { downloadAddress } from "./server.js";
import { isFresh, state } from "./state.js";
import { pagedTable } from "./table.js";

let drawn = null;

export function drawRun(file, isRunning) {
  const view = file?.run?.error ? null : (file?.run ?? null);
  const isCurrent = Boolean(view) && isFresh(file, view);
  const results = state.files.filter(({ run }) => run?.download).length;
  const job = byId("verbs").querySelector("input:checked").parentElement.textContent;
  byId("run-step").classList.toggle("waiting", !file?.read);
  byId("run-buttons").hidden = !file?.read || isRunning;
  set("run", true, isCurrent ? "Run again" : job).classList.toggle("primary", !isCurrent);
  set("run-all", state.files.length > 1, `Run all ${state.files.length} files`);
  set("download", view, `Download ${view?.download}`).href = downloadAddress(file);
  set("download-all", results > 1, `Download all ${results} as a ZIP`).href = downloadAddress();
  byId("download").classList.toggle("primary", isCurrent);
  showProblem(byId("run-problem"), file && isFresh(file, file.run) ? file.run.error : "");
  if (drawn !== view) refill(byId("result"), (drawn = view) && resultOf(view, file.read?.notes));
  if (view) byId("stale").hidden = isCurrent;
}

const set = (id, isShown, textContent) =>
  Object.assign(byId(id), { hidden: !isShown, textContent });

function resultOf(view, notesAbove = []) {
  const { opening = [], answer, warnings = [], sentences, score, chart, scores, table } = view;
  const notes = view.notes.filter((note) => !notesAbove.includes(note));
  const stale = "This result and its download are from your earlier choices.";
  return [
    element("p", { id: "stale", class: "warning" }, stale),
    ...opening.map(warning),
    element("p", { id: "answer", class: "answer-line", tabindex: -1 }, answer),
    ...warnings.map(warning),
    element("p", { class: "story" }, sentences.join(" ")),
    (score || chart) &&
      element("div", { class: "figures" }, score && scoreOf(score), chart && kChart(chart)),
    scores &&
      element(
        "div",
        { class: "figures" },
        pagedTable(scores, "", "How well hidden cells were recovered"),
      ),
    table?.opens && element("p", { class: "hint" }, "Click a row to see the neighbors behind it."),
    table && pagedTable(table, view.address, table.parts[0].title),
    noteList(notes),
  ];
}

function scoreOf({ title, bars, note }) {
  const lines = bars.map(({ name, text, length }) => {
    const bar = element("span", { class: "bar" });
    bar.style.setProperty("--length", length);
    return element(
      "div",
      {},
      element("dt", {}, name),
      element("dd", {}, element("strong", {}, text), bar),
    );
  });
  const caption = element(
    "figcaption",
    {},
    element("h3", {}, "How far to trust it"),
    element("p", { class: "hint" }, title),
  );
  return element(
    "figure",
    { class: "score" },
    caption,
    element("dl", {}, lines),
    element("p", { class: "hint" }, note),
  );
}
