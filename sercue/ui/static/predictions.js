// The classifiers' predictions side by side, under the leading prediction.

import { el } from "./elements.js";
import { classifierName, emotionColour, emotionDot, emotionName } from "./names.js";
import { decimal, percent } from "./numbers.js";

const MOST_BARS = 12; // of more labels, only the likeliest are shown at first
const LIKELIEST_BARS = 6;

const labelsOf = (prediction) => Object.keys(prediction?.probabilities ?? {});
const ranked = ({ probabilities }, labels = Object.keys(probabilities)) =>
  labels.toSorted((a, b) => probabilities[b] - probabilities[a]);
export const shareOf = (prediction, label) => new Map(Object.entries(prediction?.probabilities ?? {})).get(label);

function bar(prediction, label, before) {
  const [share, earlier] = [shareOf(prediction, label), shareOf(before, label)];
  const mark =
    earlier !== undefined && el("b", { style: { left: percent(earlier) }, title: `${percent(earlier)} before` });
  const filling = el("i", { style: { width: percent(share ?? 0), background: emotionColour(label) } });
  return el(
    "li",
    { class: label === prediction.label && "top", "data-label": label },
    el("span", { class: "name", title: label }, label),
    el("span", { class: "track" }, filling, mark),
    share === undefined
      ? el("span", { class: "share", title: "Not among this classifier's labels" }, "–")
      : el("span", { class: "share" }, percent(share)),
  );
}

// `before` is an earlier prediction, marked on each bar for comparison.
export function probabilityBars(prediction, { labels = labelsOf(prediction), before = null } = {}) {
  const bars = (some) =>
    el(
      "ul",
      { class: "bars" },
      some.map((label) => bar(prediction, label, before)),
    );
  if (labels.length <= MOST_BARS) return bars(labels);
  const rest = ranked(prediction);
  const likeliest = rest.splice(0, LIKELIEST_BARS);
  return el(
    "div",
    {},
    bars(likeliest),
    el("details", { class: "more" }, el("summary", {}, `${rest.length} more`), bars(rest)),
  );
}

// `rated` is what the corpus's raters gave.
function ratingList(ratings = {}, rated = {}) {
  const rows = Object.entries(ratings).map(([scale, value]) =>
    el(
      "div",
      { "data-scale": scale },
      el("dt", {}, scale),
      el("dd", {}, decimal(value), rated[scale] != null && el("small", {}, ` rated ${decimal(rated[scale])}`)),
    ),
  );
  return rows.length > 0 && el("dl", { class: "ratings" }, rows);
}

export const predictionLabel = (prediction) =>
  el(
    "p",
    { class: "prediction" },
    emotionDot(prediction.label),
    el("b", {}, prediction.label),
    prediction.unsure && el("span", { class: "badge" }, "unsure"),
  );

// The bars of all columns line up, unless that would take too many.
export function classifierColumns(predictions, { classifiers, compared, withheld, rated, before = {} }) {
  const all = [...new Set(compared.flatMap((name) => labelsOf(predictions[name])))];
  const labels = all.length <= MOST_BARS ? all : undefined;
  function outcome(name) {
    const prediction = predictions[name];
    if (!prediction)
      return [el("p", { class: "prediction" }, "No prediction"), el("p", { class: "note" }, withheld[name])];
    const bars = prediction.label && probabilityBars(prediction, { labels, before: before[name] });
    return [
      bars ? predictionLabel(prediction) : el("p", { class: "prediction" }, "Ratings"),
      el("div", { class: "stack" }, bars, ratingList(prediction.ratings, rated)),
    ];
  }
  const column = (name) =>
    el(
      "div",
      { "data-classifier": name },
      el("h3", {}, classifiers[name].title),
      el("p", { class: "note" }, classifiers[name].about),
      outcome(name),
    );
  return el("div", { class: "classifiers" }, compared.map(column));
}

// They are compared on the labels that they share.
function agreementBadge({ predictions, compared }) {
  const given = compared.map((name) => predictions[name]).filter((prediction) => prediction?.label);
  if (given.length < 2) return null;
  const shared = labelsOf(given[0]).filter((label) => given.every((other) => shareOf(other, label) !== undefined));
  const agree = (choose) => new Set(given.map(choose)).size === 1;
  const badge = (tone, text) => el("span", { class: `badge ${tone}` }, text);
  if (agree(({ label }) => label)) return badge("good", given.length > 2 ? "✓ All agree" : "✓ Both agree");
  if (shared.length < 2) return null;
  if (agree((prediction) => ranked(prediction, shared)[0])) return badge("good", "✓ Agree on shared labels");
  return badge("caution", "≠ They disagree");
}

// A headline that leads with no label: voice and words disagree, or the evidence is thin.
function openPrediction({ text, voice, words }, prediction) {
  const labels = (voice ? [voice, words] : ranked(prediction).slice(0, 2)).filter(
    (label) => shareOf(prediction, label) !== undefined,
  );
  const item = (label) => el("span", {}, emotionName(label), ` ${percent(shareOf(prediction, label))}`);
  return [el("p", { class: "prediction open" }, text), el("p", { class: "row note likeliest" }, labels.map(item))];
}

// `lead` names the classifier to put first. A run is scored by the top label, so `truth` shows it.
export function predictionHeadline(clip) {
  const { predictions, headline, truth, lead, leading } = clip;
  const names = Object.keys(predictions);
  const name = [lead, leading, ...names.filter((other) => predictions[other].label), ...names].find((other) =>
    names.includes(other),
  );
  if (!name) return null;
  const prediction = predictions[name];
  const open = !truth && !lead && headline && !headline.label;
  const outcome = prediction.label
    ? [predictionLabel(prediction), el("span", { class: "confidence" }, percent(shareOf(prediction, prediction.label)))]
    : ratingList(prediction.ratings, clip.rated);
  const mark = prediction.label && (truth === prediction.label ? "✓ " : "✗ ");
  return el(
    "div",
    { class: "headline", style: { "--emotion": emotionColour(open ? headline.words : prediction.label) } },
    el(
      "div",
      { class: "row" },
      el("h2", { class: "eyebrow" }, `${classifierName(name, clip)} prediction`),
      prediction.label && !(open && headline.voice) && agreementBadge(clip),
    ),
    el(
      "div",
      { class: open ? "" : "row", "data-classifier": !clip.compared.includes(name) && name },
      open ? openPrediction(headline, prediction) : outcome,
    ),
    truth && el("p", { class: "truth" }, mark, "The corpus says ", el("b", {}, emotionName(truth))),
  );
}

// One node for good, so that it stays open while its text changes.
export function promptDisclosure() {
  const text = el("pre", { tabindex: 0 });
  const node = el("details", { class: "prompt" }, el("summary", {}, "The exact prompt"), text);
  function show(prompt) {
    text.textContent = prompt;
    node.hidden = !prompt;
  }
  return { node, show };
}
