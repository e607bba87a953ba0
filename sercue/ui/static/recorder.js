// Record, choose or drop a clip, or pick an example.

import { el, icon, problem } from "./elements.js";
import { NO_MICROPHONE, openMicrophone } from "./microphone.js";
import { percent } from "./numbers.js";
import { connectionFault, isAnswered, latestRequest, newRequest, onRequest } from "./requests.js";

const MICROPHONE =
  "M12 15a3 3 0 0 0 3-3V6a3 3 0 0 0-6 0v6a3 3 0 0 0 3 3zm5.3-3a5.3 5.3 0 0 1-10.6 0H5a7 7 0 0 0 6 6.9V22h2v-3.1a7 7 0 0 0 6-6.9z";
const STOP = "M6 6h12v12H6z";
const ARROW_UP = "M11 16V8l-3 3-1.4-1.4L12 4l5.4 5.6L16 11l-3-3v8zm-6 2h14v2H5z";
const METER_BARS = 36;

// Scrolls the microphone's level, so that a muted one is noticed. Returns a function that stops it.
function runMeter(meter, stream) {
  const context = new AudioContext();
  const analyser = context.createAnalyser();
  const samples = new Float32Array(analyser.fftSize);
  context.createMediaStreamSource(stream).connect(analyser);
  meter.replaceChildren(...Array.from({ length: METER_BARS }, () => el("i")));
  const timer = setInterval(() => {
    analyser.getFloatTimeDomainData(samples);
    meter.firstChild.style.height = percent(Math.sqrt(Math.max(...samples, 0)));
    meter.append(meter.firstChild);
  }, 70);
  return () => {
    clearInterval(timer);
    context.close();
  };
}

export default function mount({ element, props, trigger, watch, upload }) {
  let recording = null;
  let submitted = null; // the latest clip that reached the server: a File, or an example's title

  const record = el("button", {
    class: "button primary large",
    onclick: () => (recording ? recording.stop() : start()),
  });
  const picker = el("input", { type: "file", hidden: true, onchange: () => send(picker.files[0]) });
  const choose = el("button", { class: "button large", onclick: () => picker.click() }, icon(ARROW_UP), "Upload");
  const status = el("p", { class: "note", role: "status" });
  const meter = el("div", { class: "meter", "aria-hidden": "true" });
  const trouble = el("div");
  const examples = el(
    "div",
    { class: "examples" },
    el("p", { class: "eyebrow" }, "Or try a synthetic voice"),
    el(
      "div",
      { class: "row" },
      props.examples.map((example) => el("button", { class: "button", onclick: () => send(example) }, example)),
    ),
  );
  const card = el(
    "div",
    {
      class: "card recorder",
      ondragover: (event) => {
        event.preventDefault();
        card.classList.add("dropping");
      },
      ondragleave: () => card.classList.remove("dropping"),
      ondrop: (event) => {
        event.preventDefault();
        card.classList.remove("dropping");
        send(event.dataTransfer.files[0]);
      },
    },
    el("div", { class: "row actions" }, record, choose, picker),
    el("div", { class: "status" }, meter, status),
    props.examples.length > 0 && examples,
  );

  function show(message = props.hint, fault = null) {
    record.replaceChildren(icon(recording ? STOP : MICROPHONE), recording ? "Stop" : "Record");
    card.classList.toggle("recording", Boolean(recording));
    meter.hidden = !recording;
    status.textContent = recording ? "Recording. Press Stop when you finish." : message;
    trouble.replaceChildren(fault ? problem(fault) : "");
  }

  function fail(fault) {
    submitted = null;
    newRequest(props.topic, { failed: true });
    show(props.hint, fault);
  }

  async function send(clip, { again = false } = {}) {
    if (!clip) return;
    picker.value = "";
    if (clip.size > props.limit)
      return fail(`${clip.name} is over the upload limit of ${Math.round(props.limit / 2 ** 20)} MB.`);
    const request = newRequest(props.topic, { again });
    submitted = null;
    show("Uploading…");
    const sent = clip instanceof File ? await uploaded(clip) : { example: clip };
    if (request !== latestRequest(props.topic)) return;
    if (sent.fault) return fail(`The upload failed. ${sent.fault}`);
    submitted = clip;
    trigger("submit", { ...sent, request, ...(again && { again }) });
    show();
  }

  const uploaded = (file) =>
    upload(file).then(
      ({ path }) => ({ path, name: file.name }),
      async (error) => ({ fault: (await connectionFault()) ?? error.message }),
    );

  async function start() {
    record.disabled = true;
    const microphone = await openMicrophone(element, () => recording?.stop()).catch(() => null);
    record.disabled = false;
    record.focus();
    if (!microphone) return fail(`${NO_MICROPHONE} Or upload a file.`);
    const stopMeter = runMeter(meter, microphone.stream);
    const limit = setTimeout(() => recording.stop(), (props.seconds - 1) * 1000);
    recording = new MediaRecorder(microphone.stream, { audioBitsPerSecond: 128000 });
    recording.ondataavailable = ({ data }) => {
      clearTimeout(limit);
      stopMeter();
      microphone.close();
      recording = null;
      if (data.size) send(new File([data], "recording", { type: data.type }));
      else show();
    };
    recording.start();
    show();
  }

  element.append(el("div", { class: "stack" }, card, trouble));
  onRequest(props.topic, () => show());
  // The server asks for a clip that it lacks. One that it has not answered yet is on its way.
  watch("value", () => isAnswered(props.topic) && send(submitted, { again: true }));
  show();
}
