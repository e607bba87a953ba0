// The Analyse tab's clip. It fires `clear` for a new clip, `edit` when there is a transcript, and
// `submit` to hand a long recording to the Conversation tab.

import { clipView } from "./clip.js";
import { el } from "./elements.js";
import { connectionFault, latestRequest, newRequest, onAnswer, onRequest } from "./requests.js";

export default function mount(widget) {
  const { element, props, trigger, watch } = widget;
  const drawClip = clipView(element);

  onRequest("clip", ({ failed, again }) => {
    element.toggleAttribute("data-measured", false);
    drawClip(failed ? null : { pending: true });
    if (!again) trigger("clear");
  });

  onAnswer(widget, "clip", (clip) => {
    drawClip({ ...clip, contours: JSON.parse(clip.contours ?? null) });
    if (clip.readings) element.toggleAttribute("data-measured", true); // so an error leaves the choices
    if (clip.prediction) {
      trigger("edit");
      newRequest("prediction");
    }
    if (!clip.too_long) return;
    const handOver = () => trigger("submit", { ...clip.too_long, request: newRequest("recording") });
    element.firstChild.classList.add("row");
    element.firstChild.append(el("button", { class: "button primary", onclick: handOver }, "Open it in Conversation"));
  });

  watch("value", async () => {
    if (!props.value?.unanswered) return;
    const request = latestRequest("clip");
    const error = (await connectionFault()) ?? "The server could not take the clip. Send it again.";
    if (request === latestRequest("clip") && props.value.unanswered) drawClip({ error });
  });
}
