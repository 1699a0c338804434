// More settings: a field for each setting that the server declares, by topic.

import { byId, element, refill } from "./dom.js";
import { edit, state, storedValue, valueOf } from "./state.js";

let declared = [];

export function buildSettings(settings, changed, copyToAll) {
  declared = settings;
  const topics = [...new Set(settings.map(({ topic }) => topic))].map((topic) => {
    const fields = settings.filter((setting) => setting.topic === topic).map((setting) => field(setting, changed));
    return element("fieldset", {}, element("legend", {}, topic), element("div", { class: "fields" }, fields));
  });
  const reset = () => {
    Object.assign(state.current, { edits: {}, newFile: null });
    changed();
  };
  const buttons = [
    element("button", { type: "button", onclick: reset }, "Undo my changes"),
    element("button", { type: "button", id: "copy", onclick: copyToAll }, "Use these choices for every file"),
  ];
  refill(byId("settings"), element("p", { class: "hint" }, "An empty field is chosen for you."), topics);
  byId("settings").append(element("div", { class: "buttons" }, buttons[0]));
  byId("more").before(element("p", { id: "stored", class: "stored", hidden: true }));
  byId("choices").append(buttons[1]);
}

function field({ name, label, help, choices, default: automatic }, changed) {
  const id = `setting-${name}`;
  const onchange = ({ target }) => {
    edit(state.current, name, target.value.trim());
    if (name === "new") state.current.newFile = null;
    changed();
  };
  const shared = { id, onchange, "aria-describedby": `${id}-help` };
  const control = choices.length
    ? element("select", shared, ["", ...choices].map((value) => element("option", { value }, value || "auto")))
    : element("input", { ...shared, placeholder: "auto", autocomplete: "off", spellcheck: "false" });
  return element(
    "div",
    { class: "field" },
    element("label", { for: id }, label, element("span", { class: "badge", hidden: true }, "from the workbook")),
    control,
    element("small", { id: `${id}-help` }, `${help} Auto: ${automatic}.`),
  );
}

export function drawSettings(file) {
  const obeyed = [];
  let given = 0;
  for (const { name, label, verbs } of declared) {
    const [control, value] = [byId(`setting-${name}`), valueOf(file, name)];
    const box = control.parentElement;
    const isStored = Boolean(storedValue(file, name)) && !(name in file.edits);
    box.hidden = !verbs.includes(state.verb);
    box.querySelector(".badge").hidden = !isStored;
    box.classList.toggle("given", Boolean(value));
    // Only a new value is written, since the user may be typing here while a read comes back.
    if (control.dataset.value !== file.key + value) control.value = value;
    control.dataset.value = file.key + value;
    if (!box.hidden && value) given += 1;
    if (!box.hidden && isStored) obeyed.push(`${label} = ${value}`);
  }
  for (const topic of byId("settings").querySelectorAll("fieldset")) {
    topic.hidden = !topic.querySelector(".field:not([hidden])");
  }
  const sheet = `From the workbook's sheet ${file.read.settingsSheet}: ${obeyed.join("; ")}.`;
  Object.assign(byId("stored"), { hidden: !obeyed.length, textContent: sheet });
  Object.assign(byId("more-count"), { hidden: !given, textContent: `${given} set` });
  byId("more").hidden = !file.read.sheets && !/\.(csv|tsv|txt)$/i.test(file.name) && !given;
  byId("copy").hidden = state.files.length < 2;
}
