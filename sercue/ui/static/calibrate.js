// The guided lines, and the buttons that download, load or forget a calibration.

import { el, problem } from "./elements.js";
import { emotionColour } from "./names.js";
import { onValue } from "./requests.js";

const LARGEST_FILE = 1 << 20; // a calibration is a fraction of this
const KEPT = localStorage.isStandIn
  ? "This browser lets the page store nothing, so download the result to keep it."
  : "The result stays in this browser.";

export default function mount(widget) {
  const { element, props, trigger } = widget;
  const picker = el("input", {
    type: "file",
    accept: ".json",
    hidden: true,
    onchange: async () => {
      trigger("submit", { text: await picker.files[0].slice(0, LARGEST_FILE).text() });
      picker.value = "";
    },
  });

  const [actions, card, trouble] = [el("div"), el("div", { class: "cue-card", role: "status" }), el("div")];
  element.append(el("div", { class: "stack" }, actions, card, trouble));

  function nextLine(taken, calibrated) {
    if (taken === props.script.length) return [el("p", { class: "line" }, "Calibrating…")];
    const [, line, manner] = props.script[taken];
    if (calibrated && !taken)
      return [
        el("p", { class: "line" }, "Calibration is done."),
        el("p", { class: "note" }, `To calibrate again, record “${line}” ${manner}.`),
      ];
    return [
      el(
        "div",
        { class: "row" },
        props.script.map(([step], i) =>
          el("i", { class: "step", style: { background: i <= taken ? emotionColour(step) : "var(--line)" } }),
        ),
        el("span", { class: "note" }, `Line ${taken + 1} of ${props.script.length}. Say it ${manner}:`),
      ),
      el("p", { class: "line" }, `“${line}”`),
    ];
  }

  onValue(widget, (value) => {
    const { taken = 0, calibration, error } = value ?? {};
    const download = `data:application/json,${encodeURIComponent(calibration)}`;
    card.replaceChildren(...nextLine(taken, calibration));
    trouble.replaceChildren(error ? problem(error) : "");
    actions.replaceChildren(
      el(
        "div",
        { class: "row" },
        calibration && el("span", { class: "badge good" }, "✓ Calibrated"),
        el(
          "p",
          { class: "note about" },
          calibration
            ? "Your clips are now compared with your own voice. Record the lines again if you change microphone. "
            : "A few short lines teach sercue your voice and your microphone. ",
          KEPT,
        ),
        calibration && el("a", { class: "button", href: download, download: "sercue-calibration.json" }, "Download"),
        el("button", { class: "button", onclick: () => picker.click() }, "Load a calibration"),
        (calibration || taken > 0) &&
          el("button", { class: "button", onclick: () => trigger("clear") }, calibration ? "Forget" : "Start again"),
        picker,
      ),
    );
  });
}
