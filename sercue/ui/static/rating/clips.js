// Rated clips with all that was said of them. Those of a task can be adjudicated here.

import { action } from "../controls.js";
import { el, icon, redraw } from "../elements.js";
import { emotionName } from "../names.js";
import { counted, whole } from "../numbers.js";
import { STATES } from "./task.js";

const PLAY = "M8 5v14l11-7z";
const LEFT_OUT = "";

export function clipsPanel({ command, lookUp, overtake }, { onruled }) {
  const node = el("section", { class: "card stack rated", hidden: true, "aria-label": "Rated clips" });
  const speaker = new Audio();
  let [source, query, labels, found] = [null, null, [], null];

  async function play(clip) {
    speaker.pause();
    const heard = await lookUp("rated_sound", { source, clip });
    if (!heard) return;
    speaker.src = heard.sound;
    speaker.play().catch(() => {}); // the next clip has cut in
  }

  // A settled clip stays in the list, so that a slip can be seen and mended.
  async function rule(line, label) {
    const outcome = await command("adjudicate", { task: source.task, clip: line.clip, label });
    if (!outcome) return;
    Object.assign(line, outcome);
    draw();
    onruled();
  }

  function ratingLine({ rater, label, second_label, note, segment_changed, ...values }) {
    const points = Object.entries(found.scales).filter(([, column]) => values[column] != null);
    return el(
      "li",
      {},
      el("span", { class: "note" }, rater),
      label ? emotionName(label) : !points.length && "can’t tell",
      second_label && ["+", emotionName(second_label)],
      points.map(([scale, column]) => el("span", { class: "note" }, `${scale} ${values[column]}`)),
      note && el("q", {}, note),
      segment_changed && el("span", { class: "badge caution" }, "segment changed"),
    );
  }

  const voteLines = (ratings) =>
    Array.from(
      Map.groupBy(ratings, ({ label }) => label),
      ([label, votes]) => el("li", {}, label ? emotionName(label) : "can’t tell", `× ${votes.length}`),
    );

  function rulings(line) {
    const ruled = { adjudicated: line.label, "left out": LEFT_OUT }[line.state];
    const choice = (label, content) =>
      action(content, () => rule(line, ruled === label ? null : label), {
        "data-key": `${line.clip} ${label}`,
        "aria-pressed": ruled === label,
      });
    return el(
      "div",
      { class: "row rulings", role: "group", "aria-label": `Label of ${line.id}` },
      labels.map((label) => choice(label, emotionName(label))),
      choice(LEFT_OUT, "Leave out"),
    );
  }

  const clipLine = (line) =>
    el(
      "li",
      {},
      action(icon(PLAY), () => play(line.id), {
        class: "play",
        "data-key": `play ${line.id}`,
        "aria-label": `Play ${line.id}`,
      }),
      el(
        "div",
        { class: "stack" },
        el(
          "p",
          { class: "row" },
          line.text && el("span", { dir: "auto" }, `“${line.text}”`),
          el("span", { class: "note" }, line.id),
          line.state &&
            el(
              "span",
              { class: `badge ${line.label ? "good" : ""}` },
              line.label ? `${line.state}: ${line.label}` : line.state,
            ),
        ),
        el("ul", { class: "said" }, line.ratings[0]?.rater ? line.ratings.map(ratingLine) : voteLines(line.ratings)),
        source.task && rulings(line),
      ),
    );

  function draw() {
    const { clips, total, page, size, cell, only } = found;
    const turn = (text, name, to) =>
      action(text, () => show({ cell, only, page: to }, true), {
        "aria-label": name,
        disabled: to < 0 || to * size >= total,
      });
    redraw(
      node,
      el(
        "div",
        { class: "row" },
        el("h2", {}, cell ? `One rater said ${cell[0]}, another ${cell[1]}` : STATES[only]),
        el("span", { class: "badge total" }, counted(total, "clip")),
        source.task &&
          total > 0 &&
          el("span", { class: "note" }, "Click a label to settle a clip, and again to take that back."),
      ),
      total > 0 && el("ul", { class: "lines" }, clips.map(clipLine)),
      total > size &&
        el(
          "div",
          { class: "row spread" },
          turn("‹", "Previous page", page - 1),
          el(
            "span",
            { class: "note" },
            `${whole(page * size + 1)}–${whole(page * size + clips.length)} of ${whole(total)}`,
          ),
          turn("›", "Next page", page + 1),
        ),
    );
    node.hidden = false;
  }

  async function show(wanted, reveal) {
    const listed = await lookUp("rated_clips", { source, ...(query = wanted) });
    if (!listed) return;
    found = { ...wanted, ...listed };
    draw();
    if (reveal) node.scrollIntoView({ block: "nearest" });
  }

  // With `unlessBusy`, the list does not shift under somebody who is working through it.
  function refresh({ design }, { unlessBusy = false } = {}) {
    labels = design.labels;
    return (unlessBusy && node.matches(":hover, :focus-within")) || show(query ?? { only: "unsettled" });
  }

  function clear(shown) {
    overtake("rated_clips", "rated_sound");
    speaker.pause();
    [source, query, node.hidden] = [shown, null, true];
  }

  return { node, show, refresh, clear };
}
