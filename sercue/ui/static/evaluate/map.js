// The clips' embeddings on a plane.

import { el, redraw } from "../elements.js";
import { emotionColour, emotionName } from "../names.js";
import { counted } from "../numbers.js";
import { state } from "../state.js";
import { selectionOf } from "./filters.js";
import { place, shownRun } from "./place.js";
import { dotPlane } from "./plane.js";
import { lookUp } from "./tab.js";

export function embeddingMap({ onregion, onclip }) {
  const title = "Map of the clips' embeddings, coloured by label";
  const plane = dotPlane({
    title,
    onclip,
    onregion: (region) => onregion(region.map((share) => share.toFixed(4)).join()),
  });
  const caption = el("div", { class: "row spread" });
  const paint = () => plane.paint({ region: selectionOf(place.filter).region, ringed: place.clip });

  async function show() {
    const found = await lookUp("embedding_map", { run: shownRun(), selection: selectionOf(place.filter) });
    if (!found) return;
    const [selected, present] = [new Set(found.selected), new Set(found.dots.map((dot) => dot.label))];
    const legend = state.run.labels
      .filter((label) => present.has(label))
      .map((label) => el("li", {}, emotionName(label)));
    const sample = found.dots.length < found.clips && `A sample of ${counted(found.dots.length, "clip")}. `;
    redraw(
      caption,
      el("ul", { class: "legend" }, legend),
      el("p", { class: "note" }, sample, "Listed clips are bright. Drag to select, or click a dot."),
    );
    plane.paint({
      dots: found.dots.map((dot) => ({ ...dot, colour: emotionColour(dot.label), lit: selected.has(dot.id) })),
    });
    paint();
  }

  return { node: el("div", { class: "stack map" }, plane.node, caption), show, paint };
}
