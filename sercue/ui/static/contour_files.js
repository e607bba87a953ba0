// Saves the clip's contours for a paper. It fires `submit` for a PDF and `select` for an SVG.

import { saveFile } from "./calls.js";
import { action } from "./controls.js";
import { el, problem, redraw } from "./elements.js";
import { onAnswer, onRequest } from "./requests.js";

export const contourButtons = (save) =>
  el(
    "div",
    { class: "row contour-files" },
    el("span", { class: "note" }, "Save the contours for a paper:"),
    ["PDF", "SVG"].map((format) =>
      action(format, () => save(`.${format.toLowerCase()}`), { class: "link", "aria-label": `Contours as ${format}` }),
    ),
  );

export default function mount(widget) {
  const trouble = el("div");
  widget.element.append(
    contourButtons((suffix) => widget.trigger(suffix === ".pdf" ? "submit" : "select")),
    trouble,
  );
  onRequest("clip", () => redraw(trouble));
  onAnswer(widget, "clip", (file) => {
    redraw(trouble, file.problem && problem(file.problem));
    if (file.address) saveFile(file);
  });
}
