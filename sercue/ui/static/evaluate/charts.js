// Line charts on the unit square: ROC curves and reliability.

import { el, svg } from "../elements.js";
import { emotionColour } from "../names.js";
import { counted, percent, points } from "../numbers.js";

const PLOT = { left: 38, top: 8, size: 240 };
const plotX = (share) => PLOT.left + share * PLOT.size;
const plotY = (share) => PLOT.top + (1 - share) * PLOT.size;
const plotLine = (xs, ys, colour, attributes = {}) =>
  svg("polyline", {
    class: "curve",
    points: xs.map((x, i) => `${plotX(x)},${plotY(ys[i])}`).join(" "),
    style: { stroke: colour },
    ...attributes,
  });

function unitPlot({ across, up }, ...marks) {
  const ticks = [0, 0.25, 0.5, 0.75, 1];
  return svg(
    "svg",
    { class: "plot", viewBox: "0 0 290 284", role: "img", "aria-label": `${up} against ${across}` },
    ticks.map((tick) => [
      svg("path", {
        class: "rule",
        d: `M${plotX(0)} ${plotY(tick)}H${plotX(1)}M${plotX(tick)} ${plotY(0)}V${plotY(1)}`,
      }),
      svg("text", { x: plotX(tick), y: plotY(0) + 14, "text-anchor": "middle" }, tick * 100),
      svg("text", { x: plotX(0) - 5, y: plotY(tick) + 4, "text-anchor": "end" }, tick * 100),
    ]),
    plotLine([0, 1], [0, 1], "var(--muted)", { class: "diagonal" }),
    svg("text", { x: plotX(0.5), y: plotY(0) + 31, "text-anchor": "middle" }, `${across} (%)`),
    svg("text", { transform: `translate(9 ${plotY(0.5)}) rotate(-90)`, "text-anchor": "middle" }, `${up} (%)`),
    marks,
  );
}

export function rocChart(curves) {
  const colour = (label) => (label === "micro-average" ? "var(--ink)" : emotionColour(label));
  return [
    unitPlot(
      { across: "False positives", up: "True positives" },
      Object.entries(curves).map(([label, curve]) =>
        plotLine(curve.false_positives, curve.true_positives, colour(label)),
      ),
    ),
    el(
      "ul",
      { class: "legend", "aria-label": "Area under each curve" },
      Object.entries(curves).map(([label, { auc }]) =>
        el(
          "li",
          {},
          el("span", { class: "dot", style: { background: colour(label) } }),
          label,
          el("b", {}, `AUC ${auc?.toFixed(2) ?? "–"}`),
        ),
      ),
    ),
  ];
}

export function reliabilityChart({ bins, ece }) {
  const used = bins.filter((bin) => bin.clips);
  const fullest = Math.max(...used.map((bin) => bin.clips));
  return [
    unitPlot(
      { across: "Confidence", up: "Accuracy" },
      plotLine(
        used.map((bin) => bin.confidence),
        used.map((bin) => bin.accuracy),
        "var(--accent)",
      ),
      used.map((bin) =>
        svg(
          "circle",
          { cx: plotX(bin.confidence), cy: plotY(bin.accuracy), r: 2 + 6 * Math.sqrt(bin.clips / fullest) },
          svg("title", {}, `${percent(bin.accuracy)} right among ${counted(bin.clips, "clip")}`),
        ),
      ),
    ),
    el(
      "p",
      { class: "note" },
      `Confidence is off by ${points(ece)} points on average. Below the diagonal it is too sure. Larger dots hold more clips.`,
    ),
  ];
}
