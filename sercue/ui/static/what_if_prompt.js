// SpeechCueLLM's answer to the edited prompt, against its answer to the clip.

const answer = el("div", { class: "answer", "aria-live": "polite" });
const prompt = promptDisclosure();
element.append(el("div", { class: "stack" }, answer, prompt.node));

panelView((value) => {
  prompt.show(value?.prompt);
  if (!value) return answer.replaceChildren();
  answer.replaceChildren(
    el("h3", { class: "eyebrow" }, "SpeechCueLLM would say"),
    verdictLabel(value.changed),
    probabilityBars(value.changed, { before: value.original }),
    value.original ? el("p", { class: "note" }, "The mark on a bar is the probability for the clip as it is.") : "");
});
onAnswer("clip", () => trigger("select"));
