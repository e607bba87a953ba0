// The Conversation tab. Its value names the file that the recorder above it has uploaded.
// A conversation stays until another has opened in its place.

import { serverCalls } from "../calls.js";
import { checkbox } from "../controls.js";
import { el } from "../elements.js";
import { onAnswer, onRequest } from "../requests.js";
import { conversationBoard, hearingMenus } from "./board.js";

export default function mount(widget) {
  const { element, props, server } = widget;
  const calls = serverCalls(widget);
  let shown = null;
  let opening = null; // the recording that is being read

  const menus = hearingMenus(props, reopen);
  const stereo = checkbox("Two speakers, one on each channel", false, reopen);
  const twoSpeakers = stereo.querySelector("input");
  const reading = el("p", { class: "card note", role: "status", hidden: true }, "Reading the recording…");
  const board = conversationBoard(widget, calls, {
    key: "conversation",
    options: el("div", { class: "row options" }, menus.nodes, stereo),
  });

  function showSettings() {
    reading.hidden = !opening;
    if (!shown || opening) return;
    stereo.hidden = !shown.stereo;
    twoSpeakers.checked = shown.settings.two_speakers;
    menus.show(shown.settings);
  }

  // The corrections of the `earlier` session carry over.
  async function openRecording(upload, { two_speakers = false, earlier = null }) {
    const settings = { two_speakers, ...menus.values() };
    const own = (opening = { upload, earlier });
    showSettings();
    const answer = await server.open_recording({ upload, earlier, ...settings });
    if (opening !== own) return answer?.session && server.close({ session: answer.session });
    opening = null;
    if (answer?.session) {
      calls.withdrawAll();
      board.begin((shown = { ...answer, name: upload.name, upload, settings }));
    }
    showSettings();
    calls.accept(answer, "open_recording");
  }

  function reopen() {
    const { upload, earlier } = opening ?? { upload: shown.upload, earlier: shown.session };
    openRecording(upload, { two_speakers: twoSpeakers.checked, earlier });
  }

  element.append(el("div", { class: "stack" }, calls.notice, reading, board.node));
  board.restore().then((opened) => {
    shown ??= opened;
    showSettings();
  });
  onRequest("recording", () => {
    opening = null;
    calls.withdrawAll();
    showSettings();
  });
  onAnswer(widget, "recording", ({ path, name, two_speakers }) => openRecording({ path, name }, { two_speakers }));
}
