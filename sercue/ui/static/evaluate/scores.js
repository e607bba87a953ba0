// A run's scores, one card to a classifier: a matrix for its labels, and a scatter for its ratings.

import { action, toggleButton } from "../controls.js";
import { el, redraw } from "../elements.js";
import { classifierName } from "../names.js";
import { counted, decimal, points } from "../numbers.js";
import { state } from "../state.js";
import { onlyWrong, rivals } from "./filters.js";
import { confusionMatrix } from "./matrix.js";
import { place, shownRun } from "./place.js";
import { ratingScatter } from "./scatter.js";
import { lookUp, overtake } from "./tab.js";

export const HEADLINE_METRIC = "unweighted_accuracy";

// A share is written as points, and a correlation as it is.
export const scoreText = (metric, value) => (metric in state.run.rating_metrics ? decimal(value, 3) : points(value));

export function scoresPanel({ onpick, onchange, ontrain }) {
  const node = el("section", { class: "stack", "aria-label": "Scores" });
  const scatters = new Map(); // those made so far, by classifier and scale
  let [normalised, chosenScale] = [false, null];
  let matrices = [];
  let [intervals, plotted] = [null, null];

  function interval(found, name, format) {
    const title = found && `95% interval, resampled by ${found.unit}`;
    return el(
      "span",
      { class: "note interval", title },
      found ? found.bounds[name].map((bound) => format(bound)).join("–") : "\u00a0",
    );
  }

  function overFolds(classifier, metric, title) {
    const folds = state.run.folds[classifier];
    const [mean, sd] = [folds?.mean[metric], folds?.sd[metric]].map((value) => scoreText(metric, value));
    return (
      folds?.rows.length > 1 &&
      el(
        "p",
        { class: "note folds" },
        `${title} over ${folds.rows.length} folds: `,
        el("b", {}, `${mean} ± ${sd}`),
        " (mean ± SD).",
      )
    );
  }

  const link = (text, classifier, onclick) =>
    action(text, onclick, { class: "link", "data-key": `${text} ${classifier}` });

  function labelScores(classifier) {
    const { run } = state;
    const [scores, listeners] = [run.scores[classifier], run.listeners?.[classifier]];
    const metric = ([name, title]) =>
      el(
        "div",
        { class: name === HEADLINE_METRIC && "leading", "data-metric": name },
        el("dt", { class: "note" }, title),
        el("dd", {}, el("b", {}, points(scores[name])), interval(intervals?.labels[classifier], name, points)),
      );
    const matrix = confusionMatrix(classifier, scores, { normalised, onpick });
    matrices.push(matrix);
    const hear = () => onpick({ classifier, wrong: classifier, sort: "" }, { play: true });
    return [
      el("dl", { class: "metrics" }, Object.entries(run.metrics).map(metric)),
      overFolds(classifier, HEADLINE_METRIC, run.metrics[HEADLINE_METRIC]),
      matrix.node,
      scores.accuracy < 1 &&
        el(
          "p",
          { class: "row shortcuts" },
          run.has_audio && link("Hear its most confident mistake", classifier, hear),
          rivals(classifier).length > 0 &&
            link("Where only it is wrong", classifier, () => onpick(onlyWrong(classifier))),
        ),
      listeners &&
        el(
          "p",
          { class: "note" },
          `Among these labels, the corpus's listeners reach ${points(listeners[HEADLINE_METRIC])}% unweighted accuracy on `,
          listeners.clips < scores.clips ? `the ${counted(listeners.clips, "clip")} with such votes.` : "these clips.",
        ),
    ];
  }

  function scatter(classifier, scale) {
    const key = JSON.stringify([classifier, scale]);
    const values = plotted?.points[classifier]?.[scale];
    if (values && !scatters.has(key))
      scatters.set(key, ratingScatter({ classifier, scale }, plotted.ids, values, onpick));
    scatters.get(key)?.paint();
    return scatters.get(key)?.node;
  }

  function ratingScores(classifier) {
    const ccc = state.run.ccc[classifier];
    const scales = Object.keys(ccc);
    const shown = [chosenScale, place.filter.scale, ...scales].find((scale) => scales.includes(scale));
    if (!shown) return null;
    const choose = (scale) => {
      chosenScale = scale;
      draw();
    };
    const tile = (scale) =>
      action(
        [
          el("span", { class: "note" }, `CCC, ${scale}`),
          el("b", {}, decimal(ccc[scale], 3)),
          interval(intervals?.ratings[classifier], scale, decimal),
        ],
        () => choose(scale),
        { class: "ccc", "data-key": `${classifier} ${scale}`, "data-scale": scale, "aria-pressed": scale === shown },
      );
    return [
      el("div", { class: "concordance" }, scales.map(tile)),
      overFolds(classifier, `ccc_${shown}`, "CCC"),
      scatter(classifier, shown),
      el(
        "p",
        { class: "row shortcuts" },
        link("List its largest errors", classifier, () => onpick({ classifier, scale: shown, sort: "" })),
      ),
    ];
  }

  function remarks(classifier) {
    const { info, missing_labels, unanswered, settings } = state.run;
    const missing = missing_labels[classifier];
    const trainable = ontrain && settings.corpus && state.offer.classifiers[classifier]?.in_model;
    return [
      unanswered[classifier] > 0 && [
        `Not scored: ${counted(unanswered[classifier], "clip")} on which it gave no prediction. `,
        link("Show them", classifier, () => onpick({ classifier, unanswered: true })),
      ],
      missing.length > 0 && [
        `It cannot say ${missing.join(" or ")}, so those clips are not scored. `,
        trainable && link("Train on this corpus", classifier, () => ontrain(classifier)),
      ],
      ...(info.marks[classifier] ?? []),
    ].map((remark) => remark && el("p", { class: "note" }, remark));
  }

  function card(classifier) {
    const { info, scores, clips, unanswered, labelling } = state.run;
    // Nothing is known of what a checkpoint or a table's tool was trained on.
    const seen = info.seen_speakers.length > 0 && !(classifier in info.sources);
    const familiar = seen ? "Trained on these speakers" : info.leaks_speakers && "The split leaks speakers";
    const count = scores[classifier]?.clips ?? clips - unanswered[classifier];
    return el(
      "article",
      { class: "card stack score-card", "data-scores": classifier },
      el(
        "div",
        { class: "row spread" },
        el("h2", {}, classifierName(classifier)),
        el("span", { class: "note" }, `${counted(count, "clip")} · protocol ${info.protocol}`),
      ),
      familiar && el("p", { class: "row" }, el("span", { class: "badge caution" }, familiar)),
      labelling.includes(classifier) && labelScores(classifier),
      ratingScores(classifier),
      remarks(classifier),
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

  function switches() {
    const { corrections, can_merge, labelling } = state.run;
    return el(
      "div",
      { class: "row" },
      (corrections > 0 || place.corrected) &&
        toggleButton("Corrected labels", place.corrected, () => onchange({ corrected: !place.corrected })),
      can_merge && toggleButton("Merge similar labels", place.merged, () => onchange({ merged: !place.merged })),
      labelling.length > 0 &&
        el(
          "div",
          { class: "segments" },
          toggleButton("Counts", !normalised, normalise(false)),
          toggleButton("Row %", normalised, normalise(true)),
        ),
    );
  }

  function draw() {
    const { run } = state;
    const unit = Object.values({ ...intervals?.ratings, ...intervals?.labels })[0]?.unit;
    const hint = [
      run.labelling.length > 0 && "Click a cell",
      Object.keys(run.rating_metrics).length > 0 && "drag a box",
    ]
      .filter(Boolean)
      .join(" or ");
    node.hidden = !(run.scored.length || run.corrections || place.corrected);
    matrices = [];
    const widest = Math.max(0, ...Object.values(run.scores).map(({ labels }) => labels.length));
    redraw(
      node,
      el("div", { class: "row spread" }, el("p", { class: "hint" }, hint && `${hint} to open its clips.`), switches()),
      place.corrected &&
        el(
          "p",
          { class: "badge caution corrected" },
          `Scored against your labels: ${counted(run.corrections, "correction")}. These are not the corpus's own scores.`,
        ),
      run.scored.length > 0 &&
        el(
          "div",
          { class: "score-cards", style: { "--labels": widest } },
          run.scored.map(card),
          Object.entries(run.info.unavailable).map(unavailableCard),
        ),
      unit && el("p", { class: "note" }, `Ranges are 95% intervals, resampled by ${unit}.`),
    );
  }

  async function showScatters() {
    const found = Object.keys(state.run.rating_metrics).length > 0 && (await lookUp("scatters", { run: shownRun() }));
    if (!found) return;
    plotted = found;
    scatters.clear();
    draw();
  }

  async function show() {
    // A growing run keeps its scatters until the next ones arrive.
    if (plotted && node.dataset.run !== place.run) {
      plotted = null;
      scatters.clear();
    }
    [node.dataset.run, intervals] = [place.run, null];
    overtake("intervals", "scatters");
    draw();
    showScatters();
    if (!state.run.info.finished || place.merged || !state.run.scored.length) return;
    const found = await lookUp("intervals", { run: shownRun() });
    if (!found) return;
    intervals = found;
    draw();
  }

  function mark() {
    for (const matrix of matrices) matrix.mark();
    for (const { paint } of scatters.values()) paint();
  }

  return { node, show, draw, mark };
}
