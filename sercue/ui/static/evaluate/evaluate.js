// The Evaluate tab: which run is shown, what must be known about it, and how its panels work together.

let offer = null; // the runs, corpora and models that this visitor may use
let shown = null; // the overview of the run on screen
let wanted = {}; // what the next overview is to draw besides the scores, even if a later one overtakes it

const unsaved = unsavedQueue({
  onchange: () => explorer.drawMarks(),
  onsaved(entry, history) {
    explorer.saved(entry, history);
    if ("label" in entry.changes) rescore();
  },
});
const setup = setupPanel({ start });
const explorer = explorerPanel({ onselect: () => scores.draw(), onundone: rescore });
const breakdowns = breakdownsPanel({ onpick: pick, listRuns: () => offer.runs });
const scores = scoresPanel({
  onpick: pick,
  onchange(changes) {
    // A cell of the merged matrix is no cell of the plain one.
    if ("merged" in changes) place.filter = filled({ ...place.filter, true: "", predicted: "" });
    Object.assign(place, changes);
    const focused = document.activeElement.dataset.key;
    leaveRun();
    showRun().then(() => scores.node.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true }));
  },
  ontrain: !props.public && ((classifier) => openSetup({ ...shown.settings, train: classifier })),
});
const job = jobPanel({
  onrun: (id, { takeOver }) => (takeOver || !place.run ? switchTo(id) : id === place.run && rescore()),
  async onend({ run, corpus }, { takeOver }) {
    withdraw("start");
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
  withdraw("job");
  const started = await command(name, values, "start");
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
  const run = shownRun();
  await unsaved.flush();
  const lacking = unsaved.waiting(run.id).length;
  const file = await command("export", { run, suffix });
  if (!file) return;
  el("a", { href: `${gradio_config.root}/gradio_api/file=${file.address}`, download: file.name }).click();
  if (lacking) complain("unsaved", `Exported ${file.name} without ${counted(lacking, "unsaved change")}.`);
  else tell(`Exported ${file.name}.`);
}

async function deleteRun() {
  if (!confirm("Delete this run? Your annotations are kept.")) return;
  const { run } = place;
  if ((await unsaved.settle(run, "Deleting the run")) && (await command("delete_run", { run }))) await switchTo("");
}

async function importFile() {
  const [[file], { run }] = [importer.files, place];
  importer.value = "";
  if (!file || !(await unsaved.settle(run, "Importing"))) return;
  const sent = await upload(file).catch(async () =>
    complain("import_annotations", (await connectionFault()) ?? `${file.name} could not be uploaded.`));
  const imported = sent && (await command("import_annotations", { run, upload: { path: sent.path, name: file.name } }));
  if (!imported) return;
  tell(`Imported annotations for ${counted(imported.applied, "clip")}.${imported.unknown ? ` ${whole(imported.unknown)} more are not in this run.` : ""}`);
  showRun();
}

function drawRunBar() {
  const disclosure = (text, panel, open) => action(text, () => {
    if (panel.hidden) open();
    else panel.hidden = true;
    if (setup.node.hidden) overtake("preview", "estimate_training", "start");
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
  wanted.explore ||= explore;
  const overview = await lookUp("overview", { run: shownRun(), merged: place.merged });
  if (overview) await drawRun(overview);
}

function rescore() {
  return shown && !results.inert && showRun({ explore: false });
}

async function drawRun(overview) {
  const { explore, fromLink } = wanted;
  [shown, wanted, results.hidden, results.inert] = [overview, {}, false, false];
  const explored = explorer.show(shown, { explore, fromLink });
  drawCaveats();
  scores.show(shown);
  breakdowns.show(shown);
  await explored;
}

// What is on screen no longer matches `place`, so it takes no input and no answer until it is redrawn.
function leaveRun() {
  results.inert = true;
  explorer.leave();
  overtake("overview", "intervals", "breakdown");
}

async function reload() {
  const offered = await lookUp("offer");
  if (!offered) return;
  offer = offered;
  unsaved.belongTo(offer.owner);
  if (place.run && !offer.runs.some(({ id }) => id === place.run)) {
    complain("link", "The run in this link is not on this machine.");
    Object.assign(place, { run: "", clip: "", filter: {} });
    leaveRun();
  }
  place.run ||= offer.runs.find(({ done }) => done > 0)?.id ?? "";
  if (offer.job && !offer.job.ended) job.follow(offer.job);
  if (!place.run) [shown, results.hidden, sharing.hidden] = [null, true, true];
  if (!place.run && job.node.hidden) setup.show(offer);
  drawRunBar();
  if (place.run) await showRun();
}

function switchTo(run) {
  if (run !== place.run) {
    Object.assign(place, { run, clip: "", filter: {}, merged: false });
    withdraw("link", "export", "delete_run", "import_annotations", "undo");
    leaveRun();
  }
  return reload();
}

async function followLink() {
  const before = { ...place };
  readLink();
  withdraw("link");
  // Back and Forward bring the scroll position with them.
  const revealing = place.clip && !(shown && history.state?.visited);
  if (shown && !results.inert && ["run", "corrected", "merged"].every((name) => place[name] === before[name])) {
    const explored = explorer.show(shown, { explore: true, fromLink: true });
    scores.draw();
    await explored;
  } else {
    wanted.fromLink = true;
    leaveRun();
    await reload();
  }
  if (revealing && shown) explorer.reveal();
}

// A frame may not be allowed to write to the clipboard.
const copyLink = () => navigator.clipboard.writeText(location.href).then(
  () => tell("The link to this run, filter and clip is copied."),
  () => complain("link", `The browser did not allow copying. The link is ${location.href}`));

fill(sharing, {}, [
  action("Export CSV", () => exportFile(".csv")),
  action("Export XLSX", () => exportFile(".xlsx")),
  action("Export Parquet", () => exportFile(".parquet")),
  action("Export HTML report", () => exportFile(".html")),
  action("Import annotations", () => importer.click()),
  action("Copy link", copyLink, { hidden: !navigator.clipboard }),
  el("span", { class: "note" }, "Tables hold every prediction and your annotations."),
  !props.public && action("Delete run", deleteRun, { class: "link delete" }),
  importer,
]);
element.append(el("div", { class: "stack" }, runBar, sharing, setup.node, job.node, results), notice);
// Nothing is fetched until the tab is first opened.
let [opening, wasVisible] = [null, false];
addEventListener("hashchange", () => {
  if (!linked().run) return;
  if (opening) followLink();
  if (!element.checkVisibility()) document.querySelector('#tabs [data-tab-id="evaluate"]').click();
});
new ResizeObserver(() => {
  if (element.checkVisibility() === wasVisible) return;
  wasVisible = !wasVisible;
  opening ??= followLink();
  if (shown) writeLink({ step: false });
}).observe(element);
