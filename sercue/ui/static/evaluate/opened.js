// The open clip: its annotation, the view that the Analyse tab shows, and the evidence around it.

function openedClip({ onopen, onsaved, onundone, steps, banner }) {
  const annotation = annotationBar({ onsaved, onundone });
  const [viewBox, evidence] = [el("div", { class: "view-box" }), el("div", { class: "stack" })];
  const drawView = clipView(viewBox);
  const node = el("div", { class: "stack opened", hidden: true },
    el("div", { class: "card stack" }, steps, annotation.node), banner, viewBox, evidence);
  const autoplay = checkbox("Autoplay", false, () => {});
  const play = () => viewBox.querySelector(".play")?.click();
  let ahead = null;
  let wanted = null;

  const question = (id) => ({ run: shownRun(), clip: id, classifier: place.filter.classifier });
  // The next clip is fetched while this one is heard. If that fails, it is asked for again in the open.
  function prefetch(id) {
    ahead = id && { key: JSON.stringify(question(id)), answer: server.open_clip(question(id)) };
  }
  async function fetchClip(id) {
    const early = ahead?.key === JSON.stringify(question(id)) && (await ahead.answer);
    return early?.view ? early : ask("open_clip", question(id));
  }

  async function show(id, labels, nextId) {
    const run = place.run;
    const turn = (wanted = id && Promise.all([fetchClip(id), annotation.fetch(run, id)]));
    node.setAttribute("aria-busy", true);
    const [clip, stored] = (await turn) || [];
    if (turn !== wanted) return;
    node.setAttribute("aria-busy", false);
    node.hidden = !clip || !stored;
    const another = node.dataset.opened !== id;
    if (another) turnSound.pause();
    node.dataset.opened = node.hidden ? "" : id;
    if (node.hidden) return drawView(null);
    const hadFocus = node.contains(document.activeElement);
    annotation.show({ run, id, label: clip.label, labels }, stored);
    drawView({ ...clip.view, lead: place.filter.classifier });
    redraw(evidence, dialogueCard(clip, onopen), votesCard(clip), neighboursCard(clip, onopen));
    if (hadFocus && !node.contains(document.activeElement)) node.closest("[tabindex]").focus({ preventScroll: true });
    if (another && autoplay.control.checked) play();
    prefetch(nextId);
  }

  return { node, show, autoplay, keys: { ...annotation.keys, p: play } };
}
