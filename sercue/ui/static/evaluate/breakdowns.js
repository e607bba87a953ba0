// The deeper views of a run. One is open at a time, and none is computed until it is opened.

import { action, dataTable, dropdown, shareBar } from "../controls.js";
import { el, redraw } from "../elements.js";
import { classifierName, emotionName } from "../names.js";
import { counted, points, signed, whole } from "../numbers.js";
import { state } from "../state.js";
import { reliabilityChart, rocChart } from "./charts.js";
import { place, shownRun } from "./place.js";
import { HEADLINE_METRIC } from "./scores.js";
import { lookUp, overtake } from "./tab.js";

export function breakdownsPanel({ onpick }) {
  const [buttons, body] = [el("div", { class: "row" }), el("div", { class: "card stack", hidden: true })];
  const node = el("section", { class: "stack", "aria-label": "More about this run" }, buttons, body);
  const chosen = { view: null };
  let drawing = null;

  const look = (name, values) => lookUp(name, { run: shownRun(), ...values }, "breakdown");

  function choose(changes) {
    Object.assign(chosen, changes);
    draw();
  }

  const sideBySide = (parts, drawPart) =>
    parts &&
    el(
      "div",
      { class: "pair" },
      Object.entries(parts).map(([classifier, part]) =>
        el("div", { class: "stack" }, el("h3", {}, classifierName(classifier)), drawPart(part, classifier)),
      ),
    );

  const labelTable = (title, unit, scores) =>
    scores &&
    dataTable(
      `Scores by label: ${title}`,
      [title, "Precision", "Recall", "F1", unit],
      scores.per_class.map((row) => [
        emotionName(row.name),
        points(row.precision),
        points(row.recall),
        points(row.f1),
        whole(row.clips),
      ]),
    );

  const perClass = () =>
    sideBySide(state.run.scores, (scores, classifier) => [
      labelTable("Label", "Clips", scores),
      labelTable("Listeners", "Votes", state.run.listeners?.[classifier]),
    ]);

  async function slices() {
    const { run } = state;
    const by = run.slice_columns.includes(chosen.by) ? chosen.by : run.slice_columns[0];
    const metric = chosen.metric ?? HEADLINE_METRIC;
    const tables = await look("slices", { by });
    return [
      el(
        "div",
        { class: "row" },
        dropdown(
          "Slice by",
          run.slice_columns.map((name) => [name, name.replaceAll("_", " ")]),
          by,
          (by) => choose({ by }),
        ),
        dropdown("Score", Object.entries(run.metrics), metric, (metric) => choose({ metric })),
      ),
      sideBySide(tables, (rows) =>
        dataTable(
          `Scores by ${by}`,
          [by.replaceAll("_", " "), "Clips", run.metrics[metric]],
          rows.map((row) => [
            row.name,
            whole(row.clips),
            shareBar(Math.max(row[metric], 0), "var(--accent)", points(row[metric])),
          ]),
        ),
      ),
    ];
  }

  async function comparison() {
    const { run } = state;
    const among = (names, wanted, fallback) => (names.includes(wanted) ? wanted : fallback);
    const named = (names) => names.map((name) => [name, classifierName(name)]);
    const runs = state.offer.runs.filter((other) => other.done > 0);
    const ours = Object.keys(run.scores);
    const earlier =
      runs.find(({ id }) => id === chosen.baseline) ??
      runs.find(({ id, corpus }) => id !== place.run && corpus === run.info.corpus) ??
      runs.find(({ id }) => id === place.run);
    const classifier = among(ours, chosen.classifier, ours.at(-1));
    const twin = earlier.id === place.run ? ours[0] : among(earlier.classifiers, classifier, earlier.classifiers[0]);
    const pair = {
      baseline: earlier.id,
      baseline_classifier: among(earlier.classifiers, chosen.baseline_classifier, twin),
      classifier,
    };
    const found = await look("comparison", pair);
    return [
      el(
        "div",
        { class: "fields" },
        dropdown(
          "Before: run",
          runs.map(({ id, title }) => [id, title]),
          earlier.id,
          (baseline) => choose({ baseline }),
        ),
        dropdown("Before: classifier", named(earlier.classifiers), pair.baseline_classifier, (name) =>
          choose({ baseline_classifier: name }),
        ),
        dropdown("After: this run's classifier", named(ours), classifier, (name) => choose({ classifier: name })),
      ),
      found && [
        el(
          "div",
          { class: "row" },
          el(
            "span",
            { class: `badge ${found.significant ? "good" : ""}` },
            found.significant ? "Significant" : "Not significant",
          ),
          el("p", {}, found.summary),
        ),
        Object.entries(found.caveats).map(([side, lines]) =>
          el(
            "p",
            { class: "note" },
            el("b", {}, `${{ before: "Before", after: "After", both: "Both" }[side]}: `),
            lines.join(" "),
          ),
        ),
        el(
          "div",
          { class: "row" },
          ["fixed", "broken"].map((change) =>
            action(`Show the ${whole(found[change])} ${change}`, () => onpick({ ...pair, change }), {
              disabled: !found[change],
            }),
          ),
        ),
        dataTable(
          "Scores before and after",
          ["Score", "Before", "After", "Difference", "95% interval"],
          found.table.map((row) => [
            run.metrics[row.name] ?? row.name,
            points(row.before),
            points(row.after),
            signed(row.difference * 100, 1),
            `${signed(row.low * 100, 1)} to ${signed(row.high * 100, 1)}`,
          ]),
        ),
      ],
    ];
  }

  const skipped = (run) => [
    run.skipped > run.info.skipped.length &&
      el("p", { class: "note" }, `The first ${run.info.skipped.length} of ${whole(run.skipped)}.`),
    dataTable(
      "Skipped clips",
      ["File", "Reason"],
      run.info.skipped.map(({ file, reason }) => [file, reason]),
    ),
  ];

  async function draw() {
    const { run } = state;
    const views = {
      "Per label": perClass,
      "ROC curves": async () => sideBySide(await look("roc"), rocChart),
      Reliability: async () => sideBySide(await look("reliability"), reliabilityChart),
      ...(run.slice_columns.length && { Slices: slices }),
      "Compare runs": comparison,
      ...(run.skipped && { [counted(run.skipped, "skipped clip")]: () => skipped(run) }),
    };
    redraw(
      buttons,
      Object.keys(views).map((view) =>
        action(view, () => choose({ view: view === chosen.view ? null : view }), {
          class: "button disclosure",
          "aria-expanded": view === chosen.view,
        }),
      ),
    );
    overtake("breakdown");
    const turn = (drawing = views[chosen.view]?.());
    const content = await turn;
    if (turn !== drawing) return;
    redraw(body, content);
    body.hidden = !content;
  }

  return { node, show: draw };
}
