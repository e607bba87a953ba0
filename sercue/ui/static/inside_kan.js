// The moments that pushed a KAN's prediction, above the contours, and its weightiest splines.

import { contourPath, contourPlayer } from "./contours.js";
import { el, svg } from "./elements.js";
import { emotionColour } from "./names.js";
import { panelView } from "./panel.js";
import { predictionLabel } from "./predictions.js";

const STRIP = { title: 24, bars: 76, wordRow: 15, wordRows: 2, letterWidth: 6.6 };
const CURVE = { width: 160, height: 90, margin: 8 };

// Words take the first row that has room. In a long clip, those that find none are left out.
function wordLabels(words, { x, top }) {
  const ends = Array(STRIP.wordRows).fill(-Infinity);
  return words.map(({ text, start }) => {
    const row = ends.findIndex((end) => end < x(start));
    if (row < 0) return null;
    ends[row] = x(start) + text.length * STRIP.letterWidth + 7;
    return svg("text", { class: "word", x: x(start), y: top + (row + 1) * STRIP.wordRow }, text);
  });
}

function momentStrip({ label, moments, words }) {
  const pushes = moments.map(({ push }) => push);
  const [low, high] = [Math.min(0, ...pushes), Math.max(0, ...pushes)];
  const y = (push) => STRIP.title + ((high - push) / (high - low || 1)) * STRIP.bars;
  const draw = ({ width, x }) => [
    svg("text", { class: "heading", y: 16 }, `Push towards “${label}”`),
    moments.map(({ start, end, push }) =>
      svg("rect", {
        class: "moment",
        x: x(start),
        width: Math.max(x(end - start) - 1, 0.5),
        rx: 1.5,
        y: y(Math.max(push, 0)),
        height: Math.abs(y(push) - y(0)),
        style: { fill: emotionColour(label), opacity: push > 0 ? 1 : 0.35 },
      }),
    ),
    svg("line", { class: "zero", x2: width, y1: y(0), y2: y(0) }),
    svg("text", { x: width + 9, y: y(0) - 4 }, "for"),
    svg("text", { x: width + 9, y: y(0) + 12 }, "against"),
    wordLabels(words, { x, top: STRIP.title + STRIP.bars }),
  ];
  return { height: STRIP.title + STRIP.bars + STRIP.wordRows * STRIP.wordRow + 4, draw };
}

function splineFigure(curve, { label, reach }) {
  const x = (input) => CURVE.margin + ((input + 1) / 2) * (CURVE.width - 2 * CURVE.margin);
  const y = (push) => CURVE.height / 2 - (push / reach) * (CURVE.height / 2 - CURVE.margin);
  const push = `${curve.y < 0 ? "−" : "+"}${Math.abs(curve.y).toFixed(2)}`;
  return el(
    "figure",
    { class: "spline" },
    svg(
      "svg",
      { viewBox: `0 0 ${CURVE.width} ${CURVE.height}`, "aria-hidden": "true" },
      svg("line", { class: "zero", x2: CURVE.width, y1: y(0), y2: y(0) }),
      svg("path", { d: contourPath(curve.xs, curve.ys, x, y) }),
      svg("circle", { cx: x(curve.x), cy: y(curve.y), r: 5, style: { fill: emotionColour(label) } }),
    ),
    el("figcaption", { class: "note" }, el("span", {}, curve.name), el("b", {}, push)),
  );
}

export default function mount(widget) {
  const { element } = widget;
  const view = element.appendChild(el("div"));

  panelView(widget, (clip) => {
    if (!clip?.moments) return view.replaceChildren(clip ? el("p", { class: "note" }, "Looking inside…") : "");
    const player = contourPlayer(clip, { strip: momentStrip(clip) });
    const reach = Math.max(...clip.curves.flatMap(({ ys }) => ys.map(Math.abs))) || 1;
    view.replaceChildren(
      el(
        "div",
        { class: "stack" },
        el(
          "div",
          { class: "row" },
          player.button,
          el("h3", {}, `Why ${clip.title} says`),
          predictionLabel(clip.prediction),
        ),
        player.chart,
        el("h3", { class: "eyebrow" }, "The learned curves that mattered most"),
        el(
          "div",
          { class: "splines" },
          clip.curves.map((curve) => splineFigure(curve, { label: clip.label, reach })),
        ),
        el(
          "p",
          { class: "note" },
          `Each curve turns one learned feature of the sound into evidence for “${clip.label}”, and the KAN adds them all up. The dot is this clip.`,
        ),
      ),
    );
  });
}
