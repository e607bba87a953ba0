// The selected clips, a page at a time, beside the open one.

import { action, dropdown } from "../controls.js";
import { el, redraw } from "../elements.js";
import { clamp, counted, whole } from "../numbers.js";
import { state } from "../state.js";
import { annotationBar } from "./annotation.js";
import { clipLine } from "./evidence.js";
import { cueDifferences, FINER_FILTERS, finerFilters, selectionOf, selectionTitle } from "./filters.js";
import { keyQueue } from "./keys.js";
import { embeddingMap } from "./map.js";
import { openedClip } from "./opened.js";
import { amendLink, filled, linked, place, shownRun, writeLink } from "./place.js";
import { command, lookUp, overtake, tell } from "./tab.js";

const KEY_HELP = [
  ["J K", "next, previous"],
  ["P", "play"],
  ["1–9", "label"],
  ["F", "flag"],
  ["N", "note"],
  ["U", "undo"],
];
const NO_CLIPS = { clips: [], offset: 0, total: 0, size: 0 };

export function explorerPanel({ onselect, onundone }) {
  const [heading, sorting] = [el("div", { class: "row" }), el("div", { class: "row" })];
  const [finer, differences] = [el("div", { class: "stack" }), el("div", { class: "stack", hidden: true })];
  const [list, pager, steps] = [
    el("ul", { "aria-label": "Clips" }),
    el("div", { class: "row spread" }),
    el("div", { class: "row spread" }),
  ];
  const banner = el("div", { class: "banner" });
  const search = el("input", {
    type: "search",
    placeholder: "Search text or id",
    "aria-label": "Search transcripts and ids",
    oninput() {
      if (search.value !== "" && "text" in linked()) amendLink(); // a search is one step for Back
      refine({ text: search.value });
    },
  });
  const map = embeddingMap({ onregion: (region) => select({ region }), onclip: (id) => goTo({ around: id }) });
  const annotation = annotationBar({ onundo: () => keys.press("u") });
  const opened = openedClip({ steps, banner, onopen: jumpTo, annotation: annotation.node });
  const desk = el("div", { class: "desk" }, el("div", { class: "card stack listing" }, list, pager), opened.node);
  const node = el(
    "section",
    { class: "stack explorer", tabindex: -1, "aria-label": "Explorer" },
    el(
      "div",
      { class: "card stack" },
      el("div", { class: "row spread" }, heading, el("div", { class: "row tools" }, search, sorting)),
      finer,
      differences,
      map.node,
    ),
    desk,
  );
  const keys = keyQueue(node, {
    j: () => step(1),
    k: () => step(-1),
    u: () => keys.during(undo()),
    p: opened.play,
    ...annotation.keys,
  });
  const unfolded = { filters: false, map: false };
  let [page, loads] = [NO_CLIPS, 0];

  const position = () => page.clips.findIndex(({ id }) => id === place.clip);
  const refine = (changes) => select({ ...place.filter, ...changes });

  // `around` is the clip to open, if not the first.
  function select(filter, { around, play } = {}) {
    place.filter = filled({ classifier: place.filter.classifier, sort: place.filter.sort, ...filter });
    onselect();
    const listed = refresh(around);
    if (play) keys.press("p");
    return listed;
  }

  function haveRated() {
    state.toRate = { run: shownRun(), selection: selectionOf(place.filter) };
    document.querySelector('#tabs [data-tab-id="rate"]').click();
  }

  function drawTools() {
    const fold = (text, part) =>
      action(
        text,
        () => {
          unfolded[part] = !unfolded[part];
          drawTools();
        },
        { class: "button disclosure", "data-key": part, "aria-expanded": unfolded[part] },
      );
    const sorts = { ...state.run.sorts, ...(place.filter.scale && { confident_mistake: "Largest error" }) };
    const active = FINER_FILTERS.filter((name) => place.filter[name]).length;
    if (search.value !== (place.filter.text ?? "")) search.value = place.filter.text ?? "";
    redraw(
      sorting,
      dropdown("Sort by", Object.entries(sorts), place.filter.sort, (sort) => refine({ sort })),
      fold(active ? `Filters (${active})` : "Filters", "filters"),
      state.run.has_map && fold("Map", "map"),
    );
    redraw(finer, finerFilters(state.run, refine));
    finer.hidden = !unfolded.filters;
    map.node.hidden = !(unfolded.map && state.run.has_map);
    if (!map.node.hidden) map.show();
  }

  function drawList() {
    const { clips, offset, total, size } = page;
    const { classifier, sort, ...narrowing } = place.filter;
    const at = position();
    redraw(
      heading,
      el("h2", {}, selectionTitle(place.filter)),
      el("span", { class: "badge total", role: "status" }, counted(total, "clip")),
      Object.keys(narrowing).length > 0 && action("Show all", () => select({}), { class: "link" }),
      state.offer.makes_tasks && total > 0 && action("Have these rated", haveRated, { class: "link" }),
    );
    redraw(
      list,
      clips.map((clip) => clipLine(clip, () => (keys.moving() ? goTo({ around: clip.id }) : open(clip)))),
      !total && el("li", { class: "note" }, "No clip matches."),
    );
    redraw(
      pager,
      action("‹", () => goTo({ offset: offset - size }), { "aria-label": "Previous page", disabled: offset === 0 }),
      el("span", { class: "note" }, `${whole(offset + 1)}–${whole(offset + clips.length)} of ${whole(total)}`),
      action("›", () => goTo({ offset: offset + size }), {
        "aria-label": "Next page",
        disabled: offset + size >= total,
      }),
    );
    pager.hidden = total <= size;
    redraw(
      steps,
      el(
        "div",
        { class: "row" },
        action("Previous", () => keys.press("k"), { disabled: offset + at <= 0 }),
        action("Next", () => keys.press("j"), { disabled: offset + at + 1 >= total }),
        opened.autoplay,
        el("span", { class: "note" }, at < 0 ? "Not in this list" : `${whole(offset + at + 1)} of ${whole(total)}`),
      ),
      el(
        "p",
        { class: "note keys" },
        KEY_HELP.map(([keys, job]) => el("span", {}, el("kbd", {}, keys), " ", job)),
      ),
    );
    const line = list.children[at];
    if (line)
      list.scrollTop = clamp(list.scrollTop, line.offsetTop + line.offsetHeight - list.clientHeight, line.offsetTop);
  }

  // `line` is a line of a list, or nothing.
  function open(line) {
    place.clip = line?.id ?? "";
    annotation.show(line && { run: place.run, id: line.id, label: line.original_label, labels: state.run.labels });
    opened.show(place.clip, page.clips[position() + 1]?.id);
    drawList();
    map.paint();
    writeLink();
  }

  // Shows the page at `offset`, or the one that holds the clip `around`, and opens a clip of it.
  async function fetchPage({ offset = 0, around = "", pick = 0 }) {
    const turn = ++loads;
    // Nothing may be typed into the note of a clip that the visitor has left.
    const leaving = !annotation.isOf(place.run, around);
    if (leaving && annotation.node.contains(document.activeElement)) node.focus({ preventScroll: true });
    annotation.node.inert = leaving;
    const found = await lookUp("list_clips", { run: shownRun(), selection: selectionOf(place.filter), offset, around });
    if (turn !== loads) return false;
    annotation.node.inert = false;
    page = found ?? NO_CLIPS;
    if (!found) differences.hidden = true;
    for (const { id, marks } of [...page.clips, page.around].filter(Boolean))
      state.unsaved.learn(place.run, id, marks, page.asked);
    open(page.around ?? page.clips.at(pick));
    return place.clip !== "";
  }

  // Keys that still wait were meant for the clip that this replaces.
  function goTo(target) {
    keys.abandon();
    return keys.during(fetchPage(target));
  }

  async function drawDifferences() {
    const { true: truth, predicted, scale } = place.filter;
    differences.setAttribute("aria-busy", true);
    const found = await lookUp("cue_differences", { run: shownRun(), selection: selectionOf(place.filter) });
    if (!found) return;
    const content = !scale && !(truth && truth === predicted) && cueDifferences(found.cues);
    redraw(differences, content);
    differences.setAttribute("aria-busy", false);
    differences.hidden = !content;
  }

  function refresh(around) {
    drawTools();
    const listed = goTo({ around });
    drawDifferences();
    return listed;
  }

  function step(by) {
    const { clips, offset, total, size } = page;
    const at = position() + by;
    if (clips[at]) open(clips[at]);
    else if (offset + at >= 0 && offset + at < total)
      keys.during(fetchPage({ offset: offset + by * size, pick: by < 0 ? -1 : 0 }));
  }

  function jumpTo(id) {
    desk.scrollIntoView();
    goTo({ around: id });
  }

  async function undo() {
    const [turn, id] = [++loads, place.run];
    const undone = (await state.unsaved.settle(id, "Undo")) && (await command("undo", { run: id }));
    if (!undone) return false;
    if (!undone.clip) tell("There is nothing to undo in this run.");
    else onundone();
    if (!undone.clip || turn !== loads) return true;
    desk.scrollIntoView();
    return fetchPage({ around: undone.clip });
  }

  // A relabelled clip keeps its place in the list, so the keys go on from where they were.
  function drawMarks() {
    annotation.draw();
    if (state.run) drawList();
  }

  // What was asked about the list on screen must not draw, once the visitor is going elsewhere.
  function leave() {
    loads += 1;
    keys.abandon();
    overtake("list_clips", "cue_differences", "embedding_map");
    opened.stopWaiting();
  }

  function reveal() {
    node.focus({ preventScroll: true });
    node.scrollIntoView({ behavior: matchMedia("(prefers-reduced-motion)").matches ? "auto" : "smooth" });
  }

  // Without `explore` the list is left alone, so that it does not shift under the visitor.
  function show({ explore, fromLink }) {
    const { answering, scored, labelling, ccc } = state.run;
    const own = scored.at(-1) ?? answering.at(-1); // those that a user adds come last
    const [scale] = Object.keys(ccc[own]);
    if (!Object.keys(place.filter).length)
      place.filter = labelling.includes(own) ? { wrong: own } : scale ? { scale } : { sort: "corpus" };
    if (!answering.includes(place.filter.classifier)) place.filter = { ...place.filter, classifier: own };
    // A link's filters are shown where they can be changed.
    unfolded.filters ||= fromLink && FINER_FILTERS.some((name) => name !== "wrong" && place.filter[name]);
    unfolded.map ||= fromLink && Boolean(place.filter.region);
    return explore && refresh(place.clip);
  }

  return { node, banner, show, select, reveal, leave, drawMarks, saved: annotation.saved };
}
