// Work goes to the server one piece at a time, under a progress bar that can cancel it.

import { byId, speak } from "./dom.js";

const STAGES = { Compiling: "Compiling the fast search, once after installing" };

let last = Promise.resolve();
let controller = new AbortController();

/** Stop the work in hand, and drop all that waits behind it. */
export function cancel() {
  controller.abort();
  controller = new AbortController();
}

/** Call `task(signal, report)` in its turn. Returns whether it ran to its end. */
export async function enqueue(barId, task) {
  const { signal } = controller;
  const turn = last.then(() => signal.aborted || underBar(byId(barId), task, signal));
  last = turn.catch(() => {});
  try {
    await turn;
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  return !signal.aborted;
}

async function underBar(bar, task, signal) {
  const [label, progress, button] = bar.children;
  const report = ({ stage, done = null }, prefix = "") => {
    const text = `${prefix}${STAGES[stage] ?? stage}…`;
    if (label.textContent !== text) speak((label.textContent = text));
    if (done === null) progress.removeAttribute("value");
    else progress.value = done;
  };
  button.onclick = cancel;
  report({ stage: "Starting" });
  bar.hidden = false;
  try {
    await task(signal, report);
  } finally {
    // The keyboard would be left nowhere when Cancel goes.
    if (document.activeElement === button) bar.closest(".step").querySelector("h2").focus();
    bar.hidden = true;
  }
}
