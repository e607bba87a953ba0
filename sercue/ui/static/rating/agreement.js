// How far the raters agree: overall, by label, by rater, and which labels they confuse.

import { dataTable } from "../controls.js";
import { el, redraw } from "../elements.js";
import { matrixTable } from "../evaluate/matrix.js";
import { emotionName } from "../names.js";
import { counted, percent, whole } from "../numbers.js";

const figure = (value) => value?.toFixed(2).replace("-", "−") ?? "–";
const range = ({ interval }) => (interval[0] == null ? "–" : interval.map(figure).join(" to "));
const part = (title, ...content) => el("div", { class: "stack" }, el("h3", {}, title), content);

const alphaTile = (title, alpha) =>
  el(
    "div",
    { class: "alpha" },
    el("span", { class: "eyebrow" }, title),
    el("b", {}, `α ${figure(alpha.value)}`),
    el("span", { class: "note" }, `95%: ${range(alpha)} · ${counted(alpha.clips, "clip")}`),
  );

const kappaTable = (title, rows, name) =>
  rows.length > 0 &&
  part(
    title,
    dataTable(
      title,
      ["Rater", "Clips", "Same label", "Cohen’s κ"],
      rows.map((row) => [name(row), whole(row.clips), percent(row.same), figure(row.kappa)]),
    ),
  );

export function agreementPanel({ lookUp, overtake }, { onpick }) {
  const node = el("section", { class: "card stack agreement", hidden: true, "aria-label": "Agreement" });
  let [source, picked] = [null, [-1, -1]];

  function draw(found) {
    const { alpha, scales, pairs, rest, labels, confusion } = found;
    const matrix = () =>
      matrixTable({
        name: "raters",
        title: "The raters’ confusion matrix",
        corner: "one said ↓ another →",
        labels,
        confusion,
        normalised: true,
        picked,
        describe: (row, column, share) => `One rater said ${labels[row]}, another ${labels[column]}: ${percent(share)}`,
        onpick(row, column) {
          picked = [row, column];
          draw(found);
          onpick([labels[row], labels[column]]);
        },
      });
    const measured = [
      ["Labels, nominal", alpha],
      ...Object.entries(scales).map(([name, x]) => [`${name}, interval`, x]),
    ].filter(([, x]) => x.clips);
    const lacking = source.task
      ? "It shows once two raters have rated the same clip."
      : "This corpus has no clip with two votes.";
    redraw(
      node,
      el(
        "div",
        { class: "row" },
        el("h2", {}, "Agreement"),
        el(
          "span",
          { class: "note" },
          measured.length
            ? `Krippendorff’s α over ${counted(found.ratings, "rating")}: 0 is chance, 1 is perfect.`
            : lacking,
        ),
      ),
      measured.length > 0 &&
        el(
          "div",
          { class: "alphas" },
          measured.map((entry) => alphaTile(...entry)),
        ),
      alpha.clips > 0 &&
        el(
          "div",
          { class: "pair" },
          part("What the raters confuse", matrix(), el("p", { class: "note" }, "Click a cell to hear its clips.")),
          part(
            "By label",
            dataTable(
              "Agreement by label",
              ["Label", "α", "95% interval"],
              labels.map((label) => [
                emotionName(label),
                figure(alpha.by_label[label].value),
                range(alpha.by_label[label]),
              ]),
            ),
          ),
          kappaTable("Each rater against the rest", rest, ({ rater }) => rater),
          kappaTable("Pairs of raters", pairs, ({ first, second }) => `${first} and ${second}`),
        ),
    );
    node.hidden = false;
  }

  async function refresh() {
    const found = await lookUp("agreement_of", { source });
    if (found) draw(found);
  }

  function clear(shown) {
    overtake("agreement_of");
    [source, picked, node.hidden] = [shown, [-1, -1], true];
  }

  return { node, refresh, clear };
}
