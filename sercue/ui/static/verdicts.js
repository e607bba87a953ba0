// The classifiers' probabilities side by side, under the combined verdict.

import { el } from "./elements.js";
import { CLASSIFIERS, emotionColour, emotionDot } from "./names.js";
import { percent } from "./numbers.js";

const EVIDENCE = { speechcue: "reads words and cues", whisper_kan: "listens to the sound" };

// `before` is an earlier prediction, marked on each bar for comparison.
export function probabilityBars(prediction, { labels = Object.keys(prediction.probabilities), before = null } = {}) {
  return el(
    "ul",
    { class: "bars" },
    labels.map((label) => {
      const [share, earlier] = [prediction.probabilities[label], before?.probabilities[label]];
      return el(
        "li",
        { class: label === prediction.label && "top", "data-label": label },
        el("span", {}, label),
        el(
          "span",
          { class: "track" },
          el("i", { style: { width: percent(share ?? 0), background: emotionColour(label) } }),
          earlier !== undefined && el("b", { style: { left: percent(earlier) }, title: `${percent(earlier)} before` }),
        ),
        el(
          "span",
          { class: "share", title: share === undefined && "Not among this classifier's labels" },
          share === undefined ? "–" : percent(share),
        ),
      );
    }),
  );
}

export const verdictLabel = (prediction) =>
  el(
    "p",
    { class: "verdict" },
    emotionDot(prediction.label),
    el("b", {}, prediction.label),
    prediction.unsure && el("span", { class: "badge" }, "unsure"),
  );

export function classifierColumns(predictions, { before = {}, withheld = {} } = {}) {
  const names = Object.keys(EVIDENCE).filter((name) => name in predictions || name in withheld);
  const labels = [...new Set(names.flatMap((name) => Object.keys(predictions[name]?.probabilities ?? {})))];
  return el(
    "div",
    { class: "classifiers" },
    names.map((name) =>
      el(
        "div",
        { "data-classifier": name },
        el("h3", {}, CLASSIFIERS[name]),
        el("p", { class: "note" }, EVIDENCE[name]),
        name in withheld
          ? [el("p", { class: "verdict" }, "No verdict"), el("p", { class: "note" }, withheld[name])]
          : [verdictLabel(predictions[name]), probabilityBars(predictions[name], { labels, before: before[name] })],
      ),
    ),
  );
}

// The two are compared on the labels that they share.
function agreementBadge({ speechcue, whisper_kan }) {
  if (!speechcue || !whisper_kan) return null;
  const shared = Object.keys(speechcue.probabilities).filter((label) => label in whisper_kan.probabilities);
  const best = ({ probabilities }) => shared.toSorted((a, b) => probabilities[b] - probabilities[a])[0];
  if (speechcue.label === whisper_kan.label) return el("span", { class: "badge good" }, "✓ Both agree");
  if (shared.length && best(speechcue) === best(whisper_kan))
    return el("span", { class: "badge good" }, "✓ Agree on shared labels");
  return el("span", { class: "badge caution" }, "≠ They disagree");
}

// A headline that leads with no label: voice and words disagree, or the evidence is thin.
function openVerdict({ text, voice, words }, { probabilities }) {
  const likeliest = Object.keys(probabilities)
    .toSorted((a, b) => probabilities[b] - probabilities[a])
    .slice(0, 2);
  return [
    el("p", { class: "verdict open" }, text),
    el(
      "p",
      { class: "row note likeliest" },
      (voice ? [voice, words] : likeliest)
        .filter((label) => label in probabilities)
        .map((label) => el("span", {}, emotionDot(label), ` ${label} ${percent(probabilities[label])}`)),
    ),
  ];
}

// `lead` names the classifier to put first. A run is scored by the top label, so `truth` shows it.
export function verdictHeadline({ predictions, headline, truth, lead }) {
  const name = [lead, "combined", ...Object.keys(predictions)].find((name) => name in predictions);
  const prediction = predictions[name];
  const open = !truth && !lead && headline && !headline.label;
  return el(
    "div",
    { class: "headline", style: { "--emotion": emotionColour(open ? headline.words : prediction.label) } },
    el(
      "div",
      { class: "row" },
      el("h2", { class: "eyebrow" }, `${CLASSIFIERS[name] ?? name} verdict`),
      !(open && headline.voice) && agreementBadge(predictions),
    ),
    el(
      "div",
      { class: open ? "" : "row", "data-classifier": name === "combined" && name },
      open
        ? openVerdict(headline, prediction)
        : [
            verdictLabel(prediction),
            el("span", { class: "confidence" }, percent(prediction.probabilities[prediction.label])),
          ],
    ),
    truth &&
      el(
        "p",
        { class: "truth" },
        truth === prediction.label ? "✓ " : "✗ ",
        "The corpus says ",
        emotionDot(truth),
        " ",
        el("b", {}, truth),
      ),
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
