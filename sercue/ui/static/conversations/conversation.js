// The Conversation tab. Its value names the file that the recorder above it has uploaded.

let latestOpening = null;

const menus = hearingMenus(openRecording);
const stereo = checkbox("Two speakers, one on each channel", false, openRecording);
const twoSpeakers = stereo.querySelector("input");
const reading = el("p", { class: "card note", role: "status", hidden: true }, "Reading the recording…");
const board = conversationBoard({
  options: el("div", { class: "row options" }, menus.nodes, stereo),
  onChange(state, segments) {
    if (state === "done" && !segments.length) tell("No speech was found in the recording, only silence or other sound.", { failed: true });
  },
});

async function openRecording() {
  const upload = props.value;
  if (!upload) return;
  board.begin(null);
  notice.replaceChildren();
  reading.hidden = false;
  const opening = (latestOpening = ask("open_recording", { upload, two_speakers: twoSpeakers.checked, ...menus.values() }));
  const opened = await opening;
  if (opening !== latestOpening) return opened && server.close({ session: opened.session });
  reading.hidden = true;
  if (!opened) return;
  stereo.hidden = !opened.stereo;
  board.begin({ ...opened, name: upload.name });
}

element.append(el("div", { class: "stack" }, notice, reading, board.node));
onValue((upload) => {
  twoSpeakers.checked = Boolean(upload?.two_speakers);
  openRecording();
});
