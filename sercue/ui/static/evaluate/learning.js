// The two ways to train on the chosen corpus: once, or in every fold. Each first says how long it takes.

import { action, checkbox, dropdown, field, switched } from "../controls.js";
import { el } from "../elements.js";
import { counted, roughly, whole } from "../numbers.js";
import { state } from "../state.js";
import { lookUp, overtake, withdraw } from "./tab.js";

const FOLDS = [
  ["", "The corpus's usual"],
  ["session", "One for each session"],
  ["speaker", "One for each speaker"],
  ...[2, 3, 5, 10].map((count) => [String(count), `${count} that keep speakers apart`]),
];
const WAYS = { training: "Train on this corpus", folds: "Cross-validate" };

// `choice` is the form's, and `onchange` draws the form again.
export function learningForms({ choice, choose, start, onchange }) {
  const wanted = { way: null, adapter: false, folds: "", learners: null };
  const modelName = el("input", { type: "text", oninput: () => withdraw("start") });
  let [preview, estimate] = [null, null];

  const trainable = () =>
    Object.entries(state.offer.classifiers).filter(([, about]) => about.trainable && !about.combines);
  const able = () => trainable().filter(([, about]) => preview.has_audio || !about.needs_audio);
  const titles = (quick) =>
    trainable()
      .filter(([, about]) => about.in_model && about.quick === quick)
      .map(([, about]) => about.title)
      .join(" and ");
  const learners = () =>
    able()
      .filter(([name, about]) => wanted.learners?.includes(name) ?? (about.quick || !preview.has_audio))
      .map(([name]) => name);
  const question = () =>
    wanted.way === "folds"
      ? { choice, folds: wanted.folds, learners: learners() }
      : { choice, adapter: wanted.adapter };

  async function change(changes) {
    Object.assign(wanted, changes);
    estimate = null;
    overtake("estimate");
    onchange();
    if (!preview || !wanted.way || (wanted.way === "training" && !preview.training_clips)) return;
    const asked = JSON.stringify(question());
    const found = await lookUp(`estimate_${wanted.way}`, question(), "estimate");
    if (!preview || asked !== JSON.stringify(question())) return;
    estimate = found ?? estimate ?? { refused: true };
    onchange();
  }

  function launch(text, values = () => ({})) {
    const time = estimate
      ? !estimate.refused && `About ${roughly(estimate.seconds)} on this machine.`
      : "Estimating the time…";
    return el(
      "div",
      { class: "row" },
      action(text, () => start(`start_${wanted.way}`, { ...question(), ...values() }), {
        class: "button primary",
        disabled: estimate?.seconds == null,
      }),
      el("span", { class: "note", role: "status" }, time),
    );
  }

  function training() {
    if (!preview.training_clips) {
      const split = preview.splits.find((name) => !["all", "train", preview.split].includes(name));
      return el(
        "p",
        {},
        `The split “${preview.split}” leaves no clips to train on. `,
        split && action(`Use “${split}”`, () => choose({ split }), { class: "link" }),
      );
    }
    modelName.placeholder = preview.model_name;
    return [
      el(
        "p",
        {},
        `Trains ${titles(true)} on ${counted(preview.training_clips, "clip")}, then evaluates the new model on the ${whole(preview.scored_clips)} held out.`,
      ),
      el(
        "div",
        { class: "row" },
        field("Name of the new model", modelName),
        checkbox(`Train ${titles(false)} too`, wanted.adapter, (adapter) => change({ adapter })),
      ),
      launch("Start training", () => ({ name: modelName.value || preview.model_name })),
    ];
  }

  function folds() {
    const tick = ([name, { title }]) =>
      checkbox(`Train ${title}`, learners().includes(name), (on) =>
        change({ learners: switched(learners(), name, on) }),
      );
    return [
      el("p", {}, "Trains afresh for every fold, and pools the predictions into one run of the whole corpus."),
      el(
        "div",
        { class: "row" },
        dropdown("Folds", FOLDS, wanted.folds, (kind) => change({ folds: kind })),
        able().map(tick),
      ),
      estimate?.folds &&
        el(
          "p",
          { class: "note" },
          `${counted(estimate.folds.length, "fold")} of ${counted(estimate.clips, "clip")} in all: ${estimate.folds.join(", ")}. `,
          estimate.leaks_speakers && el("span", { class: "badge caution" }, "These folds leak speakers"),
        ),
      launch("Start cross-validation"),
    ];
  }

  return {
    buttons: () =>
      Object.entries(WAYS).map(([way, text]) =>
        action(text, () => change({ way: way === wanted.way ? null : way }), {
          class: "button disclosure",
          "aria-expanded": way === wanted.way,
        }),
      ),
    form: () => preview && wanted.way && el("div", { class: "stack training" }, { training, folds }[wanted.way]()),
    // `classifier` is one that the visitor has asked to train, if any.
    prepare: (classifier) =>
      Object.assign(wanted, {
        way: classifier ? "training" : null,
        adapter: state.offer.classifiers[classifier]?.quick === false,
      }),
    follow(found) {
      preview = found;
      return change(found && !found.has_audio ? { adapter: true } : {});
    },
  };
}
