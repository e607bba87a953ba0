// How classifiers, cues and labels are named and coloured. The server says which there are.

import { el } from "./elements.js";
import { state } from "./state.js";

const assigned = new Map(); // the colours of labels that are not among the usual emotions

// `described` is any answer of the server that has `classifiers`.
export const classifierName = (name, described = state.run) => described?.classifiers[name]?.title ?? name;

export const cueOf = (cue) => state.vocabulary.cues[cue];
export const cueColour = (cue) => `var(--cue-${cueOf(cue).contour})`;
export const quantity = (cue, value) => `${value.toFixed(cueOf(cue).digits)} ${cueOf(cue).unit}`;

export function emotionColour(label) {
  const { emotions, spares } = state.vocabulary;
  if (!label) return "var(--muted)";
  if (Object.hasOwn(emotions, label)) return emotions[label];
  if (!assigned.has(label)) assigned.set(label, spares[assigned.size % spares.length]);
  return assigned.get(label);
}

// Gives a run's labels the same colours on every visit. `merged` maps a merged name to its first label.
export function assignColours(labels, merged = {}) {
  assigned.clear();
  labels.forEach(emotionColour);
  for (const [name, first] of Object.entries(merged)) assigned.set(name, emotionColour(first));
}

export const emotionDot = (label) => el("span", { class: "dot", style: { background: emotionColour(label) } });

// A label may be written from right to left, which must not turn the line around it.
export const emotionName = (label) => el("span", { class: "emotion" }, emotionDot(label), el("bdi", {}, label));
