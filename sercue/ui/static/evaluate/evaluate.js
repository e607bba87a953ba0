// The Evaluate tab: which run is shown, what must be known about it, and how its panels work together.

let offer = null; // the runs, corpora and models that this visitor may use
let shown = null; // the overview of the run on screen

const setup = setupPanel({ start });
const explorer = explorerPanel({ onselect: () => scores.draw(), onrelabel: () => showRun({ explore: false }) });
const breakdowns = breakdownsPanel({ onpick: pick, listRuns: () => offer.runs });
const scores = scoresPanel({
  onpick: pick,
  onchange(changes) {
    // A cell of the merged matrix is no cell of the plain one.
    if ("merged" in changes) place.filter = filled({ ...place.filter, true: "", predicted: "" });
    Object.assign(place, changes);
    showRun();
  },
  ontrain: !props.public && ((classifier) => openSetup({ ...shown.settings, train: classifier })),
});
const job = jobPanel({
  onrun: (id, { takeOver }) => (takeOver || !place.run ? switchTo(id) : id === place.run && showRun({ explore: false })),
  async onend({ run, corpus }, { takeOver }) {
    await (run && takeOver ? switchTo(run) : reload());
    if (corpus && !shown?.has_audio) openSetup({ corpus });
  },
});
const [runBar, caveats] = [el("div", { class: "row run-bar" }), el("div", { class: "stack caveats" })];
const results = el("div", { class: "stack results", hidden: true }, caveats, scores.node, breakdowns.node, explorer.node);
const sharing = el("div", { class: "card row sharing", hidden: true });
const importer = el("input", { type: "file", accept: ".csv,.tsv,.xlsx,.parquet", hidden: true, onchange: importFile });

function pick(filter) {
  explorer.select(filter);
  explorer.reveal();
}

async function start(name, values) {
  const started = await ask(name, values);
  if (!started) return;
  setup.node.hidden = true;
  job.follow(started.job, { leading: true });
  drawRunBar();
  if (shown) drawCaveats();
  job.node.scrollIntoView({ block: "nearest" });
}

function openSetup(wanted) {
  setup.show(offer, wanted);
  drawRunBar();
  setup.node.focus();
}

async function exportFile(suffix) {
  tell("Writing the file…");
  const file = await ask("export", { run: shownRun(), suffix });
  if (!file) return;
  el("a", { href: `${gradio_config.root}/gradio_api/file=${file.address}`, download: file.name }).click();
  tell(`Exported ${file.name}.`);
}

async function deleteRun() {
  if (!confirm("Delete this run? Your annotations are kept.")) return;
  if (await ask("delete_run", { run: place.run })) switchTo("");
}

async function importFile() {
  const [file] = importer.files;
  const sent = file && (await upload(file).catch(() => tell(`${file.name} could not be uploaded.`, { failed: true })));
  importer.value = "";
  const imported = sent && (await ask("import_annotations", { run: place.run, upload: { path: sent.path, name: file.name } }));
  if (!imported) return;
  tell(`Imported annotations for ${counted(imported.applied, "clip")}.${imported.unknown ? ` ${whole(imported.unknown)} more are not in this run.` : ""}`);
  showRun();
}

function drawRunBar() {
  const disclosure = (text, panel, open) => action(text, () => {
    if (panel.hidden) open();
    else panel.hidden = true;
    drawRunBar();
  }, { class: "button disclosure", "aria-expanded": !panel.hidden });
  redraw(runBar,
    offer.runs.length > 0 && dropdown("Run", offer.runs.map(({ id, title }) => [id, title]), place.run, switchTo),
    place.run && disclosure("Export and import", sharing, () => (sharing.hidden = false)),
    disclosure("New run", setup.node, openSetup));
}

function missingAudio() {
  const { title, ...download } = shown.download ?? {};
  return el("p", { class: "badge missing-audio" },
    "The audio of this run is not here. ",
    title && [action(`Download ${title}`, () => start("start_download", download), { class: "link" }), ". "],
    !props.public && ["If you have the corpus, start sercue with ", el("code", {}, "--data"), " and its folder."]);
}

function drawCaveats() {
  const { info, has_audio } = shown;
  // What concerns one classifier is said on its card.
  const carded = [...Object.keys(info.outputs), ...Object.keys(info.unavailable)];
  const general = shown.caveats.filter((line) => !carded.includes(line.split(" ")[0]));
  const again = (text) => action(text, () => start("repeat_run", { run: place.run }), { class: "link" });
  redraw(caveats,
    el("p", { class: "note" },
      el("b", {}, `${info.corpus}, split “${info.split}”, ${counted(shown.clips, "clip")}. `), general.join(" "), " ",
      shown.repeatable && job.node.hidden && (!info.finished ? again("Resume this run") : shown.shipped && again("Run it afresh"))),
    has_audio === null && missingAudio());
  redraw(explorer.banner, has_audio === null && missingAudio());
}

async function showRun({ explore = true } = {}) {
  const overview = await askLatest("overview", { run: shownRun(), merged: place.merged });
  if (!overview) return;
  [shown, results.hidden] = [overview, false];
  const explored = explorer.show(shown, { explore });
  drawCaveats();
  scores.show(shown);
  breakdowns.show(shown);
  await explored;
}

async function reload() {
  offer = (await ask("offer")) ?? offer;
  if (!offer) return;
  if (place.run && !offer.runs.some(({ id }) => id === place.run)) {
    tell("The run in this link is not on this machine.", { failed: true });
    Object.assign(place, { run: "", clip: "", filter: {} });
  }
  place.run ||= offer.runs.find(({ done }) => done > 0)?.id ?? "";
  if (offer.job && !offer.job.ended) job.follow(offer.job);
  if (!place.run) [shown, results.hidden, sharing.hidden] = [null, true, true];
  if (!place.run && job.node.hidden) setup.show(offer);
  drawRunBar();
  if (place.run) await showRun();
}

function switchTo(run) {
  if (run !== place.run) Object.assign(place, { run, clip: "", filter: {}, merged: false });
  return reload();
}

async function followLink() {
  readLink();
  const linkedClip = place.clip;
  await reload();
  if (linkedClip && shown) explorer.reveal();
}

fill(sharing, {}, [
  action("Export CSV", () => exportFile(".csv")),
  action("Export XLSX", () => exportFile(".xlsx")),
  action("Export Parquet", () => exportFile(".parquet")),
  action("Export HTML report", () => exportFile(".html")),
  action("Import annotations", () => importer.click()),
  action("Copy link", () => navigator.clipboard.writeText(location.href).then(() => tell("The link to this run, filter and clip is copied.")),
    { hidden: !navigator.clipboard }),
  el("span", { class: "note" }, "Tables hold every prediction and your annotations."),
  !props.public && action("Delete run", deleteRun, { class: "link delete" }),
  importer,
]);
element.append(el("div", { class: "stack" }, runBar, sharing, setup.node, job.node, results), notice);
addEventListener("hashchange", () => location.hash.includes("run=") && followLink());
// Nothing is fetched until the tab is first opened.
let opening = null;
new ResizeObserver(() => {
  if (element.checkVisibility()) opening ??= followLink();
  if (shown) writeLink();
}).observe(element);
