// The list of a conversation's utterances.

import { el, redraw } from "../elements.js";
import { classifierName, emotionName } from "../names.js";
import { decimal } from "../numbers.js";
import { clock, described } from "./timeline.js";

function outcome(segment, name) {
  const prediction = segment.predictions[name];
  const ratings = Object.entries(prediction?.ratings ?? {}).map(([scale, value]) =>
    el("span", { class: "note" }, `${scale} ${decimal(value)}`),
  );
  return el(
    "span",
    { class: "heard-as", title: classifierName(name, segment) },
    prediction
      ? [prediction.label && emotionName(prediction.label), ratings]
      : el("span", { class: "note", title: segment.withheld[name] }, "no prediction"),
  );
}

export function utteranceList(open) {
  const list = el("ol", { class: "utterances" });
  const columns = el("div", { class: "columns", "aria-hidden": "true" });
  let items = new Map(); // by the segment's version, so that those that stay keep the focus

  const item = (segment) =>
    el(
      "li",
      {},
      el(
        "button",
        { onclick: () => open(segment) },
        el("span", { class: "note" }, clock(segment.start)),
        el("span", { class: "said" }, segment.speaker && el("b", {}, `${segment.speaker}: `), segment.text),
        el(
          "span",
          { class: "outcomes" },
          segment.pending ? el("span", { class: "note" }, "…") : segment.compared.map((name) => outcome(segment, name)),
        ),
      ),
    );

  function mark(version) {
    list.querySelector('[aria-current="true"]')?.removeAttribute("aria-current");
    items.get(version)?.firstChild.setAttribute("aria-current", true);
  }

  function draw(segments, chosen) {
    const follows = list.scrollTop + list.clientHeight >= list.scrollHeight - 4 && segments.length === items.size + 1;
    const earlier = items;
    items = new Map(segments.map((segment) => [segment.version, earlier.get(segment.version) ?? item(segment)]));
    for (const [version, node] of earlier) if (!items.has(version)) node.remove();
    let next = list.firstChild;
    for (const node of items.values()) {
      if (node === next) next = next.nextSibling;
      else list.insertBefore(node, next);
    }
    mark(segments.find(({ key }) => key === chosen)?.version);
    if (follows && !chosen) list.scrollTop = list.scrollHeight;
    const first = described(segments);
    columns.hidden = !segments.length;
    redraw(
      columns,
      el("span"),
      el("span", { class: "note" }, "Choose an utterance to open or correct it."),
      el(
        "span",
        { class: "outcomes" },
        first?.compared.map((name) => el("span", { class: "note" }, classifierName(name, first))),
      ),
    );
  }

  // The list scrolls, and the page stays where it is.
  function choose(segment) {
    mark(segment?.version);
    if (!segment) return;
    const [box, frame] = [items.get(segment.version), list].map((node) => node.getBoundingClientRect());
    list.scrollTop += Math.min(box.top - frame.top, 0) || Math.max(box.bottom - frame.bottom, 0);
  }

  return { node: el("div", {}, columns, list), draw, choose };
}
