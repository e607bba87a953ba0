// All that the page's widgets and panels share. What only one of them needs stays inside it.

export const state = {
  vocabulary: null, // the cues and the colours, from before the first widget is mounted
  requests: {}, // the number of the latest request about each topic
  answers: {}, // and of the latest that the server has answered
  offer: null, // the runs, corpora and models that this visitor may use
  run: null, // the overview of the run on screen
  place: { run: "", clip: "", corrected: false, merged: false, filter: {} }, // as the address holds it
  toRate: null, // the explorer's list, on its way to the Rate tab
  unsaved: null, // the queue of annotations on their way to the server
};

// A frame may be denied storage, and storage may be full. Nothing is kept then, and this gives null.
export function inStorage(use, area = "localStorage") {
  try {
    return use(window[area]);
  } catch {
    return null;
  }
}

// A JSON value under `key`, or null.
export const browserStorage = (key, area) => ({
  read: () => inStorage((storage) => JSON.parse(storage.getItem(key)), area),
  write: (value) =>
    inStorage(
      (storage) => (value == null ? storage.removeItem(key) : storage.setItem(key, JSON.stringify(value))),
      area,
    ),
});
