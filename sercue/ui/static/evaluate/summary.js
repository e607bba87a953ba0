// What a classifier heard in a run that has no labels, by speaker and by recording.

import { action, dataTable, dropdown } from "../controls.js";
import { el, redraw } from "../elements.js";
import { classifierName, emotionColour, emotionName } from "../names.js";
import { counted, decimal, percent, roughly, whole } from "../numbers.js";
import { state } from "../state.js";
import { shownRun } from "./place.js";
import { lookUp } from "./tab.js";

const GROUPS = { speaker: "Speaker", file: "Recording" };

const spoken = (seconds) => (seconds ? (seconds < 90 ? `${seconds.toFixed(1)} s` : roughly(seconds)) : "–");

export function summaryPanel({ onpick }) {
  const node = el("section", { class: "card stack summary", "aria-label": "Summary" });
  let chosen = null;

  function table(by, { rows, total }, classifier) {
    const [labels, scales] = [state.run.info.outputs[classifier], state.run.info.ratings[classifier] ?? []];
    const pick = (row, predicted = "") =>
      onpick({ classifier, [by]: row.name, predicted, sort: predicted ? "" : "corpus" });
    const part = (row, label, count) =>
      el("i", {
        title: `${label}: ${counted(count, "clip")}`,
        style: { flex: count, background: emotionColour(label) },
        onclick: () => pick(row, label),
      });
    function heard(row) {
      const most = Math.max(...row.counts);
      const parts = el(
        "span",
        { class: "parts" },
        row.counts.map((count, i) => count > 0 && part(row, labels[i], count)),
      );
      return el(
        "div",
        { class: "mix" },
        parts,
        most > 0 &&
          el(
            "span",
            { class: "note" },
            `${percent(most / row.clips)} `,
            el("bdi", {}, labels[row.counts.indexOf(most)]),
          ),
      );
    }
    const line = (row) => [
      action(row.name, () => pick(row), { class: "link" }),
      whole(row.clips),
      spoken(row.seconds),
      ...(labels.length ? [heard(row)] : []),
      ...row.ratings.map((mean) => decimal(mean)),
    ];
    const columns = [
      GROUPS[by],
      "Clips",
      "Speech",
      ...(labels.length ? ["Heard as"] : []),
      ...scales.map((scale) => `Mean ${scale}`),
    ];
    return el(
      "div",
      { class: "stack", "data-by": by },
      dataTable(`Summary by ${GROUPS[by].toLowerCase()}`, columns, rows.map(line)),
      total > rows.length && el("p", { class: "note" }, `The first ${whole(rows.length)} of ${whole(total)}.`),
    );
  }

  async function show(classifier = chosen) {
    const { answering, info } = state.run;
    chosen = classifier = answering.includes(classifier) ? classifier : answering.at(-1);
    const found = await lookUp("summary", { run: shownRun(), classifier });
    if (!found) return;
    const groups = Object.keys(GROUPS).filter((by) => found[by].total > 0);
    const heard = info.outputs[classifier].filter((_, i) => found.file.rows.some((row) => row.counts[i] > 0));
    redraw(
      node,
      el(
        "div",
        { class: "row spread" },
        el(
          "div",
          {},
          el("h2", {}, "What was heard"),
          el("p", { class: "note" }, "There is nothing to score against. Click a name or a colour to open its clips."),
        ),
        answering.length > 1 &&
          dropdown(
            "According to",
            answering.map((name) => [name, classifierName(name)]),
            classifier,
            show,
          ),
      ),
      el(
        "div",
        { class: "pair" },
        groups.map((by) => table(by, found[by], classifier)),
      ),
      el(
        "ul",
        { class: "legend" },
        heard.map((label) => el("li", {}, emotionName(label))),
      ),
    );
  }

  return { node, show };
}
