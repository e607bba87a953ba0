// The explorer's heading and filters, and how the selected clips' cues differ.

import { checkbox, dropdown, plainChoices, switched } from "../controls.js";
import { el } from "../elements.js";
import { classifierName, cueColour, cueOf, emotionName, quantity } from "../names.js";
import { signed } from "../numbers.js";
import { state } from "../state.js";
import { filled, place } from "./place.js";

const CONFIDENCE_RANGES = [
  ["", "Any"],
  ["0.8,1", "80% or more"],
  ["0.5,0.8", "50 to 80%"],
  ["0,0.5", "50% or less"],
];
const AGREEMENT_RANGES = [
  ["", "Any"],
  ["0.75,1", "75% or more"],
  ["0.5,1", "Half or more"],
  ["0,0.5", "Half or less"],
  ["0,0.25", "25% or less"],
];
export const FINER_FILTERS = [
  "wrong",
  "right",
  "confidence",
  "agreement",
  "speaker",
  "category",
  "disagree",
  "unanswered",
  "annotated",
];

const rightOf = (filter) => filter.right?.split("\n") ?? [];
const together = (names) => new Intl.ListFormat("en-GB").format(names.map((name) => classifierName(name)));

// The others that say labels. A combination only repeats what its parts say.
export const rivals = (classifier) =>
  state.run.classifiers[classifier].combines
    ? []
    : state.run.labelling.filter((name) => name !== classifier && !state.run.classifiers[name].combines);
export const onlyWrong = (classifier) => ({ classifier, wrong: classifier, right: rivals(classifier).join("\n") });

// A link holds every filter as text.
export function selectionOf(filter) {
  const lists = ["confidence", "agreement", "region", "box"].filter((name) => filter[name]);
  return {
    ...filled(filter),
    ...Object.fromEntries(lists.map((name) => [name, filter[name].split(",")])),
    right: rightOf(filter),
  };
}

export function selectionTitle(filter) {
  const {
    classifier,
    true: truth,
    predicted,
    wrong,
    right,
    change,
    region,
    unanswered,
    scale,
    box,
    speaker,
    file,
  } = filter;
  if (scale) return `${box ? "Boxed errors" : "Errors"} of ${classifierName(classifier)} in ${scale}`;
  if (truth && truth === predicted) return [emotionName(truth), ` recognised by ${classifierName(classifier)}`];
  if (truth && predicted)
    return [emotionName(truth), " taken for ", emotionName(predicted), ` by ${classifierName(classifier)}`];
  if (change) return `What ${classifierName(classifier)} ${change === "fixed" ? "fixed" : "broke"}`;
  if (unanswered) return `No prediction from ${classifierName(classifier)}`;
  if (region) return "Selected on the map";
  const titles = {
    any: "Mistakes of any classifier",
    all: "Mistakes of every classifier",
    none: "Clips that all got right",
  };
  const mistakes = wrong && (titles[wrong] ?? `Mistakes of ${classifierName(wrong)}`);
  if (right) return `${mistakes || "Clips"} that ${together(rightOf(filter))} got right`;
  const heard = predicted && [" heard as ", emotionName(predicted)];
  return mistakes || [file ?? speaker ?? (heard ? "Clips" : "All clips"), heard];
}

function whoWasWrong(classifiers, refine) {
  const { wrong = "", right = "" } = place.filter;
  const alone = classifiers.filter((name) => rivals(name).length > 0);
  const only = (name) => `only\n${name}`;
  const choices = [
    ["", "Right or wrong"],
    ...classifiers.map((name) => [name, classifierName(name)]),
    ...alone.map((name) => [only(name), `Only ${classifierName(name)}`]),
    ["any", "Any classifier"],
    ["all", "Every classifier"],
    ["none", "None"],
  ];
  const chosen = alone.includes(wrong) && right === onlyWrong(wrong).right ? only(wrong) : wrong;
  return dropdown("Who was wrong", choices, chosen, (value) => {
    const lone = alone.find((name) => only(name) === value);
    refine(lone ? onlyWrong(lone) : { wrong: value, right: "" });
  });
}

export function finerFilters(run, refine) {
  const { filter } = place;
  const classifiers = run.labelling;
  // A link may hold a value that the menu does not offer.
  const menu = (title, name, choices, chosen = filter[name] ?? "") =>
    dropdown(
      title,
      choices.some(([value]) => value === chosen) ? choices : [...choices, [chosen, chosen]],
      chosen,
      (value) => refine({ [name]: value }),
    );
  const tick = (text, name) => checkbox(text, Boolean(filter[name]), (value) => refine({ [name]: value }));
  const show = (classifier) =>
    refine({ classifier, ...(!(filter.scale in run.ccc[classifier]) && { scale: "", box: "" }) });
  const isRight = (name) =>
    checkbox(`${classifierName(name)} is right`, rightOf(filter).includes(name), (on) =>
      refine({ right: switched(rightOf(filter), name, on).join("\n") }),
    );
  const categories = Object.entries(run.categories).flatMap(([cue, names]) =>
    names.map((name) => [`${cue}:${name}`, `${cueOf(cue).title}: ${name}`]),
  );
  return [
    el(
      "div",
      { class: "fields" },
      dropdown(
        "Classifier shown",
        run.answering.map((name) => [name, classifierName(name)]),
        filter.classifier,
        show,
      ),
      classifiers.length > 0 && whoWasWrong(classifiers, refine),
      menu("Heard as", "predicted", [["", "Any"], ...plainChoices(run.info.outputs[filter.classifier])]),
      menu("Confidence", "confidence", CONFIDENCE_RANGES),
      run.listeners && menu("Raters who chose the label", "agreement", AGREEMENT_RANGES),
      run.speakers.length > 0 && menu("Speaker", "speaker", [["", "Any"], ...plainChoices(run.speakers)]),
      categories.length > 0 &&
        dropdown("Cue category", [["", "Any"], ...categories], `${filter.cue}:${filter.category}`, (value) => {
          const [cue, category] = value.split(":");
          refine({ cue, category });
        }),
    ),
    el(
      "div",
      { class: "row" },
      classifiers.length > 1 && classifiers.map(isRight),
      run.answering.length > 1 && tick("The classifiers disagree", "disagree"),
      (filter.unanswered || run.unanswered[filter.classifier] > 0) && tick("No prediction", "unanswered"),
      tick("Annotated", "annotated"),
    ),
  ];
}

const FULL_EFFECT = 1.5; // standard deviations at the end of a bar

export function cueDifferences(rows) {
  const measured = rows.filter((row) => row.effect !== null);
  return (
    measured.length > 0 && [
      el("h3", { class: "eyebrow" }, "Their cues, against correctly classified clips of the same labels"),
      el(
        "div",
        { class: "differences" },
        measured.map(({ name, selected, correct, effect }) => {
          const reach = 50 * Math.min(Math.abs(effect) / FULL_EFFECT, 1);
          return el(
            "div",
            { "data-difference": name, style: { "--cue": cueColour(name) } },
            el("p", { class: "row spread" }, el("span", {}, cueOf(name).title), el("b", {}, `${signed(effect, 1)} SD`)),
            el(
              "div",
              { class: "effect" },
              el("i", { style: { left: `${effect < 0 ? 50 - reach : 50}%`, width: `${reach}%` } }),
            ),
            el(
              "p",
              { class: "note" },
              `mean ${selected.toFixed(cueOf(name).digits)} against ${quantity(name, correct)}`,
            ),
          );
        }),
      ),
    ]
  );
}
