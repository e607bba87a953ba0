// Where each cue falls between its thresholds.

import { el } from "./elements.js";
import { cueColour, cueOf, quantity } from "./names.js";
import { clamp } from "./numbers.js";
import { state } from "./state.js";

// Every category gets the same width. The two open-ended ones borrow the others' mean span.
function gaugePosition(value, edges) {
  const span = (edges.at(-1) - edges[0]) / (edges.length - 1);
  const bounds = [edges[0] - span, ...edges, edges.at(-1) + span];
  const index = edges.filter((edge) => edge < value).length;
  const within = (value - bounds[index]) / (bounds[index + 1] - bounds[index] || 1);
  return (index + clamp(within, 0.05, 0.95)) / (edges.length + 1);
}

function gauge(clip, cue) {
  const { value, category, edges } = clip.readings[cue];
  const measured = value !== null && category !== null;
  const offset = (share) => ({ left: `${share * 100}%` });
  return el(
    "div",
    { class: "gauge", "data-cue": cue, style: { "--cue": cueColour(cue) } },
    el("p", { class: "note" }, cueOf(cue).title),
    el(
      "p",
      {},
      el("b", {}, category ?? "not measured"),
      measured && el("span", { class: "note" }, quantity(cue, value)),
    ),
    el(
      "div",
      { class: "scale", "aria-hidden": "true" },
      clip.categories.map((name) => el("i", { class: name === category && "chosen", title: name })),
      measured && el("span", { class: "needle", style: offset(gaugePosition(value, edges)) }),
      edges.map((edge, i) =>
        el("small", { style: offset((i + 1) / (edges.length + 1)) }, edge?.toFixed(cueOf(cue).digits)),
      ),
    ),
  );
}

export const gauges = (clip) =>
  el(
    "div",
    { class: "gauges" },
    Object.keys(state.vocabulary.cues).map((cue) => gauge(clip, cue)),
  );
