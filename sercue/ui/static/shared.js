// In scope of every widget's script, beside Gradio's `element`, `props`, `watch` and `trigger`.

// Strings among the children become text nodes, so a user's text can never turn into markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") for (const rule of Object.entries(value)) node.style.setProperty(...rule);
    else if (value != null && (value !== false || name.startsWith("aria-"))) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const icon = (path) =>
  svg("svg", { viewBox: "0 0 24 24", width: 18, height: 18, "aria-hidden": "true" },
    svg("path", { d: path, fill: "currentColor" }));

const CLASSIFIERS = { speechcue: "SpeechCueLLM", whisper_kan: "Whisper-KAN", combined: "Combined" };
const CUES = {
  pitch: { title: "Pitch", unit: "Hz", digits: 0 },
  pitch_variation: { title: "Pitch variation", unit: "Hz", digits: 0 },
  volume: { title: "Volume", unit: "dB", digits: 0 },
  volume_variation: { title: "Volume variation", unit: "dB", digits: 1 },
  rate: { title: "Speaking rate", unit: "syll/s", digits: 1 },
};

const emotionColour = (label) => `var(--emotion-${label}, var(--muted))`;
const cueColour = (cue) => `var(--cue-${cue.split("_")[0]})`;
const emotionDot = (label) => el("span", { class: "dot", style: { background: emotionColour(label) } });
const quantity = (cue, value) => `${value.toFixed(CUES[cue].digits)} ${CUES[cue].unit}`;
const percent = (share) => `${Math.round(share * 100)}%`;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const problem = (message) => el("p", { class: "problem", role: "alert" }, message);

// Calls `draw(value)` now and at each new value from the server. An empty value arrives as null.
function onValue(draw) {
  const redraw = () => draw(props.value || null);
  watch("value", redraw);
  redraw();
}

// A frame may be denied storage, and storage may be full. Nothing is kept then, and this gives null.
function inStorage(use, area = "localStorage") {
  try {
    return use(window[area]);
  } catch {
    return null;
  }
}

// A JSON value under `key`, or null.
const browserStorage = (key, area) => ({
  read: () => inStorage((storage) => JSON.parse(storage.getItem(key)), area),
  write: (value) => inStorage((storage) => (value == null ? storage.removeItem(key) : storage.setItem(key, JSON.stringify(value))), area),
});

// Why the server cannot be used just now, or null if it can. Gradio hides a failed call's status.
async function connectionFault() {
  const answer = await fetch(`${gradio_config.root}/gradio_api/login_check`, { cache: "no-store" }).catch(() => null);
  if (answer?.status === 401) return "Your login has expired. Reload the page to log in again.";
  return answer?.ok ? null : "The server did not answer. Check the connection, and that sercue is running.";
}

// Calls `draw(width)` once `node` is laid out and whenever its width changes.
function onWidth(node, draw) {
  let drawn = 0;
  new ResizeObserver(() => {
    if (node.clientWidth && node.clientWidth !== drawn) draw((drawn = node.clientWidth));
  }).observe(node);
}
