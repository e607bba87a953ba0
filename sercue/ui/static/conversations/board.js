// A conversation's results: the timeline, the utterances, and the one that is open.

import { pause, saveFile } from "../calls.js";
import { clipView } from "../clip.js";
import { action, dropdown, field, plainChoices } from "../controls.js";
import { el } from "../elements.js";
import { counted, percent } from "../numbers.js";
import { browserStorage } from "../state.js";
import { timeline } from "./timeline.js";
import { utteranceList } from "./utterances.js";

const EXPORTS = { CSV: ".csv", WebVTT: ".vtt", TextGrid: ".TextGrid" };

export const spanOf = ({ start, end }) => [start, end];
export const keyOf = (span) => span.join("-");

function doingText({ file, left, voices, share }) {
  const stage = voices ? `telling voices apart, ${percent(share)}` : percent(share);
  return file ? `${counted(left, "recording")} to go. ${file}: ${stage}` : stage;
}

// `onChange` is told of the work's progress, and `onChoose` of each utterance that is chosen.
// The open session is remembered under `key`, since Gradio reloads the page after some lost connections.
export function conversationBoard({ server }, calls, { key, pausable = false, onChange, onChoose = () => {} }) {
  const { tell, command, insist, lookUp, overtake } = calls;
  const remembered = browserStorage(`sercue-${key}`, "sessionStorage");
  const shown = { session: null, segments: [], chosen: null, canUndo: false, failure: "" };
  let working = null; // the loop that is fetching results
  let askAgain = false;
  let paused = false;
  let awaitingNews = [];
  let inForm = {}; // the segment whose speaker and words the form was given

  const title = el("h2");
  const status = el("p", { class: "note progress", role: "status" });
  const pauseButton = action("Pause", () => (paused ? resume() : (paused = true)), { hidden: true });
  const exportButtons = el(
    "div",
    { class: "row", role: "group", "aria-label": "Export" },
    action("Explore", explore, { title: "Open it in the explorer, to annotate or rate it" }),
    Object.entries(EXPORTS).map(([name, suffix]) =>
      action(name, () => download(suffix), { title: `Export as ${name}` }),
    ),
  );
  const tools = el("div", { class: "stack tools" }); // for the tab's own controls
  const chart = timeline(open);
  const list = utteranceList(open);
  const clip = el("div", { class: "opened" });
  const drawClip = clipView(clip);
  const form = {
    speaker: el("input", { type: "text", maxlength: 40 }),
    text: el("input", { type: "text", maxlength: 4000 }),
  };
  const editor = el(
    "form",
    { class: "card editor", hidden: true, onsubmit: saveCorrection },
    field("Speaker", form.speaker),
    field("Transcript", form.text),
    el("button", { class: "button primary" }, "Correct"),
  );
  const heading = el(
    "div",
    { class: "row spread" },
    el("div", { class: "row" }, title, status, pauseButton),
    exportButtons,
  );
  const node = el(
    "div",
    { class: "stack", hidden: true },
    el("section", { class: "card stack" }, heading, tools, chart.node, list.node),
    editor,
    clip,
  );

  const chosenSegment = () => shown.segments.find((segment) => segment.key === shown.chosen);

  // What is being typed stays, though its utterance may be judged again meanwhile.
  async function showChosen() {
    const segment = chosenSegment();
    editor.hidden = !segment;
    if (segment && segment.version === inForm.version) return;
    for (const [name, input] of Object.entries(form)) {
      if (segment?.key !== inForm.key || input.value === inForm[name]) input.value = segment?.[name] ?? "";
    }
    inForm = segment ?? {};
    overtake("open_segment");
    if (!segment) return drawClip(null);
    const value = await lookUp("open_segment", { session: shown.session, span: spanOf(segment) });
    if (value) drawClip({ ...value, pending: segment.pending });
  }

  function choose(segment) {
    shown.chosen = segment?.key ?? null;
    list.choose(segment);
    chart.draw({ chosen: shown.chosen });
    return showChosen();
  }

  async function open(segment) {
    chart.reveal(segment.start);
    const loading = choose(segment);
    onChoose(segment);
    await loading;
    editor.scrollIntoView({ block: "nearest" });
  }

  function receive({ order, segments }) {
    const known = new Map([...shown.segments, ...segments].map((segment) => [segment.version, segment]));
    shown.segments = order.map((version, index) =>
      Object.assign(known.get(version), { index, key: keyOf(spanOf(known.get(version))) }),
    );
    list.draw(shown.segments, shown.chosen);
    chart.draw({ segments: shown.segments });
    showChosen();
  }

  async function saveCorrection(event) {
    event.preventDefault();
    const values = { span: spanOf(chosenSegment()), speaker: form.speaker.value, text: form.text.value };
    if (!(await command("correct", { session: shown.session, ...values }))) return;
    inForm = { ...inForm, ...values };
    resume();
  }

  async function download(suffix) {
    const file = await command("export", { session: shown.session, suffix });
    if (!file) return;
    saveFile(file);
    if (file.partial) tell(`${file.name} is partial: the conversation has not reached its end.`);
  }

  async function explore() {
    const saved = await command("save_conversation", { session: shown.session });
    if (!saved) return;
    location.hash = new URLSearchParams({ run: saved.run });
    document.querySelector('#tabs [data-tab-id="evaluate"]').click();
  }

  function report(state, { loading, doing } = {}) {
    const count = counted(shown.segments.length, "utterance");
    const progress = doing && pausable ? `${count} · ${doingText(doing)}` : `${count} so far…`;
    status.textContent =
      loading ?? { working: progress, paused: `Paused after ${count}`, done: shown.failure || count }[state];
    node.dataset.state = state;
    pauseButton.textContent = state === "paused" ? "Continue" : "Pause";
    pauseButton.hidden = state === "done" || !pausable;
    exportButtons.hidden = !shown.segments.length;
    onChange(state, shown.segments);
  }

  // Fetches results until there are none. A call made meanwhile earns one more look.
  async function resume() {
    [askAgain, paused] = [true, false];
    if (working || !shown.session) return;
    const { session } = shown;
    const own = (working = Symbol());
    const wanted = () => working === own;
    report("working");
    while (askAgain && !paused) {
      askAgain = false;
      const [known, awaiting] = [shown.segments.map(({ version }) => version), awaitingNews.splice(0)];
      const answer = await insist("advance", { session, known }, wanted);
      if (wanted() && answer?.order) receive(answer);
      for (const wake of awaiting) wake();
      if (!wanted()) return;
      paused ||= !answer;
      askAgain ||= !answer?.done;
      Object.assign(shown, { canUndo: answer?.can_undo ?? shown.canUndo, failure: answer?.failure });
      report("working", answer ?? {});
      if (answer?.loading) await pause(500);
      if (!wanted()) return;
    }
    working = null;
    if (paused) server.save_conversation({ session });
    for (const wake of awaitingNews.splice(0)) wake();
    report(paused ? "paused" : "done");
  }

  // Settles once a change that the server has made is on the screen.
  function refresh() {
    const news = new Promise((wake) => awaitingNews.push(wake));
    resume();
    return shown.session && news;
  }

  // Shows what the server has opened, or nothing for null.
  function begin(opened) {
    const session = opened?.session ?? null;
    remembered.write(session);
    node.hidden = !opened;
    if (session !== shown.session) {
      Object.assign(shown, { session, chosen: null, canUndo: false });
      working = null;
      chart.draw({ chosen: null, waves: null, zoom: null, cursor: null, seconds: opened?.seconds ?? 1 });
      receive({ order: [], segments: [] });
    }
    if (!opened) return;
    title.textContent = opened.name;
    resume();
  }

  // The server's description of the session from before a reload, unless another has opened since.
  async function restore() {
    const session = remembered.read();
    const found = session && (await server.reopen({ session }));
    return found?.session && !shown.session ? found : null;
  }

  return { node, tools, chart, shown, chosenSegment, choose, begin, restore, resume, refresh };
}

// The model is shown only when there is a choice.
export function hearingMenus(props, onchange) {
  const model = dropdown("Model", plainChoices(props.models), props.models[0], onchange);
  const language = dropdown("Language", props.languages, props.languages[0][0], onchange);
  model.hidden = props.models.length < 2;
  const menus = { model: model.querySelector("select"), language: language.querySelector("select") };
  return {
    nodes: [language, model],
    values: () => ({ model: menus.model.value, language: menus.language.value }),
    show(values) {
      // A conversation may have been made with a model that the page does not list.
      if (![...menus.model.options].some(({ value }) => value === values.model))
        menus.model.add(new Option(values.model));
      for (const [name, menu] of Object.entries(menus)) menu.value = values[name];
    },
    lock: (locked) => Object.values(menus).forEach((menu) => (menu.disabled = locked)),
  };
}
