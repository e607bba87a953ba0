// A conversation's speakers, to be renamed, or merged under one name.

import { dropdown } from "../controls.js";
import { el, redraw } from "../elements.js";
import { counted } from "../numbers.js";
import { clock } from "./timeline.js";
import { speakerColour, speakersOf } from "./waveform.js";

const COUNTS = [2, 3, 4, 5, 6, 7, 8].map((count) => [String(count), `${count} voices`]);

export function speakersMenu(onchange) {
  const node = dropdown("Speakers", [["", "Not told apart"], ["auto", "Find how many"], ...COUNTS], "", onchange);
  const menu = node.querySelector("select");
  return { node, menu, value: () => Number(menu.value) || menu.value || null };
}

export function speakerList(rename) {
  const node = el("div", { class: "row speakers", role: "group", "aria-label": "Voices" });
  const names = new Map(); // each speaker's field lasts, so that new results never interrupt typing

  function entry(speaker) {
    const input = el("input", { type: "text", maxlength: 40, value: speaker, "aria-label": `Rename ${speaker}` });
    input.addEventListener("change", async () => {
      await rename(speaker, input.value);
      input.value = speaker;
    });
    const [dot, amount] = [el("span", { class: "dot" }), el("span", { class: "note" })];
    return { node: el("div", { class: "speaker" }, dot, input, amount), dot, amount };
  }

  function draw(segments) {
    const speakers = speakersOf(segments);
    if (speakers.join("\n") !== [...names.keys()].join("\n")) {
      const entries = speakers.map((speaker) => [speaker, names.get(speaker) ?? entry(speaker)]);
      names.clear();
      for (const pair of entries) names.set(...pair);
      const hint = speakers.length > 1 && el("span", { class: "note" }, "The same name merges two.");
      redraw(
        node,
        [...names.values()].map((made) => made.node),
        hint,
      );
    }
    for (const [speaker, { dot, amount }] of names) {
      const own = segments.filter((segment) => segment.speaker === speaker);
      dot.style.background = speakerColour(speaker, speakers);
      amount.textContent = clock(own.reduce((sum, { start, end }) => sum + end - start, 0));
      amount.title = counted(own.length, "utterance");
    }
  }

  return { node, draw };
}
