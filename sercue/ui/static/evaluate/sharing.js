// The files that a run can be saved as, and the way back in for annotations.

import { saveFile } from "../calls.js";
import { action, dropdown } from "../controls.js";
import { el, redraw } from "../elements.js";
import { counted, whole } from "../numbers.js";
import { state } from "../state.js";
import { place, shownRun } from "./place.js";
import { command, complain, sendFile, tab, tell } from "./tab.js";

const TABLES = {
  "Export CSV": ".csv",
  "Export XLSX": ".xlsx",
  "Export Parquet": ".parquet",
  "Export HTML report": ".html",
};

export async function exportFile(suffix, options = {}) {
  tell("Writing the file…");
  const run = shownRun();
  await state.unsaved.flush();
  const lacking = state.unsaved.waiting(run.id).length;
  const file = await command("export", { run, suffix, ...options });
  if (!file) return;
  saveFile(file);
  if (lacking) complain("unsaved", `Exported ${file.name} without ${counted(lacking, "unsaved change")}.`);
  else tell(`Exported ${file.name}.`);
}

// A frame may not be allowed to write to the clipboard.
const copyLink = () =>
  navigator.clipboard.writeText(location.href).then(
    () => tell("The link to this run, filter and clip is copied."),
    () => complain("link", `The browser did not allow copying. The link is ${location.href}`),
  );

export function sharingPanel({ onimported, ondeleted }) {
  const importer = el("input", {
    type: "file",
    accept: ".csv,.tsv,.xlsx,.parquet",
    hidden: true,
    onchange: importFile,
  });
  const paper = el("div", { class: "row for-paper" });
  const chosen = { figure: "", beside: "" };

  async function deleteRun() {
    if (!confirm("Delete this run? Your annotations are kept.")) return;
    const { run } = place;
    if ((await state.unsaved.settle(run, "Deleting the run")) && (await command("delete_run", { run })))
      await ondeleted();
  }

  async function importFile() {
    const [[file], { run }] = [importer.files, place];
    importer.value = "";
    if (!file || !(await state.unsaved.settle(run, "Importing"))) return;
    const upload = await sendFile(file, "import_annotations");
    const imported = upload && (await command("import_annotations", { run, upload }));
    if (!imported) return;
    const others = imported.unknown ? ` ${whole(imported.unknown)} more are not in this run.` : "";
    tell(`Imported annotations for ${counted(imported.applied, "clip")}.${others}`);
    onimported();
  }

  function show() {
    const figures = Object.entries(state.run.figures);
    const others = state.offer.runs
      .filter(({ id, done }) => done > 0 && id !== place.run)
      .map(({ id, title }) => [id, title]);
    if (!(chosen.figure in state.run.figures)) chosen.figure = figures[0]?.[0];
    if (!others.some(([id]) => id === chosen.beside)) chosen.beside = "";
    const save = (suffix, options) => exportFile(suffix, { beside: chosen.beside ? [chosen.beside] : [], ...options });
    const draw = (suffix) =>
      save(suffix, { figure: chosen.figure, merged: place.merged && chosen.figure === "matrix" });
    redraw(
      paper,
      figures.length > 0 && [
        action("LaTeX table", () => save(".tex")),
        dropdown("Figure", figures, chosen.figure, (figure) => (chosen.figure = figure)),
        action("Figure as PDF", () => draw(".pdf")),
        action("Figure as SVG", () => draw(".svg")),
      ],
      action("Methods as text", () => save(".txt")),
      others.length > 0 &&
        dropdown("Beside another run", [["", "None"], ...others], chosen.beside, (id) => (chosen.beside = id)),
    );
  }

  const node = el(
    "div",
    { class: "card stack sharing", hidden: true },
    el(
      "div",
      { class: "row" },
      Object.entries(TABLES).map(([text, suffix]) => action(text, () => exportFile(suffix))),
      action("Import annotations", () => importer.click()),
      action("Copy link", copyLink, { hidden: !navigator.clipboard }),
      el("span", { class: "note" }, "Tables hold every prediction and your annotations."),
      !tab.props.public && action("Delete run", deleteRun, { class: "link delete" }),
      importer,
    ),
    el("h3", { class: "eyebrow" }, "For a paper"),
    paper,
  );
  return { node, show };
}
