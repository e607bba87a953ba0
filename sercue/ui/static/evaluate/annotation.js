// Relabelling, flagging and noting the open clip. Every change is sent at once, in the order made.

const LABEL_KEYS = "123456789";

function annotationBar({ onsaved, onundone }) {
  const saveState = el("span", { class: "note saved", role: "status" });
  const note = el("textarea", {
    rows: 1, placeholder: "Add a note", "aria-label": "Note",
    oninput: () => save({ note: note.value }),
    onkeydown: (event) => event.key === "Escape" && node.closest("[tabindex]").focus({ preventScroll: true }),
  });
  const [choices, past] = [el("div", { class: "row" }), el("div")];
  const pastBox = el("details", { hidden: true }, el("summary", {}, "History"), past);
  const node = el("section", { class: "stack annotation", "aria-label": "Annotation" },
    choices, el("div", { class: "row noting" }, note, action("Undo", () => undo()), saveState), pastBox);
  let clip = null; // { run, id, label, labels }: the one on screen, which may lag behind `place`
  let marks = {};
  let writes = Promise.resolve();
  let unsaved = 0;
  let refused = null; // changes that the server did not store; they go again with the next one

  const inTurn = (name, values) => (writes = writes.then(() => ask(name, values)));
  const relabel = (label) => save({ label: label === clip.label || label === marks.label ? null : label });
  const flag = () => save({ flagged: !marks.flagged });

  function drawChoices() {
    redraw(choices,
      el("h3", { class: "eyebrow" }, "Label"),
      clip.labels.map((label, index) =>
        el("button", {
          class: "button", "data-key": `label ${label}`, "aria-pressed": label === (marks.label ?? clip.label),
          "aria-keyshortcuts": LABEL_KEYS[index], onclick: () => relabel(label),
        }, emotionName(label), LABEL_KEYS[index] && el("kbd", { "aria-hidden": "true" }, LABEL_KEYS[index]))),
      toggleButton("⚑ Flag", marks.flagged, flag),
      marks.label && el("span", { class: "badge caution" }, `was ${clip.label}`));
  }

  function drawHistory(changes) {
    const worded = ({ field, value }) => (field === "flagged" ? (value ? "flagged" : "flag removed") : value ? `${field}: ${value}` : `${field} removed`);
    pastBox.hidden = !changes.length;
    redraw(past, dataTable("History", ["When", "Change"], changes.map((change) =>
      [new Date(change.time).toLocaleString(), change.undone ? [el("s", {}, worded(change)), " (undone)"] : worded(change)])));
  }

  // Only the changed field is sent, so a second browser tab's other fields are left alone.
  async function save(fresh) {
    const { run, id } = clip;
    const changes = { ...refused, ...fresh };
    refused = null;
    marks = { ...marks, ...changes };
    drawChoices();
    saveState.textContent = "Saving…";
    unsaved += 1;
    const saved = await inTurn("annotate", { run, clip: id, changes });
    unsaved -= 1;
    if (!saved) return id === clip.id && offerRetry(changes);
    if (!unsaved && !refused) saveState.textContent = "Saved";
    if (id === clip.id) drawHistory(saved.history);
    onsaved(id, saved.marks, changes);
  }

  function offerRetry(changes) {
    refused = { ...refused, ...changes };
    redraw(saveState, "Not saved. ", action("Try again", () => save({}), { class: "link" }));
  }

  async function undo() {
    const undone = await inTurn("undo", { run: clip.run });
    if (undone?.clip) onundone(undone.clip);
    else if (undone) tell("There is nothing to undo in this run.");
  }

  function show(shown, stored) {
    if (shown.id !== clip?.id) [saveState.textContent, refused] = ["", null];
    else if (unsaved || refused) return;
    [clip, marks] = [shown, stored.marks];
    note.value = marks.note;
    note.maxLength = stored.note_limit;
    drawChoices();
    drawHistory(stored.history);
  }

  const keys = {
    ...Object.fromEntries([...LABEL_KEYS].map((key, index) => [key, () => clip.labels[index] && relabel(clip.labels[index])])),
    0: () => marks.label && save({ label: null }),
    f: flag,
    n: () => note.focus(),
    u: undo,
  };
  addEventListener("beforeunload", (event) => (unsaved || refused) && event.preventDefault());
  return { node, show, keys, fetch: (run, id) => inTurn("annotation", { run, clip: id }) };
}
