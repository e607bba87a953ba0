// The deeper views of a run. One is open at a time, and none is computed until it is opened.

import { action, dataTable, dropdown, shareBar } from "../controls.js";
import { el, redraw } from "../elements.js";
import { classifierName, emotionName } from "../names.js";
import { counted, points, signed, whole } from "../numbers.js";
import { state } from "../state.js";
import { reliabilityChart, rocChart } from "./charts.js";
import { place, shownRun } from "./place.js";
import { HEADLINE_METRIC, scoreText } from "./scores.js";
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
    const titles = { ...run.metrics, ...run.rating_metrics };
    const metric = [chosen.metric, HEADLINE_METRIC, ...Object.keys(titles)].find((name) => name in titles);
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
        dropdown("Score", Object.entries(titles), metric, (metric) => choose({ metric })),
      ),
      sideBySide(tables, (rows) =>
        dataTable(
          `Scores by ${by}`,
          [by.replaceAll("_", " "), "Clips", titles[metric]],
          rows.map((row) => [
            row.name,
            whole(row.clips),
            shareBar(Math.max(row[metric] ?? 0, 0), "var(--accent)", scoreText(metric, row[metric])),
          ]),
        ),
      ),
    ];
  }

  async function comparison() {
    const { run } = state;
    const among = (names, wanted, fallback) => (names.includes(wanted) ? wanted : fallback);
    const named = (names, described) => names.map((name) => [name, classifierName(name, described)]);
    const runs = state.offer.runs.filter(
      (other) => other.done > 0 && (other.comparable.length > 0 || other.id === place.run),
    );
    const ours = run.scored;
    const earlier =
      runs.find(({ id }) => id === chosen.baseline) ??
      runs.find(({ id, corpus }) => id !== place.run && corpus === run.info.corpus) ??
      runs.find(({ id }) => id === place.run);
    const theirs = earlier.id === place.run ? ours : earlier.comparable;
    const classifier = among(ours, chosen.classifier, ours.at(-1));
    const twin = earlier.id === place.run ? ours[0] : among(theirs, classifier, theirs[0]);
    const pair = {
      baseline: earlier.id,
      baseline_classifier: among(theirs, chosen.baseline_classifier, twin),
      classifier,
    };
    const gain = ({ name }, value) => (name in run.rating_metrics ? signed(value, 3) : signed(value * 100, 1));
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
        dropdown("Before: classifier", named(theirs, earlier), pair.baseline_classifier, (name) =>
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
            run.metrics[row.name] ?? run.rating_metrics[row.name],
            scoreText(row.name, row.before),
            scoreText(row.name, row.after),
            gain(row, row.difference),
            `${gain(row, row.low)} to ${gain(row, row.high)}`,
          ]),
        ),
      ],
    ];
  }

  function foldTable({ rows, mean, sd }, classifier) {
    const titles = Object.entries({ ...state.run.metrics, ...state.run.rating_metrics }).filter(
      ([name]) => name in mean,
    );
    const line = (name, clips, scores) => [name, clips, ...titles.map(([metric]) => scoreText(metric, scores[metric]))];
    return dataTable(
      `Scores by fold: ${classifierName(classifier)}`,
      ["Fold", "Clips", ...titles.map(([, title]) => title)],
      [
        ...rows.map((row) => line(row.name, whole(row.clips), row)),
        line(el("b", {}, "Mean"), "", mean),
        line(el("b", {}, "SD"), "", sd),
      ],
    );
  }

  async function methods() {
    const found = await look("methods");
    return (
      found && [
        el("p", { class: "methods" }, found.paragraph),
        found.command && el("pre", { class: "command", tabindex: 0 }, found.command),
      ]
    );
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
      ...(Object.keys(run.folds).length && { Folds: () => sideBySide(run.folds, foldTable) }),
      ...(run.labelling.length && {
        "Per label": perClass,
        "ROC curves": async () => sideBySide(await look("roc"), rocChart),
        Reliability: async () => sideBySide(await look("reliability"), reliabilityChart),
      }),
      ...(run.scored.length && run.slice_columns.length && { Slices: slices }),
      ...(run.scored.length && { "Compare runs": comparison }),
      Methods: methods,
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
