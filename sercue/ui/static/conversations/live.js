// The Live tab: the microphone's samples go up as they come, and contours and predictions come back.

import { serverCalls } from "../calls.js";
import { contourLane, LANE } from "../contours.js";
import { action } from "../controls.js";
import { el, onWidth, redraw, svg } from "../elements.js";
import { NO_MICROPHONE, openMicrophone } from "../microphone.js";
import { clamp, counted } from "../numbers.js";
import { state } from "../state.js";
import { classifierColumns, predictionHeadline } from "../predictions.js";
import { conversationBoard, hearingMenus } from "./board.js";

const SHOWN_SECONDS = 10;
const SEND_SECONDS = 0.12;
const LATE_SECONDS = 2; // a longer piece was held up by the connection
const MOST_UNSENT_SECONDS = 60;
const TAP = `registerProcessor("tap", class extends AudioWorkletProcessor {
  process([[samples]]) {
    if (samples) this.port.postMessage(samples);
    return true;
  }
})`;

function toBase64(blocks) {
  const bytes = (block) => new Uint8Array(Int16Array.from(block, (sample) => clamp(sample, -1, 1) * 32767).buffer);
  return btoa(blocks.map((block) => String.fromCharCode(...bytes(block))).join(""));
}

export default function mount(widget) {
  const { element, props } = widget;
  const lanes = Object.keys(state.vocabulary.contours);
  const calls = serverCalls(widget);
  let listening = null; // what stops the microphone, while it is open
  let session = null; // which Start goes on with, until it is cleared
  let run = null; // under which the session is stored
  let trace = null;

  const menus = hearingMenus(props);
  const toggle = el("button", {
    class: "button primary large",
    onclick: () => (listening ? listening() : toggle.ariaDisabled || listen()),
  });
  const clear = action("Clear", forget, { title: "Delete the transcript and its sound" });
  const hint = el("p", { class: "note", role: "status" });
  const scroll = el("div", {
    class: "contours",
    role: "img",
    "aria-label": "Pitch, volume and rate of the last ten seconds",
  });
  const latest = el("section", { class: "card stack predictions", "aria-live": "polite" });
  const stage = el("div", { class: "clip-view", hidden: true }, el("section", { class: "card voice" }, scroll), latest);
  const board = conversationBoard(widget, calls, {
    key: "live",
    onChange: (state, segments) => showLatest(segments.at(-1)),
  });

  function showState(skipped = 0) {
    toggle.textContent = listening ? "Stop" : "Start listening";
    toggle.classList.toggle("listening", Boolean(listening));
    clear.hidden = !session || Boolean(listening);
    menus.lock(Boolean(session));
    const idle = session
      ? "The microphone is closed. Start again to add to this transcript."
      : "Speak freely. Each utterance gets its predictions as soon as you pause.";
    const doing = listening ? "Listening. Pause briefly for each prediction." : idle;
    const text = skipped ? `${doing} ${counted(skipped, "utterance")} skipped to keep up.` : doing;
    if (hint.textContent !== text) hint.textContent = text;
  }

  function show(opened) {
    ({ session, id: run } = opened);
    board.begin({ ...opened, name: "So far", seconds: Math.max(opened.seconds, 30) });
  }

  async function forget() {
    if (!(await calls.command("delete_conversation", { run }))) return;
    session = trace = null;
    stage.hidden = true;
    calls.withdrawAll();
    board.begin(null);
    showState();
    toggle.focus();
  }

  function showLatest(segment) {
    if (latest.firstChild && latest.segment === segment) return;
    latest.segment = segment;
    redraw(
      latest,
      segment
        ? [
            el("p", { class: "transcript" }, `“${segment.text}”`),
            predictionHeadline(segment),
            classifierColumns(segment.predictions, segment),
          ]
        : el("p", { class: "waiting" }, "The predictions appear here."),
    );
  }

  // New points replace the ones that they overlap, since more sound gives a better measurement.
  function extendTrace({ seconds, contours, bands, level_shift }) {
    const newest = contours?.times[0] ?? Infinity;
    const kept = (time) => time > seconds - SHOWN_SECONDS - 1 && time < newest;
    const fresh = (contours?.times ?? []).map((time, i) => ({
      time,
      ...Object.fromEntries(lanes.map((cue) => [cue, contours[cue][i]])),
    }));
    const old = trace.points.filter(({ time }) => kept(time));
    const gap =
      newest - old.at(-1)?.time > 0.05 && contours
        ? [{ time: newest - 0.01, pitch: null, volume: null, rate: null }]
        : [];
    trace.points = [...old, ...gap, ...fresh];
    trace.syllables = [...trace.syllables.filter(kept), ...(contours?.syllables ?? [])];
    if (bands) Object.assign(trace, { bands, shift: level_shift });
    trace.seconds = seconds;
  }

  function drawTrace() {
    if (!trace?.bands) return scroll.replaceChildren(el("p", { class: "waiting" }, "Say something."));
    const column = (name, shift = 0) =>
      trace.points.map((point) => (point[name] === null ? null : point[name] + shift));
    const contours = {
      times: column("time"),
      pitch: column("pitch"),
      volume: column("volume", trace.shift),
      rate: column("rate"),
      syllables: trace.syllables,
    };
    const width = scroll.clientWidth - 70;
    const x = (time) => (1 + (time - Math.max(trace.seconds, SHOWN_SECONDS)) / SHOWN_SECONDS) * width;
    const top = (lane) => lane * (LANE.title + LANE.height + LANE.gap);
    if (width > 0)
      scroll.replaceChildren(
        svg(
          "svg",
          { width: "100%", height: top(lanes.length) },
          lanes.map((cue, lane) =>
            contourLane({ ...trace.bands, contours }, cue, { top: top(lane), width, x, peers: [] }),
          ),
        ),
      );
  }

  async function tapMicrophone(context) {
    await context.audioWorklet.addModule(URL.createObjectURL(new Blob([TAP], { type: "text/javascript" })));
    const tap = new AudioWorkletNode(context, "tap", {
      numberOfOutputs: 0,
      channelCount: 1,
      channelCountMode: "explicit",
    });
    const microphone = await openMicrophone(element, () => listening?.());
    context.createMediaStreamSource(microphone.stream).connect(tap);
    return { close: microphone.close, port: tap.port };
  }

  async function listen() {
    const context = new AudioContext();
    toggle.disabled = clear.disabled = true;
    calls.withdrawAll();
    const settings = menus.values();
    const opened = await calls.command("start_live", { rate: context.sampleRate, session, ...settings });
    const microphone =
      opened && (await tapMicrophone(context).catch(() => calls.complain("microphone", NO_MICROPHONE)));
    toggle.disabled = clear.disabled = false;
    toggle.focus();
    if (!microphone) return context.close();

    const unsent = [];
    const unsentSeconds = () => (unsent.length * (unsent[0]?.length ?? 0)) / context.sampleRate;
    const wanted = () => session === opened.session;
    let piece = opened.piece;
    let sending = null;

    // One request at a time, with all that has gathered, so a slow or broken link costs no sound.
    async function send(last) {
      const late = unsentSeconds() > LATE_SECONDS;
      const sound = toBase64(unsent.splice(0));
      const answer = await calls.insist("hear", { session: opened.session, piece: piece++, sound, last, late }, wanted);
      if (!answer) return release();
      if (answer.waiting || last) board.resume();
      if (Math.floor(answer.seconds) > trace.seconds)
        board.chart.draw({ seconds: Math.max(answer.seconds, 30), growing: true });
      extendTrace(answer);
      drawTrace();
      showState(answer.skipped);
    }
    function release() {
      if (!microphone.port.onmessage) return;
      microphone.port.onmessage = listening = null;
      microphone.close();
      context.close();
      showState();
    }
    microphone.port.onmessage = ({ data }) => {
      unsent.push(data);
      if (unsentSeconds() > MOST_UNSENT_SECONDS) listening();
      else if (!sending && unsentSeconds() >= SEND_SECONDS) sending = send(false).finally(() => (sending = null));
    };
    listening = async () => {
      release();
      toggle.ariaDisabled = true; // until the last of the sound has arrived
      await sending;
      if (wanted()) await send(true);
      toggle.ariaDisabled = null;
    };

    show(opened);
    trace ??= { points: [], syllables: [], seconds: 0 };
    stage.hidden = false;
    showState();
    drawTrace();
  }

  element.append(
    el(
      "div",
      { class: "stack" },
      el("div", { class: "card row controls" }, toggle, clear, hint, menus.nodes),
      calls.notice,
      stage,
      board.node,
    ),
  );
  onWidth(scroll, drawTrace);
  showState();
  toggle.disabled = true;
  board.restore().then((opened) => {
    if (opened) menus.show(opened.settings);
    if (opened) show(opened);
    toggle.disabled = false;
    showState();
  });
}
