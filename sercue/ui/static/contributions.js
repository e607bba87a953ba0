// How far the top label's probability falls when each part of the prompt is left out.

import { el } from "./elements.js";
import { cueColour, cueOf } from "./names.js";
import { percent } from "./numbers.js";
import { onAnswer, onRequest } from "./requests.js";

const PARTS = { words: "The words", context: "Earlier turns" };

function contribution({ part, support }, widest) {
  const points = Math.round(support * 100);
  return el(
    "li",
    { "data-part": part },
    el("span", {}, PARTS[part] ?? cueOf(part).title),
    el(
      "span",
      { class: "axis" },
      el("i", {
        style: {
          [support < 0 ? "right" : "left"]: "50%",
          width: percent(Math.abs(support) / widest / 2),
          background: cueOf(part) ? cueColour(part) : "var(--muted)",
        },
      }),
    ),
    el("span", { class: "points" }, `${points > 0 ? "+" : points < 0 ? "−" : ""}${Math.abs(points)}`),
  );
}

export default function mount(widget) {
  const { element } = widget;
  onRequest("prediction", () => element.replaceChildren());
  onAnswer(widget, "clip", (value) => {
    if (!value.parts) return element.replaceChildren();
    const widest = Math.max(0.25, ...value.parts.map(({ support }) => Math.abs(support)));
    element.replaceChildren(
      el(
        "div",
        { class: "stack contributions", "aria-busy": Boolean(value.pending) },
        el("h3", { class: "eyebrow" }, `What each part adds to “${value.label}”`),
        el(
          "ul",
          {},
          value.parts.map((part) => contribution(part, widest)),
        ),
        el(
          "p",
          { class: "note" },
          value.pending
            ? "Leaving each part out in turn…"
            : "Points of probability lost when the part is left out. A part that points left speaks against the answer.",
        ),
      ),
    );
  });
}
