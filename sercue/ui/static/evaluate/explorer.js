// The selected clips, a page at a time, beside the open one.

const KEY_HELP = [["J K", "next, previous"], ["P", "play"], ["1–9", "label"], ["F", "flag"], ["N", "note"], ["U", "undo"]];

function explorerPanel({ onselect, onrelabel }) {
  const [heading, sorting] = [el("div", { class: "row" }), el("div", { class: "row" })];
  const [finer, differences] = [el("div", { class: "stack" }), el("div", { class: "stack" })];
  const [list, pager, steps] = [el("ul", { "aria-label": "Clips" }), el("div", { class: "row spread" }), el("div", { class: "row spread" })];
  const banner = el("div", { class: "banner" });
  const search = el("input", {
    type: "search", placeholder: "Search text or id", "aria-label": "Search transcripts and ids",
    oninput: () => refine({ text: search.value }),
  });
  const map = embeddingMap({ onregion: (region) => select({ region }), onclip: (id) => load({ around: id }) });
  const opened = openedClip({ steps, banner, onopen: jumpTo, onsaved: markLine, onundone: showUndone });
  const desk = el("div", { class: "desk" }, el("div", { class: "card stack listing" }, list, pager), opened.node);
  const node = el("section", { class: "stack explorer", tabindex: -1, "aria-label": "Explorer" },
    el("div", { class: "card stack" },
      el("div", { class: "row spread" }, heading, el("div", { class: "row tools" }, search, sorting)),
      finer, differences, map.node),
    desk);
  const unfolded = { filters: false, map: false };
  let run = null;
  let page = { clips: [], offset: 0, total: 0 };

  const position = () => page.clips.findIndex(({ id }) => id === place.clip);
  const refine = (changes) => select({ ...place.filter, ...changes });

  function select(filter) {
    place.filter = filled({ classifier: place.filter.classifier, sort: place.filter.sort, ...filter });
    onselect();
    return refresh();
  }

  function drawTools() {
    const fold = (text, part) => action(text, () => {
      unfolded[part] = !unfolded[part];
      drawTools();
    }, { class: "button disclosure", "data-key": part, "aria-expanded": unfolded[part] });
    const active = FINER_FILTERS.filter((name) => place.filter[name]).length;
    if (search.value !== (place.filter.text ?? "")) search.value = place.filter.text ?? "";
    redraw(sorting,
      dropdown("Sort by", Object.entries(run.sorts), place.filter.sort, (sort) => refine({ sort })),
      fold(active ? `Filters (${active})` : "Filters", "filters"), run.has_map && fold("Map", "map"));
    redraw(finer, finerFilters(run, refine));
    finer.hidden = !unfolded.filters;
    map.node.hidden = !(unfolded.map && run.has_map);
    if (!map.node.hidden) map.show();
  }

  function drawList() {
    const { clips, offset, total, size } = page;
    const { classifier, sort, ...narrowing } = place.filter;
    const at = position();
    redraw(heading,
      el("h2", {}, selectionTitle(place.filter)),
      el("span", { class: "badge total", role: "status" }, counted(total, "clip")),
      Object.keys(narrowing).length > 0 && action("Show all", () => select({}), { class: "link" }));
    redraw(list, clips.map((clip) => clipLine(clip, () => open(clip.id))), !total && el("li", { class: "note" }, "No clip matches."));
    redraw(pager,
      action("‹", () => load({ offset: offset - size }), { "aria-label": "Previous page", disabled: offset === 0 }),
      el("span", { class: "note" }, `${whole(offset + 1)}–${whole(offset + clips.length)} of ${whole(total)}`),
      action("›", () => load({ offset: offset + size }), { "aria-label": "Next page", disabled: offset + size >= total }));
    pager.hidden = total <= size;
    redraw(steps,
      el("div", { class: "row" },
        action("Previous", () => step(-1), { disabled: offset + at <= 0 }),
        action("Next", () => step(1), { disabled: offset + at + 1 >= total }),
        opened.autoplay,
        el("span", { class: "note" }, at < 0 ? "Not in this list" : `${whole(offset + at + 1)} of ${whole(total)}`)),
      el("p", { class: "note keys" }, KEY_HELP.map(([keys, job]) => el("span", {}, el("kbd", {}, keys), " ", job))));
    const line = list.children[at];
    if (line) list.scrollTop = clamp(list.scrollTop, line.offsetTop + line.offsetHeight - list.clientHeight, line.offsetTop);
  }

  function open(id = "") {
    place.clip = id;
    const shown = opened.show(id, run.labels, page.clips[position() + 1]?.id);
    writeLink();
    drawList();
    map.paint();
    return shown;
  }

  // Shows the page at `offset`, or the one that holds the clip `around`, and opens a clip of it.
  async function load({ offset = 0, around = "", pick = 0 }) {
    const found = await askLatest("list_clips", { run: shownRun(), selection: selectionOf(place.filter), offset, around });
    if (!found) return;
    page = found;
    await open(found.around ?? page.clips.at(pick)?.id);
  }

  async function refresh(around) {
    drawTools();
    await load({ around });
    const found = await askLatest("cue_differences", { run: shownRun(), selection: selectionOf(place.filter) });
    const { true: truth, predicted } = place.filter;
    const content = found && !(truth && truth === predicted) && cueDifferences(found.cues);
    redraw(differences, content);
    differences.hidden = !content;
  }

  function step(by) {
    const { clips, offset, total, size } = page;
    const at = position() + by;
    if (clips[at]) open(clips[at].id);
    else if (offset + at >= 0 && offset + at < total) load({ offset: offset + by * size, pick: by < 0 ? -1 : 0 });
  }

  function jumpTo(id) {
    desk.scrollIntoView();
    load({ around: id });
  }

  function showUndone(id) {
    jumpTo(id);
    onrelabel();
  }

  // A relabelled clip keeps its place in the list, so the keys go on from where they were.
  function markLine(id, marks, changes) {
    page.clips = page.clips.map((clip) => (clip.id === id ? { ...clip, marks } : clip));
    drawList();
    if ("label" in changes) onrelabel();
  }

  // The keys work while the explorer has the focus or fills most of the window.
  function press(event) {
    const { top, bottom } = node.getBoundingClientRect();
    const attended = node.contains(event.target) || (top < innerHeight / 2 && bottom > innerHeight / 2);
    const typing = event.target.matches("input:not([type=checkbox]), textarea, select");
    if (!attended || typing || event.ctrlKey || event.metaKey || event.altKey) return;
    const keys = { j: () => step(1), k: () => step(-1), ...(!opened.node.hidden && opened.keys) };
    const pressed = keys[event.key.toLowerCase()];
    if (!pressed) return;
    event.preventDefault();
    pressed();
  }

  addEventListener("keydown", press);
  // Another browser tab may have annotated the open clip meanwhile.
  addEventListener("focus", () => node.checkVisibility() && place.clip && open(place.clip));

  function reveal() {
    node.focus({ preventScroll: true });
    node.scrollIntoView({ behavior: matchMedia("(prefers-reduced-motion)").matches ? "auto" : "smooth" });
  }

  // Without `explore` the list is left alone, so that it does not shift under the visitor.
  function show(overview, { explore }) {
    run = overview;
    const first = Object.keys(run.scores).at(-1);
    if (!(place.filter.classifier in run.scores)) place.filter = { classifier: first, wrong: first };
    return explore && refresh(place.clip);
  }

  return { node, banner, show, select, reveal };
}
