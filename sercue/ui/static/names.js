// How classifiers, cues and labels are named and coloured.

import { el } from "./elements.js";

export const CLASSIFIERS = { speechcue: "SpeechCueLLM", whisper_kan: "Whisper-KAN", combined: "Combined" };
export const CUES = {
  pitch: { title: "Pitch", unit: "Hz", digits: 0 },
  pitch_variation: { title: "Pitch variation", unit: "Hz", digits: 0 },
  volume: { title: "Volume", unit: "dB", digits: 0 },
  volume_variation: { title: "Volume variation", unit: "dB", digits: 1 },
  rate: { title: "Speaking rate", unit: "syll/s", digits: 1 },
};

export const emotionColour = (label) => `var(--emotion-${label}, var(--muted))`;
export const cueColour = (cue) => `var(--cue-${cue.split("_")[0]})`;
export const emotionDot = (label) => el("span", { class: "dot", style: { background: emotionColour(label) } });
export const quantity = (cue, value) => `${value.toFixed(CUES[cue].digits)} ${CUES[cue].unit}`;
export const classifierName = (name) => CLASSIFIERS[name] ?? name;
export const emotionName = (label) => el("span", { class: "emotion" }, emotionDot(label.split("+")[0]), label);
