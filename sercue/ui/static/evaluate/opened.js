// The open clip: its annotation, the view that the Analyse tab shows, and the evidence around it.

import { saveFile } from "../calls.js";
import { clipView } from "../clip.js";
import { contourButtons } from "../contour_files.js";
import { checkbox } from "../controls.js";
import { el, redraw } from "../elements.js";
import { state } from "../state.js";
import { dialogueCard, neighboursCard, turnSound, votesCard } from "./evidence.js";
import { place, shownRun } from "./place.js";
import { ask, command, lookUp, overtake } from "./tab.js";

export function openedClip({ onopen, annotation, steps, banner }) {
  const [viewBox, evidence] = [el("div", { class: "view-box" }), el("div", { class: "stack evidence" })];
  const drawView = clipView(viewBox);
  const node = el(
    "div",
    { class: "stack opened", hidden: true },
    el("div", { class: "card stack" }, steps, annotation),
    banner,
    viewBox,
    evidence,
  );
  const autoplay = checkbox("Autoplay", false, () => {});
  let ahead = null;
  let [wanted, drawn] = [null, null]; // each is a question, as JSON
  let [turns, playOnArrival] = [0, false];

  const question = (id) => ({ run: shownRun(), clip: id, classifier: place.filter.classifier });
  const playDrawn = () => viewBox.querySelector(".play")?.click();
  const play = () => (wanted === drawn ? playDrawn() : (playOnArrival = !playOnArrival));

  // The next clip is fetched while this one is heard. If that fails, it is asked for again in the open.
  function prefetch(id) {
    const asked = performance.now();
    ahead = id && { key: JSON.stringify(question(id)), asked, answer: ask("open_clip", question(id)) };
  }

  async function fetchClip(id, turn) {
    const { asked, answer } = ahead?.key === wanted ? ahead : {};
    const early = await answer;
    if (turn !== turns) return null;
    return early?.view ? { ...early, asked } : lookUp("open_clip", question(id));
  }

  function draw(clip) {
    const hadFocus = node.contains(document.activeElement);
    node.dataset.opened = clip?.id ?? "";
    for (const { id, marks } of clip?.neighbours ?? []) state.unsaved.learn(place.run, id, marks, clip.asked);
    drawView(clip && { ...clip.view, rated: clip.dimensions, lead: place.filter.classifier });
    const save = (suffix) =>
      command("export_contours", { run: shownRun(), clip: clip.id, suffix }).then((file) => file && saveFile(file));
    redraw(
      evidence,
      clip && [
        clip.view.contours && contourButtons(save),
        dialogueCard(clip, onopen),
        votesCard(clip),
        neighboursCard(clip, onopen),
      ],
    );
    if (hadFocus && !node.contains(document.activeElement)) node.closest("[tabindex]").focus({ preventScroll: true });
  }

  async function show(id, nextId) {
    stopWaiting();
    const turn = turns;
    wanted = id && JSON.stringify(question(id));
    node.hidden = !id;
    if (node.dataset.opened !== id) turnSound.pause();
    playOnArrival = node.dataset.opened !== id && autoplay.control.checked;
    node.setAttribute("aria-busy", wanted !== drawn);
    const clip = id ? await fetchClip(id, turn) : null;
    if (turn !== turns) return;
    drawn = wanted;
    node.setAttribute("aria-busy", false);
    draw(clip);
    if (playOnArrival) playDrawn();
    prefetch(clip && nextId);
  }

  function stopWaiting() {
    turns += 1;
    overtake("open_clip", "turn_sound");
  }

  return { node, show, stopWaiting, autoplay, play };
}
