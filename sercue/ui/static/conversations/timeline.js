// Each classifier's emotions over time. Speakers who have a tag get rows of their own.

import { el, onWidth, svg } from "../elements.js";
import { classifierName, emotionColour, emotionName } from "../names.js";
import { decimal } from "../numbers.js";

const TRACK = { height: 22, gap: 4, label: 104 };
const MOST_SPEAKER_ROWS = 3;
const FEWEST_PIXELS_A_SECOND = 4; // a longer recording scrolls sideways

export const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

// A track for each classifier's labels, and one for each scale that it rates.
function tracked(segments) {
  return (segments[0]?.compared ?? []).flatMap((name) => {
    const [title, given] = [
      classifierName(name, segments[0]),
      segments.map(({ predictions }) => predictions[name]).filter(Boolean),
    ];
    const scales = Object.keys(given[0]?.ratings ?? {}).map((scale) => {
      const values = given.map(({ ratings }) => ratings[scale]);
      return { name, scale, title: `${scale} (${title})`, range: [Math.min(...values), Math.max(...values)] };
    });
    return given.length && !given[0].label ? scales : [{ name, title }, ...scales];
  });
}

// A scale's bars run from the lowest rating in the conversation to the highest.
function blockShape({ label, unsure, ratings }, { scale, range }) {
  if (!scale) return { size: unsure ? 0.5 : 1, fill: emotionColour(label), text: unsure ? `${label} (unsure)` : label };
  const size = 0.2 + (0.8 * (ratings[scale] - range[0])) / (range[1] - range[0] || 1);
  return { size, fill: "var(--accent)", text: `${scale} ${decimal(ratings[scale])}` };
}

function timelineRows(segments) {
  const speakers = [...new Set(segments.map((segment) => segment.speaker))];
  const apart = speakers.length > 1 && speakers.length <= MOST_SPEAKER_ROWS;
  return (apart ? speakers : [null]).flatMap((speaker) => [
    ...(apart ? [{ title: speaker || "Untagged", heading: true, segments: [] }] : []),
    ...tracked(segments).map((track) => ({
      ...track,
      segments: segments.filter((segment) => !apart || segment.speaker === speaker),
    })),
  ]);
}

// The list of utterances is the keyboard's way to the same clips.
export function timeline(choose) {
  const labels = el("div", { class: "track-labels", "aria-hidden": "true", style: { width: `${TRACK.label}px` } });
  const tracks = el("div", { class: "tracks", tabindex: 0, role: "img", "aria-label": "Timeline of emotions" });
  const legend = el("div", { class: "row legend" });
  let shown = { segments: [], seconds: 1 };

  function block(segment, row, { x, y }) {
    if (!segment.predictions[row.name]) return null;
    const { size, fill, text } = blockShape(segment.predictions[row.name], row);
    return svg(
      "rect",
      {
        class: `utterance ${segment.index === shown.chosen ? "chosen" : ""}`,
        "data-index": segment.index,
        x: x(segment.start),
        width: Math.max(x(segment.end - segment.start), 2),
        rx: 4,
        y: y + (TRACK.height * (1 - size)) / (row.scale ? 1 : 2),
        height: TRACK.height * size,
        style: { fill },
        onclick: () => choose(segment.index),
      },
      svg("title", {}, `${clock(segment.start)} ${text}: ${segment.text}`),
    );
  }

  function draw(changes = {}) {
    const { segments, seconds } = (shown = { ...shown, ...changes });
    const width = Math.max(tracks.clientWidth - 2, seconds * FEWEST_PIXELS_A_SECOND);
    const x = (time) => (time / seconds) * width;
    const rows = timelineRows(segments);
    const top = (row) => 2 + row * (TRACK.height + TRACK.gap);
    const step = [1, 2, 5, 10, 15].find((step) => x(step) > 56) ?? 30;
    const atEnd = tracks.scrollLeft + tracks.clientWidth >= tracks.scrollWidth - 2;
    labels.replaceChildren(
      ...rows.map((row) => el("p", { class: row.heading ? "heading" : "note", title: row.title }, row.title)),
    );
    tracks.replaceChildren(
      svg(
        "svg",
        { width, height: top(rows.length) + 16 },
        rows.map(
          (row, i) =>
            !row.heading && [
              svg("rect", { class: "track", y: top(i), width, height: TRACK.height, rx: 4 }),
              row.segments.map((segment) => block(segment, row, { x, y: top(i) })),
            ],
        ),
        Array.from({ length: Math.ceil(seconds / step - 0.5) }, (_, i) =>
          svg("text", { x: x(i * step), y: top(rows.length) + 10 }, clock(i * step)),
        ),
      ),
    );
    if (shown.growing && atEnd) tracks.scrollLeft = width;

    const seen = new Set(
      segments.flatMap(({ compared, predictions }) => compared.map((name) => predictions[name]?.label || undefined)),
    );
    seen.delete(undefined);
    legend.replaceChildren(
      ...[...seen].sort().map(emotionName),
      seen.size ? el("span", { class: "note" }, "A thin bar is unsure.") : "",
    );
  }
  onWidth(tracks, () => draw());
  return { node: el("div", { class: "stack" }, el("div", { class: "timeline" }, labels, tracks), legend), draw };
}
