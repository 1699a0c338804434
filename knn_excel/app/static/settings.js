// More settings: a field for each setting that the server declares, by topic.

import { byId, element, refill } from "./dom.js";
import { edit, state, storedValue, valueOf } from "./state.js";

let declared = [];

export function buildSettings(settings, changed) {
  declared = settings;
  const topics = [...new Set(settings.map(({ topic }) => topic))].map((topic) => {
    const fields = settings
      .filter((setting) => setting.topic === topic)
      .map((setting) => field(setting, changed));
    return element(
      "fieldset",
      {},
      element("legend", {}, topic),
      element("div", { class: "fields" }, fields),
    );
  });
  refill(byId("settings"), topics);
}

function field({ name, label, help, choices, placeholder, default: automatic }, changed) {
  const id = `setting-${name}`;
  const onchange = ({ target }) => {
    edit(state.current, name, target.value.trim());
    if (name === "new") state.current.newFile = null;
    changed();
  };
  const shared = { id, onchange, "aria-describedby": `${id}-help` };
  const list = /^COLUMNS?$/.test(placeholder) && "column-names";
  const control = choices.length
    ? element(
        "select",
        shared,
        ["", ...choices].map((value) => element("option", { value }, value || "auto")),
      )
    : element("input", {
        ...shared,
        list,
        placeholder: "auto",
        autocomplete: "off",
        spellcheck: "false",
      });
  return element(
    "div",
    { class: "field" },
    element(
      "label",
      { for: id },
      label,
      element("span", { class: "badge", hidden: true }, "from the workbook"),
    ),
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
  refill(
    byId("column-names"),
    (file.read.columns ?? []).map(({ name }) => element("option", { value: name })),
  );
  const isShared = state.files.every(
    ({ edits }) => JSON.stringify(edits) === JSON.stringify(file.edits),
  );
  byId("copy").hidden = state.files.length < 2 || byId("more").hidden;
  byId("copy").ariaDisabled = isShared;
  byId("copy").textContent = isShared
    ? "Every file has these choices"
    : "Use these choices for every file";
}
