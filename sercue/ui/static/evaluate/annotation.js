// Relabelling, flagging and noting the open clip. Every change goes through `unsaved`.

import { action, dataTable, toggleButton } from "../controls.js";
import { el, redraw } from "../elements.js";
import { emotionName } from "../names.js";
import { state } from "../state.js";
import { lookUp, overtake, tab } from "./tab.js";

const LABEL_KEYS = "123456789abcdeghilmoqrstvwxyz"; // then the letters that have no other job

export function annotationBar({ onundo }) {
  const saveState = el("span", { class: "note saved", role: "status" });
  const note = el("textarea", {
    rows: 1,
    placeholder: "Add a note",
    "aria-label": "Note",
    maxlength: tab.props.note_limit,
    oninput: () => save({ note: note.value }, (typedOver ??= marks().note)),
    // A switch to another window leaves the note as the active element, and the typing goes on.
    onblur: () => document.activeElement !== note && (typedOver = null),
    onkeydown: (event) => event.key === "Escape" && node.closest("[tabindex]").focus({ preventScroll: true }),
  });
  const [choices, past, trouble] = [
    el("div", { class: "row" }),
    el("div"),
    el("div", { class: "unsaved", role: "status" }),
  ];
  const pastBox = el("details", { hidden: true }, el("summary", {}, "History"), past);
  const node = el(
    "section",
    { class: "stack annotation", "aria-label": "Annotation" },
    choices,
    el("div", { class: "row noting" }, note, action("Undo", onundo), saveState),
    trouble,
    pastBox,
  );
  let clip = null; // { run, id, label, labels }
  let typedOver = null; // the note as it was when the visitor began to type
  let changed = false;

  const marks = () => state.unsaved.marksOf(clip.run, clip.id);
  const isOf = (run, id) => run === clip?.run && id === clip?.id;
  const relabel = (label) => save({ label: label === clip.label || label === marks().label ? null : label });
  const flag = () => save({ flagged: !marks().flagged });
  // Only the changed field is sent, so a second browser tab's other fields are left alone.
  const save = (changes, typed_over) => state.unsaved.add({ run: clip.run, clip: clip.id, changes, typed_over });

  function draw() {
    if (!clip) return;
    const [{ label: corrected, flagged, note: text }, report] = [marks(), state.unsaved.report()];
    const saving = state.unsaved.waiting().length > 0;
    redraw(
      choices,
      el("h3", { class: "eyebrow" }, "Label"),
      clip.labels.map((label, index) =>
        el(
          "button",
          {
            class: "button",
            "data-key": `label ${label}`,
            "aria-pressed": label === (corrected ?? clip.label),
            "aria-keyshortcuts": LABEL_KEYS[index],
            onclick: () => relabel(label),
          },
          emotionName(label),
          LABEL_KEYS[index] && el("kbd", { "aria-hidden": "true" }, LABEL_KEYS[index].toUpperCase()),
        ),
      ),
      toggleButton("⚑ Flag", flagged, flag),
      corrected && clip.label && el("span", { class: "badge caution" }, `was ${clip.label}`),
    );
    if (note.value !== text) note.value = text;
    changed ||= saving;
    saveState.textContent = saving ? (report ? "Not saved" : "Saving…") : changed ? "Saved" : "";
    redraw(trouble, saving && report);
  }

  function drawHistory(changes) {
    const worded = ({ field, value }) =>
      field === "flagged" ? (value ? "flagged" : "flag removed") : value ? `${field}: ${value}` : `${field} removed`;
    pastBox.hidden = !changes.length;
    redraw(
      past,
      dataTable(
        "History",
        ["When", "Change"],
        changes.map((change) => [
          new Date(change.time).toLocaleString(),
          change.undone ? [el("s", {}, worded(change)), " (undone)"] : worded(change),
        ]),
      ),
    );
  }

  function saved(entry, history) {
    if (!isOf(entry.run, entry.clip)) return;
    overtake("annotation");
    drawHistory(history);
  }

  async function refresh() {
    if (!clip) return;
    const { run, id } = clip;
    const found = await lookUp("annotation", { run, clip: id });
    if (!found) return;
    state.unsaved.belongTo(found.owner);
    state.unsaved.learn(run, id, found.marks, found.asked);
    draw();
    drawHistory(found.history);
  }

  // It needs no answer from the server, so the next key can apply at once.
  function show(shown) {
    if (!isOf(shown?.run, shown?.id)) [changed, typedOver, pastBox.hidden] = [false, null, true];
    clip = shown;
    overtake("annotation");
    draw();
    refresh();
  }

  const keys = {
    ...Object.fromEntries(
      [...LABEL_KEYS].map((key, index) => [key, () => clip?.labels[index] && relabel(clip.labels[index])]),
    ),
    0: () => clip && marks().label && save({ label: null }),
    f: () => clip && flag(),
    n: () => note.focus(),
  };
  // Another browser tab may have annotated the open clip meanwhile.
  addEventListener("focus", () => node.checkVisibility() && refresh());
  return { node, show, draw, saved, isOf, keys };
}
