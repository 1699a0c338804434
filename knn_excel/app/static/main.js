// What happens when the user acts: the state changes, the server works, and the page is redrawn.

import { drawChoices, watchChoices } from "./choices.js";
import { byId, grouped, speak } from "./dom.js";
import { drawFiles, watchForFiles } from "./files.js";
import { showProblem } from "./messages.js";
import { cancel, enqueue } from "./queue.js";
import { drawRun } from "./result.js";
import * as server from "./server.js";
import { buildSettings, drawSettings } from "./settings.js";
import { fileOf, isFresh, orderOf, state } from "./state.js";

const CANCELLED = "Reading was cancelled. Click the file's name in step 1 to read it again.";
const AFTER_THE_RUN = "It will be read when the run has ended.";

let mostBytes = 0;
let isRunning = false;

function draw() {
  const file = state.current;
  drawFiles({ pick, remove });
  byId("table-step").classList.toggle("waiting", !file);
  byId("table-body").hidden = !file?.read;
  byId("place").textContent =
    file?.read?.place ?? (file && !file.read && isRunning ? AFTER_THE_RUN : "");
  showProblem(byId("table-problem"), file?.read?.error);
  if (file?.read) {
    drawChoices(file);
    drawSettings(file);
  }
  drawRun(file, isRunning);
}

async function add(files) {
  const [added, problems] = [[], []];
  for (const file of files) {
    try {
      if (file.size > mostBytes)
        throw new Error(`The limit is ${grouped(mostBytes / 2 ** 20)} MB.`);
      added.push(await server.upload(file));
    } catch (error) {
      problems.push(whyNot(file, error));
    }
  }
  showProblem(byId("files-problem"), problems.join("\n"));
  take(added);
}

function whyNot(file, error) {
  // A browser tells no more than that it could not send the file.
  const unread = "It may be a folder, or locked by another program.";
  return `"${file.name}" was not added. ${error instanceof TypeError ? unread : error.message}`;
}

function take(uploads) {
  const files = uploads.map(fileOf);
  state.files.push(...files);
  if (files.length) pick(files[0]);
}

function pick(file) {
  state.current = file;
  if (file && !file.read?.sheets) file.read = null; // it could not be opened, so try again
  changed();
}

async function remove(file) {
  if (file === state.current) cancel();
  state.files = state.files.filter((other) => other !== file);
  for (const other of state.files) if (other.newFile === file.key) other.newFile = null;
  pick(file === state.current ? (state.files[0] ?? null) : state.current);
  byId("choose").focus();
  await server.remove(file);
}

/** Read the current file under its latest choices. Changes in quick succession share one read. */
async function changed() {
  draw();
  const finished = await enqueue("read-progress", async (signal, report) => {
    const file = state.current;
    if (!file || isFresh(file, file.read)) return;
    const view = await viewOf(file, "read", signal, report);
    if (!isFresh(file, view)) {
      // The change that outdated it has asked for another read, which is due even if the change
      // went back to what is on show: the server no longer holds that.
      if (file.read) file.read.order = null;
      return;
    }
    file.read = view;
    for (const range of view.ranges ?? []) file.ranges.add(range);
    if (!view.error) speak(`Read ${view.place}.`);
  });
  if (!finished && state.current && !state.current.read) state.current.read = { error: CANCELLED };
  draw();
}

async function viewOf(file, action, signal, report) {
  const order = orderOf(file);
  return { ...(await server.work(file, action, order, signal, report)), order };
}

async function run(files) {
  isRunning = true;
  draw();
  let finished = false;
  try {
    finished = await enqueue("run-progress", async (signal, report) => {
      byId("run-progress").querySelector("button").focus();
      for (const [at, file] of files.entries()) {
        if (!state.files.includes(file)) continue;
        const prefix = files.length > 1 ? `File ${at + 1} of ${files.length}: ` : "";
        file.run = await viewOf(file, "run", signal, (news) => report(news, prefix));
        draw();
      }
    });
  } finally {
    isRunning = false;
    draw();
  }
  if (!finished) speak("Cancelled.");
  // Unless the user has gone on elsewhere, the keyboard moves to what comes next.
  if (document.activeElement !== byId("run-title")) return;
  if (finished) byId("run-step").scrollIntoView({ block: "start" });
  ((finished && byId("answer")) || byId("run")).focus({ preventScroll: true });
}

function copyToAll() {
  for (const file of state.files) file.edits = { ...state.current.edits };
  speak(`All ${state.files.length} files now have these choices.`);
  draw();
}

function end(reason) {
  if (byId("steps").hidden) return;
  if (reason) byId("ended-reason").textContent = reason;
  byId("steps").hidden = byId("quit").hidden = true;
  byId("ended").hidden = false;
  byId("ended-title").focus();
}

async function start() {
  const opened = await server.openTab(end);
  mostBytes = opened.mostBytes;
  buildSettings(opened.settings, changed);
  watchForFiles(add);
  watchChoices(changed);
  byId("example").onclick = async () => take([await server.addExample()]);
  byId("copy").onclick = copyToAll;
  byId("undo").onclick = () => {
    Object.assign(state.current, { edits: {}, newFile: null });
    changed();
  };
  byId("run").onclick = () => run([state.current]);
  byId("run-all").onclick = () => run([...state.files]);
  byId("choose").disabled = byId("example").disabled = false;
}

addEventListener("unhandledrejection", ({ reason }) =>
  showProblem(byId("files-problem"), reason.message),
);
byId("quit").onclick = () =>
  server
    .quit()
    .catch(() => {})
    .then(() => end());
start().catch((error) => {
  byId("ended-title").textContent = "KNN for Excel cannot start";
  end(error.message);
});
