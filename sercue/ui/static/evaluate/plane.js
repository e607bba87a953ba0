// Dots on a canvas. Dragging a box selects a region, and clicking a dot opens its clip.
// Dots and regions are in shares of the canvas's width and height, so they suit any screen.

import { el, onWidth } from "../elements.js";
import { clamp } from "../numbers.js";

export function dotPlane({ title, onregion, onclip }) {
  const canvas = el("canvas", {
    role: "img",
    "aria-label": title,
    onpointerdown: begin,
    onpointermove: drag,
    onpointerup: end,
    onpointercancel: cancel,
  });
  const box = el("div", { class: "box", hidden: true });
  let shown = { dots: [] };
  let start = null;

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

  function begin(event) {
    start = position(event);
    canvas.setPointerCapture(event.pointerId);
  }

  function drag(event) {
    if (start) drawBox(regionTo(position(event)));
  }

  function end(event) {
    const here = position(event);
    const distance = (dot) => pixelsApart([dot.x, dot.y], here);
    const [nearest] = shown.dots.filter((dot) => distance(dot) < 12).sort((a, b) => distance(a) - distance(b));
    if (start && pixelsApart(start, here) > 6) onregion(regionTo(here));
    else if (nearest) onclip(nearest.id);
    cancel();
  }

  function cancel() {
    start = null;
    drawBox(shown.region);
  }

  function drawBox(region) {
    box.hidden = !region;
    if (!region) return;
    const [left, top, right, bottom] = region;
    box.style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `${clamp(share, 0, 1) * 100}%`).join(" ");
  }

  // A dot is { id, x, y, colour, lit }. `ringed` is the id of one to mark.
  function paint(changes) {
    const { dots, region, ringed } = (shown = { ...shown, ...changes });
    if (!canvas.clientWidth) return;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const circle = (dot, radius) => {
      pen.beginPath();
      pen.arc(dot.x * width, dot.y * height, radius, 0, 2 * Math.PI);
    };
    for (const dot of dots.toSorted((a, b) => a.lit - b.lit)) {
      Object.assign(pen, { globalAlpha: dot.lit ? 1 : 0.35, fillStyle: dot.colour });
      circle(dot, dot.lit ? 4 : 2.5);
      pen.fill();
    }
    Object.assign(pen, { strokeStyle: getComputedStyle(canvas).color, lineWidth: 2, globalAlpha: 1 });
    for (const dot of dots.filter(({ id }) => id === ringed)) {
      circle(dot, 8);
      pen.stroke();
    }
    drawBox(region);
  }

  onWidth(canvas, () => paint());
  return { node: el("div", { class: "plane" }, canvas, box), paint };
}
