// One classifier's predicted ratings against the corpus's. Both axes have the same range.

import { el } from "../elements.js";
import { classifierName } from "../names.js";
import { selectionOf } from "./filters.js";
import { place } from "./place.js";
import { dotPlane } from "./plane.js";

const FEW_DOTS = 200; // more are drawn faintly, so that their density shows
const MARGIN = 0.05;
const DOT_COLOUR = "#6b6ff2"; // a canvas cannot read the page's variables, and this suits light and dark

function roundTicks(low, high) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => (high - low) / size <= 7);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => +((first + i) * step).toPrecision(12));
}

export function ratingScatter({ classifier, scale }, ids, [rated, predicted], onpick) {
  const clips = ids
    .map((id, i) => ({ id, rated: rated[i], predicted: predicted[i] }))
    .filter((clip) => clip.rated !== null && clip.predicted !== null);
  const values = clips.flatMap((clip) => [clip.rated, clip.predicted]);
  const [least, most] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 1];
  const room = (most - least || 1) * MARGIN;
  const [low, high] = [least - room, most + room];
  const share = (value) => (value - low) / (high - low);
  const value = (part) => +(low + part * (high - low)).toPrecision(5);

  const plane = dotPlane({
    title: `Predicted against rated ${scale}, by ${classifierName(classifier)}`,
    onregion: ([left, top, right, bottom]) =>
      onpick({ classifier, scale, sort: "", box: [left, 1 - bottom, right, 1 - top].map(value).join() }),
    onclip: (around) => onpick({ classifier, scale, sort: "" }, { around }),
  });
  const ticks = (side) =>
    roundTicks(low, high).map((tick) =>
      el("span", { style: { [side]: `${share(tick) * 100}%` } }, String(tick).replace("-", "−")),
    );
  const node = el(
    "div",
    { class: "scatter" },
    el("p", { class: "note up" }, `Predicted ${scale}`),
    el("div", { class: "ticks beside", "aria-hidden": "true" }, ticks("bottom")),
    plane.node,
    el("div", { class: "ticks below", "aria-hidden": "true" }, ticks("left")),
    el("p", { class: "note across" }, `Rated ${scale}`),
  );

  function paint() {
    const { filter } = place;
    const box = filter.classifier === classifier && filter.scale === scale && selectionOf(filter).box;
    const [left, bottom, right, top] = box || [];
    const inside = (clip) =>
      clip.rated >= left && clip.rated <= right && clip.predicted >= bottom && clip.predicted <= top;
    const dots = clips.map((clip) => ({
      id: clip.id,
      x: share(clip.rated),
      y: 1 - share(clip.predicted),
      colour: DOT_COLOUR,
      lit: box ? inside(clip) : clips.length <= FEW_DOTS,
    }));
    plane.paint({ dots, region: box && [share(left), 1 - share(top), share(right), 1 - share(bottom)] });
  }
  return { node, paint };
}
