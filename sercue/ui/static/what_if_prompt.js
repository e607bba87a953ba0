// An LLM's answer to the edited prompt, against its answer to the clip.

import { el } from "./elements.js";
import { panelView } from "./panel.js";
import { onAnswer } from "./requests.js";
import { probabilityBars, promptDisclosure, predictionLabel } from "./predictions.js";

export default function mount(widget) {
  const { element, trigger } = widget;
  const answer = el("div", { class: "answer", "aria-live": "polite" });
  const prompt = promptDisclosure();
  element.append(el("div", { class: "stack" }, answer, prompt.node));

  panelView(widget, (value) => {
    prompt.show(value?.prompt);
    if (!value) return answer.replaceChildren();
    answer.replaceChildren(
      el("h3", { class: "eyebrow" }, `${value.title} would say`),
      predictionLabel(value.changed),
      probabilityBars(value.changed, { before: value.original }),
      value.original ? el("p", { class: "note" }, "The mark on a bar is the probability for the clip as it is.") : "",
    );
  });
  onAnswer(widget, "clip", () => trigger("select"));
}
