// A run's scores and confusion matrices, one card to a classifier.

import { action, toggleButton } from "../controls.js";
import { el, redraw } from "../elements.js";
import { classifierName } from "../names.js";
import { counted, points } from "../numbers.js";
import { state } from "../state.js";
import { confusionMatrix } from "./matrix.js";
import { place, shownRun } from "./place.js";
import { lookUp, overtake } from "./tab.js";

export const HEADLINE_METRIC = "unweighted_accuracy";

export function scoresPanel({ onpick, onchange, ontrain }) {
  const node = el("section", { class: "stack", "aria-label": "Scores" });
  let normalised = false;
  let intervals = null;

  function interval(classifier, metric) {
    const found = intervals?.[classifier];
    return el(
      "span",
      { class: "note interval", title: found && `95% interval, resampled by ${found.unit}` },
      found ? found.bounds[metric].map(points).join("–") : "\u00a0",
    );
  }

  function card(classifier) {
    const { run } = state;
    const scores = run.scores[classifier];
    const missing = run.missing_labels[classifier];
    const unanswered = run.unanswered[classifier];
    const listeners = run.listeners?.[classifier];
    const { seen_speakers, leaks_speakers } = run.info;
    const familiar = seen_speakers.length ? "Trained on these speakers" : leaks_speakers && "The split leaks speakers";
    return el(
      "article",
      { class: "card stack score-card", "data-scores": classifier },
      el(
        "div",
        { class: "row spread" },
        el("h2", {}, classifierName(classifier)),
        el("span", { class: "note" }, `${counted(scores.clips, "clip")} · protocol ${run.info.protocol}`),
      ),
      familiar && el("p", { class: "row" }, el("span", { class: "badge caution" }, familiar)),
      el(
        "dl",
        { class: "metrics" },
        Object.entries(run.metrics).map(([metric, title]) =>
          el(
            "div",
            { class: metric === HEADLINE_METRIC && "leading", "data-metric": metric },
            el("dt", { class: "note" }, title),
            el("dd", {}, el("b", {}, points(scores[metric])), interval(classifier, metric)),
          ),
        ),
      ),
      confusionMatrix(classifier, scores, { normalised, onpick }),
      listeners &&
        el(
          "p",
          { class: "note" },
          `Among these labels, the corpus's listeners reach ${points(listeners[HEADLINE_METRIC])}% unweighted accuracy on `,
          listeners.clips < scores.clips ? `the ${counted(listeners.clips, "clip")} with such votes.` : "these clips.",
        ),
      unanswered > 0 &&
        el(
          "p",
          { class: "note" },
          `Not scored: ${counted(unanswered, "clip")} on which it gave no verdict. `,
          action("Show them", () => onpick({ classifier, unanswered: true }), {
            class: "link",
            "data-key": `unanswered ${classifier}`,
          }),
        ),
      missing.length > 0 &&
        el(
          "p",
          { class: "note" },
          `It cannot say ${missing.join(" or ")}, so those clips are not scored. `,
          ontrain &&
            run.settings.corpus &&
            action("Train on this corpus", () => ontrain(classifier), { class: "link" }),
        ),
    );
  }

  const unavailableCard = ([classifier, reason]) =>
    el(
      "article",
      { class: "card stack score-card" },
      el("h2", {}, classifierName(classifier)),
      el("p", { class: "note" }, `Unavailable: ${reason}.`),
    );

  const normalise = (wanted) => () => {
    normalised = wanted;
    draw();
  };

  function draw() {
    const { run } = state;
    const unit = Object.values(intervals ?? {})[0]?.unit;
    redraw(
      node,
      el(
        "div",
        { class: "row spread" },
        el("p", { class: "hint" }, "Click a cell to open its clips."),
        el(
          "div",
          { class: "row" },
          (run.corrections > 0 || place.corrected) &&
            toggleButton("Corrected labels", place.corrected, () => onchange({ corrected: !place.corrected })),
          run.can_merge &&
            toggleButton("Merge similar labels", place.merged, () => onchange({ merged: !place.merged })),
          el(
            "div",
            { class: "segments" },
            toggleButton("Counts", !normalised, normalise(false)),
            toggleButton("Row %", normalised, normalise(true)),
          ),
        ),
      ),
      place.corrected &&
        el(
          "p",
          { class: "badge caution corrected" },
          `Scored against your labels: ${counted(run.corrections, "correction")}. These are not the corpus's own scores.`,
        ),
      el(
        "div",
        { class: "score-cards" },
        Object.keys(run.scores).map(card),
        Object.entries(run.info.unavailable).map(unavailableCard),
      ),
      unit && el("p", { class: "note" }, `Ranges are 95% intervals, resampled by ${unit}.`),
    );
  }

  async function show() {
    intervals = null;
    overtake("intervals");
    draw();
    if (!state.run.info.finished || place.merged) return;
    const found = await lookUp("intervals", { run: shownRun() });
    if (!found) return;
    intervals = found;
    draw();
  }

  return { node, show, draw };
}
