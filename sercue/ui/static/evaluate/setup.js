// The form for a new run, with training and downloads where the visitor may start them.

import { checkpointBox } from "../checkpoints.js";
import { action, checkbox, dropdown, field, plainChoices, switched, toggleButton } from "../controls.js";
import { el, redraw } from "../elements.js";
import { classifierName } from "../names.js";
import { counted, whole } from "../numbers.js";
import { state } from "../state.js";
import { learningForms } from "./learning.js";
import { command, lookUp, overtake, sendFile, tab } from "./tab.js";

const [SUBSET, TYPED] = ["subset", "typed"];

// As `--labels` reads a name.
const quoted = (label) => (/[,="]/.test(label) ? `"${label.replaceAll('"', '""')}"` : label);

export function setupPanel({ start, onchange }) {
  const choice = { corpus: "", labels: "", split: "", protocol: "", model: "", transcribe: false, tables: [] };
  const learning = learningForms({ choice, choose, start: begin, onchange: draw });
  const corpusPath = el("input", {
    type: "text",
    placeholder: "The path of a folder or a table",
    spellcheck: "false",
    onchange: () => chooseCorpus(corpusPath.value.trim()),
  });
  const typedLabels = el("input", {
    type: "text",
    placeholder: "high=first+second,low=third+fourth",
    spellcheck: "false",
    onchange: () => choose({ labels: typedLabels.value.trim() }),
  });
  const tablePicker = el("input", {
    type: "file",
    class: "tables",
    accept: ".csv,.tsv,.xlsx,.jsonl,.parquet",
    multiple: true,
    hidden: true,
    onchange: addTables,
  });
  const checkpoints = !tab.props.public && checkpointBox({ command, lookUp }, () => onchange().then(draw));
  const form = el("div", { class: "stack" });
  const node = el(
    "section",
    { class: "card stack setup", tabindex: -1, "aria-label": "New run", hidden: true },
    el("h2", {}, "New run"),
    !tab.props.public && field("Corpus: a path, or one of those listed", corpusPath),
    form,
    tablePicker,
  );
  let [preview, asking] = [null, null];
  let [ownLabels, subset, typing] = [[], null, false];
  let unticked = []; // so that a classifier that is added later takes part

  const ticked = () => state.offer.order.filter((name) => !unticked.includes(name));

  function begin(name, values) {
    start(name, { ...values, choice: { ...choice, classifiers: ticked() } });
  }

  function chooseCorpus(corpus, settings = {}) {
    [corpusPath.value, subset, typing] = [corpus, null, false];
    return choose({ corpus, labels: "", split: "", protocol: "", ...settings });
  }

  async function choose(changes) {
    Object.assign(choice, changes);
    preview = preview && { ...preview, waiting: true };
    draw();
    overtake("preview", "estimate", "start");
    const turn = (asking = choice.corpus ? lookUp("preview", { choice }) : null);
    const found = await turn;
    if (turn !== asking) return;
    preview = found;
    if (preview && !preview.has_audio) choice.transcribe = false;
    if (preview && (!choice.labels || "corpus" in changes)) ownLabels = preview.labels;
    await learning.follow(preview);
  }

  function chooseLabels(value) {
    [subset, typing] = [value === SUBSET ? ownLabels : null, value === TYPED];
    choose({ labels: typing ? typedLabels.value.trim() : subset ? "" : value });
  }

  function keepLabel(label, on) {
    subset = switched(subset, label, on);
    choose({ labels: subset.map(quoted).join() });
  }

  function chooseClassifier(name, on) {
    unticked = switched(unticked, name, !on);
    draw();
  }

  const without = (name) => choice.tables.filter((table) => table.name !== name);

  async function addTables() {
    const files = [...tablePicker.files];
    tablePicker.value = "";
    for (const file of files) {
      const upload = await sendFile(file, "table");
      if (upload) choose({ tables: [...without(file.name), upload] });
    }
  }

  function tableReport({ name, path }) {
    const { summary, refusal, unmatched = [], unmatched_count } = preview.tables[path] ?? { summary: "Reading…" };
    const more = unmatched_count > unmatched.length ? `, and ${whole(unmatched_count - unmatched.length)} more` : "";
    return el(
      "div",
      { class: `table-report ${refusal ? "problem" : ""}`, role: "status" },
      el(
        "p",
        { class: "row spread" },
        el("b", {}, name),
        action("Remove", () => choose({ tables: without(name) }), { class: "link", "aria-label": `Remove ${name}` }),
      ),
      el("p", {}, refusal ?? summary),
      unmatched.length > 0 &&
        el(
          "details",
          {},
          el("summary", {}, `${counted(unmatched_count, "row")} without a clip`),
          el("p", { class: "note" }, unmatched.join(", "), more),
        ),
    );
  }

  function summary() {
    const excluded = Object.entries(preview.excluded).map(([reason, count]) => `${whole(count)} ${reason}`);
    const deaf = Object.values(state.offer.classifiers)
      .filter((about) => about.needs_audio)
      .map((about) => about.title);
    return el(
      "p",
      { class: "note" },
      `${preview.name} has ${counted(preview.clips, "clip")}`,
      preview.speakers > 0 && ` of ${counted(preview.speakers, "speaker")}`,
      preview.labels.length ? `, labelled ${preview.labels.join(", ")}. ` : ", without labels. ",
      preview.scales.length > 0 && `They are rated for ${preview.scales.join(", ")}. `,
      preview.remarks.map((remark) => `${remark} `),
      excluded.length > 0 && `Excluded: ${excluded.join("; ")}. `,
      !preview.has_audio && `It has cues in place of audio, so these are unavailable: ${deaf.join(", ")}. `,
      preview.leaks_speakers && el("span", { class: "badge caution" }, "This split leaks speakers"),
    );
  }

  function settings() {
    const { label_sets, protocols, models } = state.offer;
    const menu = (title, name, choices, chosen = choice[name]) =>
      dropdown(title, plainChoices(choices), chosen, (value) => choose({ [name]: value }));
    const sets = [...new Set([...label_sets, ...(choice.labels && !subset && !typing ? [choice.labels] : [])])];
    const labelChoices = [
      ["", "The corpus's own"],
      ...plainChoices(sets),
      [SUBSET, "Choose some…"],
      [TYPED, "Merge some…"],
    ];
    const keep = (label) => checkbox(label, subset.includes(label), (on) => keepLabel(label, on));
    return [
      el(
        "div",
        { class: "fields" },
        menu("Split", "split", preview?.splits ?? [choice.split], choice.split || preview?.split),
        dropdown("Labels", labelChoices, typing ? TYPED : subset ? SUBSET : choice.labels, chooseLabels),
        menu("Protocol", "protocol", protocols, choice.protocol || preview?.protocol),
        menu("Model", "model", models),
      ),
      subset && el("div", { class: "row", role: "group", "aria-label": "Labels to keep" }, ownLabels.map(keep)),
      typing && field(`Names and merges, from ${ownLabels.join(", ")}`, typedLabels),
    ];
  }

  function lineup() {
    const tick = (name) =>
      checkbox(classifierName(name, state.offer), !unticked.includes(name), (on) => chooseClassifier(name, on));
    const refused = Object.values(preview.tables).some(({ refusal }) => refusal);
    const ready = !preview.waiting && !refused && ticked().length + choice.tables.length > 0 && subset?.length !== 0;
    return [
      summary(),
      el("div", { class: "row", role: "group", "aria-label": "Classifiers" }, state.offer.order.map(tick)),
      preview.has_audio &&
        checkbox(
          "Use Whisper's words, without the corpus's transcripts and dialogues",
          choice.transcribe,
          (transcribe) => Object.assign(choice, { transcribe }),
        ),
      el(
        "div",
        { class: "own" },
        el(
          "div",
          { class: "stack" },
          el("p", { class: "note" }, "Your own model's labels, probabilities, logits or ratings"),
          el(
            "p",
            {},
            action("Add a table of predictions", () => tablePicker.click()),
          ),
        ),
        checkpoints,
      ),
      choice.tables.map(tableReport),
      el(
        "div",
        { class: "row" },
        action(`Evaluate ${counted(preview.scored_clips, "clip")}`, () => begin("start_evaluation"), {
          class: "button primary",
          disabled: !ready,
        }),
        !tab.props.public && learning.buttons(),
      ),
      learning.form(),
    ];
  }

  function draw() {
    const { corpora, downloads } = state.offer;
    const download = ({ title, ...wanted }) => action(title, () => start("start_download", wanted), { class: "link" });
    redraw(
      form,
      el(
        "div",
        { class: "row", role: "group", "aria-label": "Listed corpora" },
        corpora.map((name) => toggleButton(name, name === choice.corpus, () => chooseCorpus(name))),
      ),
      choice.corpus && settings(),
      preview && lineup(),
      downloads.length > 0 &&
        el(
          "div",
          { class: "row downloads" },
          el("span", { class: "note" }, "Download an open corpus:"),
          downloads.map(download),
        ),
    );
  }

  // `wanted` may hold a corpus and settings to start from; `train` names a classifier to train.
  function show({ corpus = choice.corpus || state.offer.corpora[0] || "", train = "", ...wanted } = {}) {
    choice.model ||= state.offer.models[0];
    learning.prepare(train);
    node.hidden = false;
    onchange().then(draw); // the Analyse tab may have added a checkpoint
    return corpus === choice.corpus ? choose(wanted) : chooseCorpus(corpus, wanted);
  }

  return { node, show };
}
