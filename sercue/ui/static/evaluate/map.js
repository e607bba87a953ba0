// The embeddings on a plane. Dragging a box selects clips, and clicking a dot opens one.

import { el, fill, onWidth, redraw } from "../elements.js";
import { emotionColour, emotionName } from "../names.js";
import { clamp, counted } from "../numbers.js";
import { selectionOf } from "./filters.js";
import { place, shownRun } from "./place.js";
import { lookUp } from "./tab.js";

export function embeddingMap({ onregion, onclip }) {
  const canvas = el("canvas", { role: "img", "aria-label": "Map of the clips' embeddings, coloured by label" });
  const [box, caption] = [el("div", { class: "box", hidden: true }), el("div", { class: "row spread" })];
  const node = el("div", { class: "stack" }, el("div", { class: "map" }, canvas, box), caption);
  let [dots, selected, start] = [[], new Set(), null];

  // Dots and regions are in shares of the map's width and height, so a link suits any screen.
  function position(event) {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    return [(event.clientX - left) / width, (event.clientY - top) / height].map((share) => clamp(share, 0, 1));
  }
  const regionTo = ([x, y]) => [
    Math.min(x, start[0]),
    Math.min(y, start[1]),
    Math.max(x, start[0]),
    Math.max(y, start[1]),
  ];
  const pixelsApart = (a, b) => Math.hypot((a[0] - b[0]) * canvas.clientWidth, (a[1] - b[1]) * canvas.clientHeight);

  function drawBox(region) {
    box.hidden = !region;
    if (!region) return;
    const [left, top, right, bottom] = region;
    box.style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `${share * 100}%`).join(" ");
  }

  function paint() {
    if (!canvas.clientWidth) return;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const [pen, style] = [canvas.getContext("2d"), getComputedStyle(canvas)];
    pen.scale(devicePixelRatio, devicePixelRatio);
    const circle = (dot, radius) => {
      pen.beginPath();
      pen.arc(dot.x * width, dot.y * height, radius, 0, 2 * Math.PI);
    };
    for (const lit of [false, true]) {
      pen.globalAlpha = lit ? 1 : 0.35;
      for (const dot of dots.filter(({ id }) => selected.has(id) === lit)) {
        pen.fillStyle = emotionColour(dot.label);
        circle(dot, lit ? 4 : 2.5);
        pen.fill();
      }
    }
    Object.assign(pen, { strokeStyle: style.color, lineWidth: 2, globalAlpha: 1 });
    for (const dot of dots.filter(({ id }) => id === place.clip)) {
      circle(dot, 8);
      pen.stroke();
    }
    drawBox(selectionOf(place.filter).region);
  }

  fill(
    canvas,
    {
      onpointerdown: (event) => {
        start = position(event);
        canvas.setPointerCapture(event.pointerId);
      },
      onpointermove: (event) => start && drawBox(regionTo(position(event))),
      onpointerup: (event) => {
        const end = position(event);
        const distance = (dot) => pixelsApart([dot.x, dot.y], end);
        const [nearest] = dots.filter((dot) => distance(dot) < 12).sort((a, b) => distance(a) - distance(b));
        if (start && pixelsApart(start, end) > 6)
          onregion(
            regionTo(end)
              .map((share) => share.toFixed(4))
              .join(),
          );
        else if (nearest) onclip(nearest.id);
        start = null;
      },
    },
    [],
  );
  onWidth(canvas, paint);

  async function show() {
    const found = await lookUp("embedding_map", { run: shownRun(), selection: selectionOf(place.filter) });
    if (!found) return;
    [dots, selected] = [found.dots, new Set(found.selected)];
    redraw(
      caption,
      el(
        "ul",
        { class: "legend" },
        [...new Set(dots.map((dot) => dot.label))].sort().map((label) => el("li", {}, emotionName(label))),
      ),
      el(
        "p",
        { class: "note" },
        dots.length < found.clips && `A sample of ${counted(dots.length, "clip")}. `,
        "Listed clips are bright. Drag to select, or click a dot.",
      ),
    );
    paint();
  }

  return { node, show, paint };
}
