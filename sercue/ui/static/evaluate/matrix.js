// A confusion matrix whose cells are buttons. It is one tab stop; the arrow keys move within it.

import { el, fill } from "../elements.js";
import { classifierName, emotionName } from "../names.js";
import { counted, percent, whole } from "../numbers.js";
import { place } from "./place.js";

const MATRIX_STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

const MANY_LABELS = 12;

// Column headings that fit a cell and stay distinct, or null where the names must stand upright.
function shortNames(labels) {
  if (labels.length <= 3 && labels.every((label) => label.length <= 10)) return labels;
  const short = (label) =>
    label
      .split("+")
      .map((part) => [...part].slice(0, 3).join(""))
      .join("+");
  const usual = labels.every((label) => label.length <= 3 || /^[a-z+]+$/.test(label));
  return usual && labels.length <= MANY_LABELS && new Set(labels.map(short)).size === labels.length
    ? labels.map(short)
    : null;
}

function moveInMatrix(event) {
  const [step, cell] = [MATRIX_STEPS[event.key], event.target.closest("td")];
  if (!step || !cell) return;
  event.preventDefault();
  const row = event.currentTarget.rows[cell.parentNode.rowIndex + step[0]];
  row?.cells[cell.cellIndex + step[1]]?.querySelector("button")?.focus();
}

export function confusionMatrix(classifier, { labels, confusion }, { normalised, onpick }) {
  const node = matrixTable({
    name: classifier,
    title: `Confusion matrix of ${classifierName(classifier)}`,
    corner: "true ↓ said →",
    labels,
    confusion,
    normalised,
    picked: [-1, -1],
    describe: (row, column, share) =>
      `${labels[row]} taken for ${labels[column]}: ${counted(confusion[row][column], "clip")}, ${percent(share)}`,
    onpick: (row, column) => onpick({ classifier, true: labels[row], predicted: labels[column] }),
  });
  const cells = node.querySelectorAll("button");
  let [marked] = cells;

  // Shows which cell the explorer lists. Drawing a large matrix again is slow, and loses its scrolling.
  function mark() {
    const { filter } = place;
    const [row, column] = [filter.true, filter.predicted].map((label) => labels.indexOf(label));
    const picked = filter.classifier === classifier && row >= 0 && column >= 0;
    fill(marked, { "aria-pressed": false, tabindex: -1 }, []);
    marked = fill(cells[picked ? row * labels.length + column : 0], { "aria-pressed": picked, tabindex: 0 }, []);
  }
  mark();
  return { node, mark };
}

export function matrixTable({ name, title, corner, labels, confusion, normalised, picked, describe, onpick }) {
  const tabStop = picked.includes(-1) ? [0, 0] : picked;
  const headings = shortNames(labels);
  const totals = confusion.map((row) => row.reduce((sum, count) => sum + count));

  function cell(row, column) {
    const clips = confusion[row][column];
    const share = clips / totals[row] || 0;
    const description = describe(row, column, share);
    return el(
      "td",
      {},
      el(
        "button",
        {
          class: `${row === column ? "right" : "wrong"} ${clips ? "" : "empty"}`,
          style: { "--share": share ** 0.7 }, // the power keeps rare mistakes visible
          "data-key": `${name} ${labels[row]} ${labels[column]}`,
          "aria-label": description,
          title: description,
          "aria-pressed": row === picked[0] && column === picked[1],
          tabindex: row === tabStop[0] && column === tabStop[1] ? 0 : -1,
          onclick: () => onpick(row, column),
        },
        labels.length > MANY_LABELS
          ? clips
            ? String(normalised ? Math.round(share * 100) : clips)
            : ""
          : normalised
            ? percent(share)
            : whole(clips),
      ),
    );
  }

  return el(
    "div",
    { class: `matrix ${headings ? "" : "upright"} ${labels.length > MANY_LABELS ? "large" : ""}` },
    el(
      "table",
      { "aria-label": title, onkeydown: moveInMatrix },
      el(
        "thead",
        {},
        el(
          "tr",
          {},
          el("td", { class: "axes" }, corner),
          labels.map((label, column) =>
            el("th", { scope: "col", abbr: label, title: label }, el("bdi", {}, headings?.[column] ?? label)),
          ),
        ),
      ),
      el(
        "tbody",
        {},
        labels.map((label, row) =>
          el(
            "tr",
            {},
            el("th", { scope: "row", title: label }, emotionName(label)),
            labels.map((_, column) => cell(row, column)),
          ),
        ),
      ),
    ),
  );
}
