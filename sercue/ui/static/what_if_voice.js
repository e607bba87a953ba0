// The clip beside its resynthesis, on the same scales.

import { contourPlayer } from "./contours.js";
import { el } from "./elements.js";
import { panelView } from "./panel.js";
import { classifierColumns } from "./predictions.js";

function side(title) {
  const [transport, chart, predictions] = [el("span"), el("div"), el("div", { class: "judged" })];
  const node = el(
    "div",
    { class: `stack ${title.toLowerCase()}` },
    el("div", { class: "row" }, transport, el("h3", {}, title)),
    chart,
    predictions,
  );
  let drawn = null;
  function draw(clip, other, before) {
    const sounds = clip.sound + other.sound + JSON.stringify(clip.readings);
    if (sounds !== drawn) {
      drawn = sounds;
      const player = contourPlayer(clip, { peers: [other] });
      transport.replaceChildren(player.button);
      chart.replaceChildren(player.chart);
    }
    predictions.replaceChildren(
      Object.keys(clip.predictions).length
        ? classifierColumns(clip.predictions, { ...clip, before })
        : el("p", { class: "note" }, "Asking the classifiers…"),
    );
  }
  return { node, draw };
}

export default function mount(widget) {
  const { element } = widget;
  const [original, changed] = [side("Original"), side("Changed")];
  const view = el(
    "div",
    { class: "stack" },
    el("div", { class: "pair" }, original.node, changed.node),
    el(
      "p",
      { class: "note" },
      "Praat resynthesises the clip, and the words stay the same. The mark on a bar is the original's probability.",
    ),
  );
  element.append(view);

  panelView(widget, (clips) => {
    view.hidden = !clips;
    if (!clips) return;
    original.draw(clips.original, clips.changed, {});
    changed.draw(clips.changed, clips.original, clips.original.predictions);
  });
}
