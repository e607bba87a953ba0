// A panel's view of the clip. It fires `load` when it is in sight and has not seen the latest prediction.

import { el, problem } from "./elements.js";
import { latestRequest, onAnswer, onRequest } from "./requests.js";

// `draw` is given each answer, and null when there is none to show.
export function panelView(widget, draw) {
  const { element, trigger } = widget;
  const trouble = el("div");
  let loaded = null;
  function show(value) {
    trouble.replaceChildren(value?.problem ? problem(value.problem) : "");
    draw(value?.problem ? null : value);
  }
  function catchUp() {
    if (!element.clientWidth || loaded === latestRequest("prediction")) return;
    loaded = latestRequest("prediction");
    trigger("load");
  }
  element.prepend(trouble);
  new ResizeObserver(catchUp).observe(element);
  onRequest("prediction", catchUp);
  onRequest("clip", () => show(null));
  show(null);
  onAnswer(widget, "clip", show);
}
