// What the user has added and chosen.

export const state = {
  verb: "predict",
  files: [],
  current: null,
};

export function fileOf({ key, name }) {
  return {
    key,
    name,
    edits: {}, // settings changed here; "" sets one of the workbook's own back to automatic
    newFile: null, // the key of another file that holds the new rows
    ranges: new Set(), // every table that the server has offered for it
    read: null, // the latest views, each with the order that it answers
    run: null,
  };
}

export const orderOf = (file) => ({
  verb: state.verb,
  edits: { ...file.edits },
  newFile: file.newFile,
});

export const isFresh = (file, view) =>
  Boolean(view) && JSON.stringify(view.order) === JSON.stringify(orderOf(file));

export const storedValue = (file, name) => file.read?.stored?.[name] ?? "";

/** A setting as text: what was typed here, else what the workbook's settings sheet says. */
export const valueOf = (file, name) =>
  [file.edits[name] ?? storedValue(file, name)].flat().join(", ");

export function edit(file, name, value) {
  if (value.length || storedValue(file, name)) file.edits[name] = value;
  else delete file.edits[name];
}
