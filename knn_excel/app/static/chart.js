// The score at each k, as a line.

import { element, shape } from "./dom.js";

const [WIDTH, HEIGHT] = [520, 190];
const [LEFT, RIGHT, TOP, BOTTOM] = [54, WIDTH - 14, 22, HEIGHT - 38];

export function kChart({ title, name, points, best, used }) {
  const values = points.map(({ value }) => value);
  const ys = ticks(Math.min(...values), Math.max(...values), name === "RMSE" ? Infinity : 1);
  const last = points.at(-1).k;
  const x = (k) => LEFT + (k / last) * (RIGHT - LEFT);
  const y = (value) => BOTTOM - ((value - ys[0]) / (ys.at(-1) - ys[0])) * (BOTTOM - TOP);
  const style = name.includes("accuracy") ? "percent" : "decimal";
  const figure = (value) => value.toLocaleString("en-US", { style, maximumSignificantDigits: 6 });
  const marked = points.filter(({ k }) => k === best || k === used);
  const said = marked.map(
    ({ k }) =>
      `k = ${k}, ${[k === best && "best", k === used && "used"].filter(Boolean).join(" and ")}`,
  );
  const xs = ticks(0, last).filter((k) => Number.isInteger(k) && k > 0 && k <= last);
  const drawing = shape(
    "svg",
    {
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": `${title} for k up to ${last}; ${said.join("; ")}`,
    },
    ys.map((value) => shape("path", { class: "rule", d: `M${LEFT} ${y(value)}H${RIGHT}` })),
    ys.map((value) =>
      shape("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, figure(value)),
    ),
    xs.map((k) => shape("text", { x: x(k), y: BOTTOM + 16, "text-anchor": "middle" }, String(k))),
    shape(
      "text",
      { x: (LEFT + RIGHT) / 2, y: HEIGHT - 3, "text-anchor": "middle" },
      "k, the number of neighbors",
    ),
    shape("polyline", {
      class: "line",
      points: points.map(({ k, value }) => `${x(k)},${y(value)}`).join(" "),
    }),
    points.map(({ k, value, text }) =>
      shape(
        "circle",
        {
          class: k === used ? "used" : k === best ? "best" : "point",
          cx: x(k),
          cy: y(value),
          r: 5,
        },
        shape("title", {}, `k = ${k}: ${text}`),
      ),
    ),
  );
  const keys = marked.map(({ k }, at) =>
    element("span", { class: k === used ? "key used" : "key best" }, said[at]),
  );
  const caption = element(
    "figcaption",
    {},
    element("h3", {}, "How many neighbors work best"),
    element("p", { class: "hint" }, title, " ", keys),
  );
  return element("figure", { class: "chart" }, caption, drawing);
}

/** Return a few round numbers from at most `low` to at least `high`, and none above `ceiling`. */
function ticks(low, high, ceiling = Infinity) {
  if (high - low <= 1e-9 * high) [low, high] = [low * 0.9, Math.min(high * 1.1 || 1, ceiling)];
  const rough = (high - low) / 5;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((times) => times * unit >= rough);
  const [first, last] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)];
  return Array.from({ length: last - first + 1 }, (_, at) => (first + at) * step);
}
