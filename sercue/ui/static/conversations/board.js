// A conversation's results: the timeline, the utterances, and the one that is open.

import { pause, saveFile } from "../calls.js";
import { clipView } from "../clip.js";
import { action, dropdown, field, plainChoices } from "../controls.js";
import { el, redraw } from "../elements.js";
import { classifierName, emotionName } from "../names.js";
import { counted, decimal } from "../numbers.js";
import { browserStorage } from "../state.js";
import { clock, timeline } from "./timeline.js";

const EXPORTS = { CSV: ".csv", WebVTT: ".vtt", TextGrid: ".TextGrid" };

function outcome(segment, name) {
  const prediction = segment.predictions[name];
  const ratings = Object.entries(prediction?.ratings ?? {}).map(([scale, value]) =>
    el("span", { class: "note" }, `${scale} ${decimal(value)}`),
  );
  return el(
    "span",
    { class: "heard-as", title: classifierName(name, segment) },
    prediction
      ? [prediction.label && emotionName(prediction.label), ratings]
      : el("span", { class: "note", title: segment.withheld[name] }, "no verdict"),
  );
}

// `onChange` is told of the work's progress. `options` are the tab's own controls. The open
// session is remembered under `key`, since Gradio reloads the page after some lost connections.
export function conversationBoard({ server }, calls, { key, options = null, onChange = () => {} }) {
  const { tell, command, insist, lookUp, overtake } = calls;
  const remembered = browserStorage(`sercue-${key}`, "sessionStorage");
  let session = null;
  let seen = 0; // how many of the server's changes have arrived
  let segments = [];
  let chosen = null;
  let working = null; // the session whose results are being fetched
  let askAgain = false;
  let paused = false;

  const title = el("h2");
  const status = el("p", { class: "note progress", role: "status" });
  const pauseButton = action("Pause", () => (paused ? resume() : (paused = true)), { hidden: true });
  const exportButtons = el(
    "div",
    { class: "row", role: "group", "aria-label": "Export" },
    Object.entries(EXPORTS).map(([name, suffix]) =>
      action(name, () => download(suffix), { title: `Export as ${name}` }),
    ),
  );
  const chart = timeline(choose);
  const list = el("ol", { class: "utterances" });
  const columns = el("div", { class: "columns", "aria-hidden": "true" });
  const clip = el("div", { class: "opened" });
  const drawClip = clipView(clip);
  const speaker = el("input", { type: "text", maxlength: 40 });
  const words = el("input", { type: "text", maxlength: 4000 });
  const editor = el(
    "form",
    { class: "card editor", hidden: true, onsubmit: saveCorrection },
    field("Speaker", speaker),
    field("Transcript", words),
    el("button", { class: "button primary" }, "Correct"),
  );
  const node = el(
    "div",
    { class: "stack", hidden: true },
    el(
      "section",
      { class: "card stack" },
      el("div", { class: "row spread" }, el("div", { class: "row" }, title, status, pauseButton), exportButtons),
      options,
      chart.node,
      el("div", {}, columns, list),
    ),
    editor,
    clip,
  );

  function listItem(segment) {
    return el(
      "li",
      {},
      el(
        "button",
        { onclick: () => choose(segment.index), "aria-current": segment.index === chosen },
        el("span", { class: "note" }, clock(segment.start)),
        el("span", { class: "said" }, segment.speaker && el("b", {}, `${segment.speaker}: `), segment.text),
        el(
          "span",
          { class: "outcomes" },
          segment.compared.map((name) => outcome(segment, name)),
        ),
      ),
    );
  }

  function receive(segment) {
    const atEnd = list.scrollTop + list.clientHeight >= list.scrollHeight - 4;
    const old = list.children[segment.index];
    segments[segment.index] = segment;
    if (old) old.replaceWith(listItem(segment));
    else list.append(listItem(segment));
    if (!old && atEnd && chosen === null) list.scrollTop = list.scrollHeight;
    if (segment.index === chosen) showClip();
  }

  async function showClip() {
    const value = await lookUp("open_segment", { session, index: chosen });
    if (value) drawClip(value);
  }

  async function choose(index) {
    list.children[chosen]?.firstChild.setAttribute("aria-current", false);
    const item = list.children[(chosen = index)];
    item.firstChild.setAttribute("aria-current", true);
    item.scrollIntoView({ block: "nearest" });
    [speaker.value, words.value] = [segments[index].speaker, segments[index].text];
    editor.hidden = false;
    chart.draw({ chosen });
    await showClip();
    editor.scrollIntoView({ block: "nearest" });
  }

  async function saveCorrection(event) {
    event.preventDefault();
    if (await command("correct", { session, index: chosen, speaker: speaker.value, text: words.value })) resume();
  }

  async function download(suffix) {
    const file = await command("export", { session, suffix });
    if (!file) return;
    saveFile(file);
    if (file.partial) tell(`${file.name} is partial: the conversation has not reached its end.`);
  }

  function report(state, loading = null) {
    const count = counted(segments.length, "utterance");
    status.textContent =
      loading ?? { working: `${count} so far…`, paused: `Paused after ${count}`, done: count }[state];
    node.dataset.state = state;
    pauseButton.textContent = state === "paused" ? "Continue" : "Pause";
    pauseButton.hidden = state === "done" || !options;
    exportButtons.hidden = columns.hidden = !segments.length;
    redraw(
      columns,
      el("span"),
      el("span", { class: "note" }, "Choose an utterance to open or correct it."),
      el(
        "span",
        { class: "outcomes" },
        segments[0]?.compared.map((name) => el("span", { class: "note" }, classifierName(name, segments[0]))),
      ),
    );
    onChange(state, segments);
  }

  // Fetches results until there are none. A call made meanwhile earns one more look.
  async function resume() {
    [askAgain, paused] = [true, false];
    if (working === session) return;
    const asked = (working = session);
    report("working");
    while (askAgain && !paused) {
      askAgain = false;
      const answer = await insist("advance", { session: asked, seen }, () => asked === session);
      if (asked !== session) return;
      paused ||= !answer;
      askAgain ||= !answer?.done;
      if (answer?.segments?.length) {
        seen = answer.seen;
        answer.segments.forEach(receive);
        chart.draw({ segments });
      }
      report("working", answer?.loading);
      if (answer?.loading) await pause(500);
      if (asked !== session) return;
    }
    working = null;
    report(paused ? "paused" : "done");
  }

  // Shows a new session, or nothing for null.
  function begin(opened) {
    if (session) server.close({ session });
    [session, seen, segments, chosen, working] = [opened?.session ?? null, 0, [], null, null];
    overtake("open_segment");
    remembered.write(opened);
    node.hidden = !opened;
    editor.hidden = true;
    list.replaceChildren();
    drawClip(null);
    if (!opened) return;
    title.textContent = opened.name;
    chart.draw({ segments, chosen, seconds: opened.seconds });
    resume();
  }

  // Shows the session from before a reload, and returns what `begin` was given then.
  async function restore() {
    const opened = remembered.read();
    const found = opened && (await server.reopen({ session: opened.session }));
    if (!found || session) return null;
    begin(found.refusal ? null : { ...opened, seconds: Math.max(opened.seconds, found.seconds) });
    return session && opened;
  }

  return { node, begin, restore, resume, extend: (seconds) => chart.draw({ seconds, growing: true }) };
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
    show: (values) => Object.entries(menus).forEach(([name, menu]) => (menu.value = values[name])),
    lock: (locked) => Object.values(menus).forEach((menu) => (menu.disabled = locked)),
  };
}
