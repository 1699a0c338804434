// Talking to the server. Every address is relative, and so carries the page's token.

const HEARTBEAT_MS = 30_000;

let tab = "";
let onGone = () => {};

async function call(method, address, options = {}) {
  const response = await fetch(address, { method, ...options }).catch((error) => {
    if (error.name !== "AbortError" && address !== tab) checkTab();
    throw error;
  });
  if (!response.ok) {
    if (address !== tab) checkTab();
    throw new Error(await response.text());
  }
  return response;
}

const ask = async (...request) => (await call(...request)).json();

function checkTab() {
  if (tab) call("GET", tab).catch(() => onGone());
}

/** Return the form's settings and the upload limit. `gone` is called if the server has ended. */
export async function openTab(gone) {
  const opened = await ask("POST", "tabs");
  [tab, onGone] = [`tabs/${opened.tab}`, gone];
  setInterval(checkTab, HEARTBEAT_MS);
  document.addEventListener("visibilitychange", () => document.hidden || checkTab());
  addEventListener("pagehide", () => fetch(tab, { method: "DELETE", keepalive: true }));
  addEventListener("pageshow", (event) => event.persisted && location.reload());
  return opened;
}

const addressOf = (file) => `${tab}/files/${file.key}`;

export const upload = (file) =>
  ask("POST", `${tab}/files?name=${encodeURIComponent(file.name)}`, { body: file });
export const addExample = () => ask("POST", `${tab}/example`);
export const remove = (file) => ask("DELETE", addressOf(file));
export const get = (address) => ask("GET", address);
export const quit = () => ask("POST", "quit");
export const downloadAddress = (file) => `${file ? addressOf(file) : tab}/download`;

/** Read or run a file, and return the view. Aborting the signal ends the work on the server. */
export async function work(file, action, order, signal, onProgress) {
  const address = `${addressOf(file)}/${action}`;
  const headers = { "Content-Type": "application/json" };
  const response = await call("POST", address, { headers, body: JSON.stringify(order), signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let [unfinished, view] = ["", null];
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop();
    for (const news of lines.map((line) => JSON.parse(line))) {
      if (news.view) view = { ...news.view, address };
      else onProgress(news);
    }
  }
  if (!view) throw new Error("The work stopped early. Try again.");
  return view;
}
