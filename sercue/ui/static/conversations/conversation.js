// The Conversation tab. Its value names the file that the recorder above it has uploaded.
// A conversation stays until another has opened in its place.

let shown = null;
let opening = null; // the recording that is being read

const menus = hearingMenus(reopen);
const stereo = checkbox("Two speakers, one on each channel", false, reopen);
const twoSpeakers = stereo.querySelector("input");
const reading = el("p", { class: "card note", role: "status", hidden: true }, "Reading the recording…");
const board = conversationBoard({ key: "conversation", options: el("div", { class: "row options" }, menus.nodes, stereo) });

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
    notice.replaceChildren();
    board.begin((shown = { ...answer, name: upload.name, upload, settings }));
  }
  showSettings();
  acceptAnswer("open_recording", answer);
}

function reopen() {
  const { upload, earlier } = opening ?? { upload: shown.upload, earlier: shown.session };
  openRecording(upload, { two_speakers: twoSpeakers.checked, earlier });
}

element.append(el("div", { class: "stack" }, notice, reading, board.node));
board.restore().then((opened) => {
  shown ??= opened;
  showSettings();
});
onRequest("recording", () => {
  opening = null;
  notice.replaceChildren();
  showSettings();
});
onAnswer("recording", ({ path, name, two_speakers }) => openRecording({ path, name }, { two_speakers }));
