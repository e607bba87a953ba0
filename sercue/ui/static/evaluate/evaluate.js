// The Evaluate tab: which run is shown, what must be known about it, and how its panels work together.

import { action, dropdown } from "../controls.js";
import { el, redraw } from "../elements.js";
import { assignColours } from "../names.js";
import { counted } from "../numbers.js";
import { state } from "../state.js";
import { breakdownsPanel } from "./breakdowns.js";
import { explorerPanel } from "./explorer.js";
import { jobPanel } from "./job.js";
import { filled, linked, place, readLink, shownRun, writeLink } from "./place.js";
import { scoresPanel } from "./scores.js";
import { setupPanel } from "./setup.js";
import { sharingPanel } from "./sharing.js";
import { summaryPanel } from "./summary.js";
import { command, complain, lookUp, notice, overtake, tab, withdraw } from "./tab.js";
import { unsavedQueue } from "./unsaved.js";

export default function mount(widget) {
  const { element, props } = widget;
  Object.assign(tab, widget);
  let wanted = {}; // what the next overview is to draw besides the scores, even if a later one overtakes it

  const unsaved = (state.unsaved = unsavedQueue({
    onchange: () => explorer.drawMarks(),
    onsaved(entry, history) {
      explorer.saved(entry, history);
      if ("label" in entry.changes) rescore();
    },
  }));
  const setup = setupPanel({ start, onchange: refreshClassifiers });
  const explorer = explorerPanel({ onselect: () => scores.mark(), onundone: rescore });
  const breakdowns = breakdownsPanel({ onpick: pick });
  const scores = scoresPanel({
    onpick: pick,
    onchange(changes) {
      // A cell of the merged matrix is no cell of the plain one.
      if ("merged" in changes) place.filter = filled({ ...place.filter, true: "", predicted: "" });
      Object.assign(place, changes);
      const focused = document.activeElement.dataset.key;
      leaveRun();
      showRun().then(() =>
        scores.node.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true }),
      );
    },
    ontrain: !props.public && ((classifier) => openSetup({ ...state.run.settings, train: classifier })),
  });
  const job = jobPanel({
    onrun: (id, { takeOver }) => (takeOver || !place.run ? switchTo(id) : id === place.run && rescore()),
    async onend({ run, corpus }, { takeOver }) {
      withdraw("start");
      await (run && takeOver ? switchTo(run) : reload());
      if (corpus && !state.run?.has_audio) openSetup({ corpus });
    },
  });
  const summary = summaryPanel({ onpick: pick });
  const sharing = sharingPanel({ onimported: showRun, ondeleted: () => switchTo("") });
  const [runBar, caveats] = [el("div", { class: "row run-bar" }), el("div", { class: "stack caveats" })];
  const results = el(
    "div",
    { class: "stack results", hidden: true },
    caveats,
    scores.node,
    summary.node,
    breakdowns.node,
    explorer.node,
  );

  function pick(filter, options) {
    explorer.select(filter, options);
    explorer.reveal();
  }

  async function start(name, values) {
    withdraw("job");
    const started = await command(name, values, "start");
    if (!started) return;
    setup.node.hidden = true;
    job.follow(started.job, { leading: true });
    drawRunBar();
    if (state.run) drawCaveats();
    job.node.scrollIntoView({ block: "nearest" });
  }

  async function refreshClassifiers() {
    Object.assign(state.offer, await lookUp("offered_classifiers"));
  }

  function openSetup(wanted) {
    setup.show(wanted);
    drawRunBar();
    setup.node.focus();
  }

  function drawRunBar() {
    const disclosure = (text, panel, open) =>
      action(
        text,
        () => {
          if (panel.hidden) open();
          else panel.hidden = true;
          if (setup.node.hidden) overtake("preview", "estimate", "start");
          drawRunBar();
        },
        { class: "button disclosure", "aria-expanded": !panel.hidden },
      );
    redraw(
      runBar,
      state.offer.runs.length > 0 &&
        dropdown(
          "Run",
          state.offer.runs.map(({ id, title }) => [id, title]),
          place.run,
          switchTo,
        ),
      place.run && disclosure("Export and import", sharing.node, () => (sharing.node.hidden = false)),
      disclosure("New run", setup.node, openSetup),
    );
  }

  function missingAudio() {
    const { title, ...download } = state.run.download ?? {};
    return el(
      "p",
      { class: "badge missing-audio" },
      "The audio of this run is not here. ",
      title && [action(`Download ${title}`, () => start("start_download", download), { class: "link" }), ". "],
      !props.public && ["If you have the corpus, start sercue with ", el("code", {}, "--data"), " and its folder."],
    );
  }

  function drawCaveats() {
    const { info, has_audio } = state.run;
    const again = (text) => action(text, () => start(state.run.repeatable, { run: place.run }), { class: "link" });
    redraw(
      caveats,
      el(
        "p",
        { class: "note" },
        el("b", {}, `${info.corpus}, split “${info.split}”, ${counted(state.run.clips, "clip")}. `),
        state.run.caveats.join(" "),
        " ",
        state.run.repeatable &&
          job.node.hidden &&
          (!info.finished ? again("Resume this run") : state.run.shipped && again("Run it afresh")),
      ),
      has_audio === null && missingAudio(),
    );
    redraw(explorer.banner, has_audio === null && missingAudio());
  }

  async function showRun({ explore = true } = {}) {
    wanted.explore ||= explore;
    const overview = await lookUp("overview", { run: shownRun(), merged: place.merged });
    if (overview) await drawRun(overview);
  }

  function rescore() {
    return state.run && !results.inert && showRun({ explore: false });
  }

  async function drawRun(overview) {
    const { explore, fromLink } = wanted;
    [state.run, wanted, results.hidden, results.inert] = [overview, {}, false, false];
    assignColours(overview.labels, overview.merged);
    const explored = explorer.show({ explore, fromLink });
    drawCaveats();
    scores.show();
    breakdowns.show();
    sharing.show();
    summary.node.hidden = overview.scored.length > 0;
    if (summary.node.hidden) overtake("summary");
    else summary.show();
    await explored;
  }

  // What is on screen no longer matches `place`, so it takes no input and no answer until it is redrawn.
  function leaveRun() {
    results.inert = true;
    explorer.leave();
    overtake("overview", "intervals", "scatters", "summary", "breakdown");
  }

  async function reload() {
    const offered = await lookUp("offer");
    if (!offered) return;
    state.offer = offered;
    unsaved.belongTo(state.offer.owner);
    if (place.run && !state.offer.runs.some(({ id }) => id === place.run)) {
      complain("link", "The run in this link is not on this machine.");
      Object.assign(place, { run: "", clip: "", filter: {} });
      leaveRun();
    }
    place.run ||= state.offer.runs.find(({ done }) => done > 0)?.id ?? "";
    if (state.offer.job && !state.offer.job.ended) job.follow(state.offer.job);
    if (!place.run) [state.run, results.hidden, sharing.node.hidden] = [null, true, true];
    if (!place.run && job.node.hidden) setup.show();
    drawRunBar();
    if (place.run) await showRun();
  }

  function switchTo(run) {
    if (run !== place.run) {
      Object.assign(place, { run, clip: "", filter: {}, merged: false });
      withdraw("link", "export", "delete_run", "import_annotations", "undo", "export_contours");
      leaveRun();
    }
    return reload();
  }

  async function followLink() {
    const before = { ...place };
    readLink();
    withdraw("link");
    // Back and Forward bring the scroll position with them.
    const revealing = place.clip && !(state.run && history.state?.visited);
    if (state.run && !results.inert && ["run", "corrected", "merged"].every((name) => place[name] === before[name])) {
      const explored = explorer.show({ explore: true, fromLink: true });
      scores.draw();
      await explored;
    } else {
      wanted.fromLink = true;
      leaveRun();
      await reload();
    }
    if (revealing && state.run) explorer.reveal();
  }

  element.append(el("div", { class: "stack" }, runBar, sharing.node, setup.node, job.node, results), notice);
  // Nothing is fetched until the tab is first opened.
  let [opening, wasVisible] = [null, false];
  addEventListener("hashchange", () => linked().run && opening && followLink());
  new ResizeObserver(() => {
    if (element.checkVisibility() === wasVisible) return;
    wasVisible = !wasVisible;
    opening ??= followLink();
    if (state.run) writeLink({ step: false });
  }).observe(element);
}
