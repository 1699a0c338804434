// A table whose parts each show a page of rows, and ask the server for the others.

import { element, grouped, refill, speak } from "./dom.js";
import { get } from "./server.js";

/** `heading(column, position)` may return what a header cell holds, and `look(position)` its class. */
export function pagedTable(table, address, label, { heading = () => null, look = () => "" } = {}) {
  const looks = table.columns.map((column, at) => `${column.look} ${look(at)}`);
  const headers = table.columns.map((column, at) =>
    element("th", { scope: "col", class: looks[at] }, heading(column, at) ?? column.header),
  );
  const parts = table.parts.map((part, at) =>
    partOf(part, looks, `${address}/parts/${at}`, table.opens && `${address}/under`),
  );
  const head = element("thead", {}, element("tr", {}, headers));
  // A box that scrolls must be able to take the keyboard.
  const box = { class: "table-box", tabindex: 0, role: "group", "aria-label": label };
  return element("div", box, element("table", { "aria-label": label }, head, parts.flat()));
}

function partOf(part, looks, address, under) {
  const body = element("tbody", { class: part.marked && "marked" });
  const draw = (rows, start) =>
    refill(
      body,
      rows.map((cells, at) => rowOf(cells, looks, under && `${under}/${start + at}`)),
    );
  draw(part.rows, 0);
  if (!part.title) return body;
  let wanted = 0;
  const turnTo = async (start) => {
    wanted = start;
    const rows = await get(`${address}/${start}`);
    if (start === wanted) draw(rows, start);
  };
  const title = element("span", {}, element("strong", {}, part.title), " ", grouped(part.count));
  const bar = element(
    "div",
    { class: "across part-bar" },
    title,
    part.count > part.size && pager(part, turnTo),
  );
  const row = element("tr", {}, element("td", { colspan: looks.length }, bar));
  return [element("tbody", { class: part.marked ? "part marked" : "part" }, row), body];
}

function pager({ title, count, size }, turnTo) {
  const pages = Math.ceil(count / size);
  let page = 1;
  const go = (wanted) => {
    number.value = page = Math.min(Math.max(Math.round(wanted) || 1, 1), pages);
    // Not `disabled`, which would take the keyboard away at the last page.
    [back.ariaDisabled, on.ariaDisabled] = [page === 1, page === pages];
    turnTo((page - 1) * size).then(() => speak(`${title}, page ${page} of ${pages}`));
  };
  const step = (by, name, sign) =>
    element(
      "button",
      { type: "button", "aria-label": `${title}: ${name} page`, onclick: () => go(page + by) },
      sign,
    );
  const [back, on] = [step(-1, "previous", "‹"), step(1, "next", "›")];
  const number = element("input", {
    value: 1,
    size: String(pages).length,
    inputmode: "numeric",
    "aria-label": `${title}: page`,
    onchange: () => go(Number(number.value.replace(/\D/g, ""))),
  });
  back.ariaDisabled = true;
  return element("span", { class: "pager" }, back, "Page", number, `of ${grouped(pages)}`, on);
}

function rowOf([first, ...cells], looks, under) {
  const name = `Row ${first}: show its neighbors`;
  const button =
    under &&
    element("button", { type: "button", "aria-expanded": "false", "aria-label": name }, first);
  const row = element(
    "tr",
    { class: under && "opens" },
    element("th", { scope: "row", class: looks[0] }, button || first),
    cells.map((cell, at) =>
      element(
        "td",
        { class: looks[at + 1], title: cell.length > 30 && cell },
        cell && element("span", {}, cell),
      ),
    ),
  );
  if (under) row.addEventListener("click", () => toggleNeighbors(row, button, under));
  return row;
}

async function toggleNeighbors(row, button, address) {
  const wasOpen = button.ariaExpanded === "true";
  button.ariaExpanded = !wasOpen;
  if (wasOpen) return row.nextElementSibling.remove();
  const panel = element("div", { class: "across neighbors" });
  row.after(element("tr", { class: "under" }, element("td", { colspan: row.cells.length }, panel)));
  const { reason, table } = await get(address);
  const label = `Neighbors of row ${button.textContent}`;
  refill(panel, reason && element("p", {}, reason), pagedTable(table, address, label));
  speak(reason);
}
