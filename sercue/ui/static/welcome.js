// What the page does, shown until the first clip, and how far the models have loaded.

import { el, problem, svg } from "./elements.js";
import { cueColour } from "./names.js";
import { onValue } from "./requests.js";
import { state } from "./state.js";

const steps = (classifiers) => [
  ["Five cues", "Pitch, volume and speaking rate are traced through your clip, and placed among other voices."],
  [
    `${classifiers.length} classifiers`.replace(/^2 /, "Two "),
    classifiers.map(({ title, about }) => el("span", {}, el("b", {}, title), about)),
  ],
  [
    "The reasons",
    "Change a cue, a word or the voice to see what moves the prediction, and find the moments that decided it.",
  ],
];
const SKETCHES = [
  "M0 40C40 40 50 14 90 16s50 30 90 26 45-36 85-34 50 38 90 34 45-22 80-20 45 20 85 22",
  "M0 66c30 0 35-26 65-26s35 28 65 28 40-38 70-38 35 36 70 36 40-24 70-24 35 28 70 28 60-22 110-12",
  "M0 88c70 0 90-18 160-18s100 20 170 20 110-24 190-14",
];

export default function mount(widget) {
  const { element } = widget;
  const status = el("div", { role: "status" });
  element.append(
    el(
      "section",
      { class: "card welcome" },
      svg(
        "svg",
        { viewBox: "-4 0 528 100", "aria-hidden": "true" },
        Object.keys(state.vocabulary.contours).map((cue, i) =>
          svg("path", { d: SKETCHES[i], style: { stroke: cueColour(cue) } }),
        ),
      ),
      el("h2", {}, "Say something, and see how it sounds"),
      el(
        "div",
        { class: "steps" },
        steps(widget.props.classifiers).map(([title, text]) => el("div", {}, el("h3", {}, title), el("p", {}, text))),
      ),
      status,
    ),
  );

  onValue(widget, (models) =>
    status.replaceChildren(
      models?.error
        ? problem(models.error)
        : el(
            "span",
            { class: `badge ${models?.ready ? "good" : ""}` },
            models?.ready ? "✓ Models ready" : (models?.progress ?? "Loading the models…"),
          ),
    ),
  );
}
