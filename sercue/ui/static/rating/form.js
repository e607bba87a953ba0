// The form for a new task.

import { action, checkbox, dropdown, field } from "../controls.js";
import { el, redraw } from "../elements.js";
import { counted } from "../numbers.js";

const POINTS = ["3", "5", "7", "9"].map((points) => [points, `1 to ${points}`]);
const PER_CLIP = [["", "Everyone"], ...["1", "2", "3", "4", "5", "7", "10"].map((count) => [count, count])];

// Names between commas. One that holds a comma stands in double quotes.
const listed = (text) =>
  Array.from(text.matchAll(/\s*"((?:[^"]|"")*)"|[^,\n]+/g), ([name, quoted]) => quoted?.replaceAll('""', '"') ?? name);
const written = (names) =>
  names.map((name) => (/[,"]/.test(name) ? `"${name.replaceAll('"', '""')}"` : name)).join(", ");

export function taskForm({ command, lookUp }, { onmade, onclose }) {
  const line = (placeholder) => el("input", { type: "text", placeholder });
  const [name, labels, raters, scales] = [
    line(),
    line("angry, happy, neutral, sad"),
    line("Rater 1, Rater 2, Rater 3"),
    line("valence, activation"),
  ];
  const instructions = el("textarea", { placeholder: "Judge how the speaker sounds, not what they say." });
  const design = { points: 5, raters_per_clip: null, words: false, dialogue: false, blind: true };
  const [origin, size] = [el("div", { class: "row origin" }), el("span", { class: "badge" })];
  const make = el("button", { class: "button primary" }, "Make the task");
  let list = null; // a run, and the explorer's selection of it if there is one

  const node = el(
    "form",
    { class: "card stack task-form", hidden: true, "aria-label": "New task", onsubmit: submit },
    el("h2", {}, "New task"),
    origin,
    el(
      "div",
      { class: "pair" },
      field("Name, which raters see", name),
      field("Raters, between commas", raters),
      field("Labels", labels),
      field("Scales (optional)", scales),
    ),
    el(
      "div",
      { class: "pair" },
      field("Instructions (optional)", instructions),
      el(
        "div",
        { class: "stack" },
        el(
          "div",
          { class: "fields" },
          dropdown("Raters for each clip", PER_CLIP, "", (count) => (design.raters_per_clip = Number(count) || null)),
          dropdown("Each scale runs from", POINTS, "5", (points) => (design.points = Number(points))),
        ),
        el(
          "div",
          { class: "row" },
          checkbox("Show the words", false, (on) => (design.words = on)),
          checkbox("Show the earlier turns", false, (on) => (design.dialogue = on)),
          checkbox("Show a model’s prediction (not blind)", false, (on) => (design.blind = !on)),
        ),
      ),
    ),
    el("div", { class: "row" }, make, action("Cancel", onclose)),
  );

  async function choose(chosen) {
    [list, size.hidden, make.disabled] = [chosen, true, true];
    const draft = await lookUp("draft_task", list);
    if (!draft) return;
    size.textContent = `${counted(draft.clips, "clip")}${list.selection ? " of the explorer’s list" : ""}`;
    // What was suggested gives way to the next suggestion; what was typed stays.
    [name.defaultValue, labels.defaultValue] = [draft.name, written(draft.labels)];
    [size.hidden, make.disabled] = [false, false];
  }

  async function submit(event) {
    event.preventDefault();
    make.disabled = true;
    const asked = {
      name: name.value,
      labels: listed(labels.value),
      scales: listed(scales.value),
      instructions: instructions.value,
    };
    const made = await command("make_task", { ...list, design: { ...design, ...asked }, raters: listed(raters.value) });
    make.disabled = false;
    if (made) onmade(made.task);
  }

  function show(runs, chosen) {
    redraw(
      origin,
      dropdown(
        "Clips of the run",
        runs.map(({ id, title }) => [id, title]),
        chosen.run.id,
        (id) => choose({ run: { id } }),
      ),
      size,
    );
    node.hidden = false;
    choose(chosen);
  }

  return { node, show };
}
