// Making elements. Strings become text nodes, so nothing from a workbook is ever read as markup.

export const byId = (id) => document.getElementById(id);

/** Attributes named on… are listeners. Children and attributes that are false or null are left out. */
export function element(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function shape(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (isThere(value)) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter(isThere));
  return node;
}

const isThere = (value) => value !== false && value !== null && value !== undefined;

/** Replace what a node holds. The keyboard stays on the element with the same id. */
export function refill(node, ...children) {
  const focused = node.contains(document.activeElement) && document.activeElement.id;
  node.replaceChildren(...children.flat().filter(isThere));
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

export function speak(text) {
  byId("spoken").textContent = text;
}

export const grouped = (number) => number.toLocaleString("en-US");
