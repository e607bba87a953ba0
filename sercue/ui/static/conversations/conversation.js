// The Conversation tab. Its value names the file that the recorder above it has uploaded.
// A conversation stays until another has opened in its place.

import { serverCalls } from "../calls.js";
import { checkbox, dropdown } from "../controls.js";
import { el } from "../elements.js";
import { onAnswer, onRequest } from "../requests.js";
import { conversationBoard, hearingMenus } from "./board.js";
import { cutting } from "./cutting.js";
import { library } from "./library.js";
import { speakerList, speakersMenu } from "./speakers.js";
import { decodePeaks } from "./waveform.js";

export default function mount(widget) {
  const { element, props, server } = widget;
  const calls = serverCalls(widget);
  let shown = null; // as the server described it
  let opening = null; // the call whose answer is awaited
  let changing = Promise.resolve(); // settings reach the server in the order in which they were chosen
  let changes = 0; // that are on their way

  const menus = hearingMenus(props, changeSettings);
  const voices = speakersMenu(changeSettings);
  const stereo = checkbox("Two speakers, one on each channel", false, changeSettings);
  const twoSpeakers = stereo.querySelector("input");
  const recordings = dropdown("Recording", [], "", (file) => open("reopen", { session: `${shown.id}/${file}` }));
  const reading = el("p", { class: "card note", role: "status", hidden: true }, "Reading the recording…");
  const board = conversationBoard(widget, calls, {
    key: "conversation",
    pausable: true,
    onChoose: (segment) => cutter.follow(segment),
    onChange(state, segments) {
      speakers.draw(segments);
      cutter.enable();
      if (state !== "working") stored.update();
    },
  });
  const cutter = cutting(board, calls);
  const speakers = speakerList(async (speaker, name) => {
    if (await calls.command("rename_speaker", { session: shown.session, speaker, name })) await board.refresh();
  });
  const stored = library(widget, calls, {
    open,
    hearing: menus.values,
    onDelete: (id) => id === shown?.id && show(null),
  });
  board.tools.append(
    el("div", { class: "row options" }, recordings, voices.node, menus.nodes, stereo),
    speakers.node,
    cutter.node,
  );

  function showSettings() {
    reading.hidden = !opening;
    if (!shown || changes) return;
    const { files, file, settings } = shown;
    stereo.hidden = !shown.stereo;
    twoSpeakers.checked = voices.node.hidden = settings.two_speakers;
    voices.menu.value = settings.speakers ?? "";
    menus.show(settings);
    menus.lock(files.length > 1);
    recordings.hidden = files.length < 2;
    recordings
      .querySelector("select")
      .replaceChildren(...files.map((name) => new Option(name, name, false, name === file)));
  }

  async function show(opened) {
    const isNew = opened?.session !== shown?.session;
    const needsWaves = isNew || opened?.settings.two_speakers !== shown?.settings.two_speakers;
    board.begin((shown = opened));
    showSettings();
    if (isNew) cutter.begin(opened?.seconds ?? 0);
    if (!opened) return calls.overtake("waveform");
    const waves = needsWaves && (await calls.lookUp("waveform", { session: opened.session }));
    if (waves) board.chart.draw({ waves: { rate: waves.rate, lanes: waves.lanes.map(decodePeaks) } });
  }

  async function open(name, values) {
    const own = (opening = Symbol());
    showSettings();
    const answer = await server[name](values);
    if (opening !== own) return;
    opening = null;
    if (answer?.session) {
      calls.withdrawAll();
      show(answer);
    }
    showSettings();
    calls.accept(answer, "open");
  }

  function changeSettings() {
    const { session } = shown;
    const values = { session, two_speakers: twoSpeakers.checked, speakers: voices.value(), ...menus.values() };
    changes += 1;
    changing = changing.then(async () => {
      const answer = await calls.command("change_settings", values);
      changes -= 1;
      if (answer && session === shown?.session) show(answer);
      else showSettings();
    });
  }

  element.append(el("div", { class: "stack" }, stored.node, calls.notice, reading, board.node));
  board.restore().then((opened) => opened && show(opened));
  onRequest("recording", () => {
    opening = null;
    calls.withdrawAll();
    showSettings();
  });
  onAnswer(widget, "recording", ({ path, name, two_speakers = false }) =>
    open("open_recording", { upload: { path, name }, two_speakers, speakers: voices.value(), ...menus.values() }),
  );
}
