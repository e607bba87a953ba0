// The form for a new run, with training and downloads where the visitor may start them.

import { action, checkbox, dropdown, field, plainChoices, toggleButton } from "../controls.js";
import { el, redraw } from "../elements.js";
import { counted, roughly, whole } from "../numbers.js";
import { state } from "../state.js";
import { lookUp, overtake, tab, withdraw } from "./tab.js";

const SUBSET = "subset";

export function setupPanel({ start }) {
  const choice = { corpus: "", labels: "", split: "", protocol: "", model: "", transcribe: false, classifiers: null };
  const training = { open: false, name: "", adapter: false, seconds: null };
  const corpusPath = el("input", {
    type: "text",
    placeholder: "The path of a folder or a table",
    spellcheck: "false",
    onchange: () => chooseCorpus(corpusPath.value.trim()),
  });
  const modelName = el("input", {
    type: "text",
    oninput() {
      training.name = modelName.value;
      withdraw("start");
    },
  });
  const form = el("div", { class: "stack" });
  const node = el(
    "section",
    { class: "card stack setup", tabindex: -1, "aria-label": "New run", hidden: true },
    el("h2", {}, "New run"),
    !tab.props.public && field("Corpus: a path, or one of those listed", corpusPath),
    form,
  );
  let [preview, asking] = [null, null];
  let [ownLabels, subset] = [[], null];

  const switched = (list, item, on) => (on ? [...list, item] : list.filter((other) => other !== item));

  function chooseCorpus(corpus, settings = {}) {
    [corpusPath.value, subset] = [corpus, null];
    return choose({ corpus, labels: "", split: "", protocol: "", ...settings });
  }

  async function choose(changes) {
    Object.assign(choice, changes);
    preview = preview && { ...preview, waiting: true };
    draw();
    overtake("preview", "estimate_training", "start");
    const turn = (asking = choice.corpus ? lookUp("preview", { choice }) : null);
    const found = await turn;
    if (turn !== asking) return;
    preview = found;
    if (preview && !preview.has_audio) [training.adapter, choice.transcribe] = [true, false];
    if (preview && (!choice.labels || "corpus" in changes)) ownLabels = preview.labels;
    await estimate();
  }

  async function estimate(changes) {
    Object.assign(training, changes, { seconds: null });
    draw();
    if (!training.open || !preview?.training_clips) return;
    const found = await lookUp("estimate_training", { choice, adapter: training.adapter });
    if (!found) return;
    training.seconds = found.seconds;
    draw();
  }

  function chooseLabels(value) {
    subset = value === SUBSET ? ownLabels : null;
    choose({ labels: subset ? "" : value });
  }

  function keepLabel(label, on) {
    subset = switched(subset, label, on);
    choose({ labels: subset.join() });
  }

  function chooseClassifier(name, on) {
    choice.classifiers = switched(choice.classifiers, name, on);
    draw();
  }

  function summary() {
    const excluded = Object.entries(preview.excluded).map(([reason, count]) => `${whole(count)} ${reason}`);
    return el(
      "p",
      { class: "note" },
      `${preview.name} has ${counted(preview.clips, "clip")}`,
      preview.speakers > 0 && ` of ${counted(preview.speakers, "speaker")}`,
      `, labelled ${preview.labels.join(", ")}. `,
      preview.remarks.map((remark) => `${remark} `),
      excluded.length > 0 && `Excluded: ${excluded.join("; ")}. `,
      !preview.has_audio && "It has cues in place of audio, so Whisper-KAN is unavailable. ",
      preview.leaks_speakers && el("span", { class: "badge caution" }, "This split leaks speakers"),
    );
  }

  function trainingForm() {
    if (!preview.training_clips) {
      const split = preview.splits.find((name) => !["all", "train", preview.split].includes(name));
      return el(
        "p",
        { class: "training" },
        `The split “${preview.split}” leaves no clips to train on. `,
        split && action(`Use “${split}”`, () => choose({ split }), { class: "link" }),
      );
    }
    modelName.placeholder = preview.model_name;
    return el(
      "div",
      { class: "stack training" },
      el(
        "p",
        {},
        `Trains the KAN on ${counted(preview.training_clips, "clip")}, then evaluates the new model on the ${whole(preview.scored_clips)} held out.`,
      ),
      el(
        "div",
        { class: "row" },
        field("Name of the new model", modelName),
        checkbox("Train SpeechCueLLM's adapter too", training.adapter, (adapter) => estimate({ adapter })),
      ),
      el(
        "div",
        { class: "row" },
        action(
          "Start training",
          () =>
            start("start_training", { choice, name: training.name || preview.model_name, adapter: training.adapter }),
          { class: "button primary", disabled: training.seconds == null },
        ),
        el(
          "span",
          { class: "note", role: "status" },
          training.seconds == null ? "Estimating the time…" : `About ${roughly(training.seconds)} on this machine.`,
        ),
      ),
    );
  }

  function draw() {
    const { offer } = state;
    const menu = (title, name, choices, chosen = choice[name]) =>
      dropdown(title, choices, chosen, (value) => choose({ [name]: value }));
    const ready = preview && !preview.waiting && choice.classifiers.length > 0 && subset?.length !== 0;
    const labelSets = [...new Set([...offer.label_sets, ...(choice.labels && !subset ? [choice.labels] : [])])];
    redraw(
      form,
      el(
        "div",
        { class: "row", role: "group", "aria-label": "Listed corpora" },
        offer.corpora.map((name) => toggleButton(name, name === choice.corpus, () => chooseCorpus(name))),
      ),
      choice.corpus &&
        el(
          "div",
          { class: "fields" },
          menu("Split", "split", plainChoices(preview?.splits ?? [choice.split]), choice.split || preview?.split),
          dropdown(
            "Labels",
            [["", "The corpus's own"], ...plainChoices(labelSets), [SUBSET, "Choose some…"]],
            subset ? SUBSET : choice.labels,
            chooseLabels,
          ),
          menu("Protocol", "protocol", plainChoices(offer.protocols), choice.protocol || preview?.protocol),
          menu("Model", "model", plainChoices(offer.models)),
        ),
      subset &&
        el(
          "div",
          { class: "row", role: "group", "aria-label": "Labels to keep" },
          ownLabels.map((label) => checkbox(label, subset.includes(label), (on) => keepLabel(label, on))),
        ),
      preview && [
        el(
          "div",
          { class: "row", role: "group", "aria-label": "Classifiers" },
          Object.entries(offer.classifiers).map(([name, { title }]) =>
            checkbox(title, choice.classifiers.includes(name), (on) => chooseClassifier(name, on)),
          ),
        ),
        preview.has_audio &&
          checkbox(
            "Use Whisper's words, without the corpus's transcripts and dialogues",
            choice.transcribe,
            (transcribe) => Object.assign(choice, { transcribe }),
          ),
        summary(),
        el(
          "div",
          { class: "row" },
          action(`Evaluate ${counted(preview.scored_clips, "clip")}`, () => start("start_evaluation", { choice }), {
            class: "button primary",
            disabled: !ready,
          }),
          !tab.props.public &&
            action("Train on this corpus", () => estimate({ open: !training.open }), {
              class: "button disclosure",
              "aria-expanded": training.open,
            }),
        ),
        training.open && trainingForm(),
      ],
      offer.downloads.length > 0 &&
        el(
          "div",
          { class: "row downloads" },
          el("span", { class: "note" }, "Download an open corpus:"),
          offer.downloads.map(({ title, ...download }) =>
            action(title, () => start("start_download", download), { class: "link" }),
          ),
        ),
    );
  }

  // `wanted` may hold a corpus and settings to start from; `train` names a classifier to train.
  function show({ corpus = choice.corpus || state.offer.corpora[0] || "", train = "", ...wanted } = {}) {
    choice.classifiers ??= Object.keys(state.offer.classifiers);
    choice.model ||= state.offer.models[0];
    Object.assign(training, { open: Boolean(train), adapter: train === "speechcue" });
    node.hidden = false;
    return corpus === choice.corpus ? choose(wanted) : chooseCorpus(corpus, wanted);
  }

  return { node, show };
}
