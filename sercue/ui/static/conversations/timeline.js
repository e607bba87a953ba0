// Each classifier's emotions over time, under the waveform where there is one.
// Only the part in sight is drawn, so that an hour scrolls and zooms as a minute does.

import { el, onWidth, svg } from "../elements.js";
import { classifierName, emotionColour, emotionName } from "../names.js";
import { clamp, decimal } from "../numbers.js";
import { speakersOf, WAVE_HEIGHT, waveform } from "./waveform.js";

const TRACK = { height: 22, gap: 4, ruler: 18 };
const PIXELS_A_SECOND = { atFirst: 12, most: 500 }; // a longer recording scrolls sideways
const TICK_SECONDS = [0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1200];

export const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

export const exactClock = (seconds) =>
  `${clock(seconds)}${(Math.floor((seconds % 1) * 100 + 1e-6) / 100).toFixed(2).slice(1)}`;

// The first segment that names the classifiers; one that is yet to be judged has none.
export const described = (segments) => segments.find(({ compared }) => compared.length);

export const isOnLane = ({ channel }, lane) => channel === null || channel === lane;

// A track for each classifier's labels, and one for each scale that it rates.
function tracked(segments) {
  const first = described(segments);
  return (first?.compared ?? []).flatMap((name) => {
    const [title, given] = [
      classifierName(name, first),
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

function timelineRows(segments, waves) {
  const tracks = tracked(segments);
  let top = TRACK.ruler;
  return (waves?.lanes ?? [null])
    .flatMap((peaks, lane, lanes) => {
      const own = segments.filter((segment) => lanes.length === 1 || isOnLane(segment, lane));
      const title = lanes.length === 1 ? "Sound" : ["Left", "Right"][lane];
      const rows = tracks.map((track) => ({ ...track, segments: own, height: TRACK.height }));
      return peaks ? [{ title, peaks, lane, segments: own, height: WAVE_HEIGHT }, ...rows] : rows;
    })
    .map((row) => Object.assign(row, { top: (top += row.height + TRACK.gap) - row.height - TRACK.gap }));
}

// The list of utterances is the keyboard's way to the same clips.
export function timeline(choose) {
  const labels = el("div", { class: "track-labels", "aria-hidden": "true" });
  const picture = svg("svg");
  const playhead = el("div", { class: "playhead", hidden: true });
  const length = el("div", { class: "length" }, picture, playhead);
  const surface = el(
    "div",
    { class: "tracks", tabindex: 0, role: "img", "aria-label": "Timeline of emotions", onscroll: () => draw() },
    length,
  );
  const legend = el("div", { class: "row legend" });
  const shown = { segments: [], seconds: 1, chosen: null, waves: null, zoom: null, cursor: null };

  const fitting = () => surface.clientWidth / shown.seconds;
  const scale = () => Math.max(shown.zoom ?? PIXELS_A_SECOND.atFirst, fitting());
  const timeAt = ({ clientX }) => clamp((clientX - length.getBoundingClientRect().left) / scale(), 0, shown.seconds);

  function block(segment, row, x) {
    if (!segment.predictions[row.name]) return null;
    const { size, fill, text } = blockShape(segment.predictions[row.name], row);
    return svg(
      "rect",
      {
        class: `utterance ${segment.key === shown.chosen ? "chosen" : ""}`,
        "data-index": segment.index,
        x: x(segment.start),
        width: Math.max(x(segment.end) - x(segment.start), 2),
        rx: 4,
        y: (TRACK.height * (1 - size)) / (row.scale ? 1 : 2),
        height: TRACK.height * size,
        style: { fill },
        onclick: () => choose(segment),
      },
      svg("title", {}, `${clock(segment.start)} ${text}: ${segment.text}`),
    );
  }

  function ruler({ from, width, x }) {
    const step = TICK_SECONDS.find((seconds) => seconds * scale() > 64) ?? TICK_SECONDS.at(-1);
    return Array.from({ length: Math.ceil(width / scale() / step) + 1 }, (_, i) => {
      const time = (Math.floor(from / step) + i) * step;
      const text = step < 1 ? exactClock(time).slice(0, -1) : clock(time);
      return x(time) < width - 36 && svg("text", { x: x(time) + 1, y: 11 }, text);
    });
  }

  function drawRow(row, view) {
    const inSight = row.segments.filter(({ start, end }) => view.x(end) > 0 && view.x(start) < view.width);
    const transform = `translate(0 ${row.top})`;
    if (row.peaks) {
      const sound = waveform(row.peaks, shown.waves.rate, inSight, view);
      return svg("g", { class: "lane-of-sound", "data-lane": row.lane, transform }, sound);
    }
    const track = svg("rect", { class: "track", width: view.width, height: TRACK.height, rx: 4 });
    return svg(
      "g",
      { transform },
      track,
      inSight.map((segment) => block(segment, row, view.x)),
    );
  }

  function draw(changes = {}) {
    const { segments, seconds, chosen, waves } = Object.assign(shown, changes);
    const width = surface.clientWidth;
    if (!width) return;
    const atEnd = surface.scrollLeft + width >= surface.scrollWidth - 2;
    length.style.width = `${Math.floor(seconds * scale())}px`;
    if (changes.growing && atEnd) surface.scrollLeft = surface.scrollWidth;
    const [pixels, rows] = [scale(), timelineRows(segments, waves)];
    const from = surface.scrollLeft / pixels;
    const view = { from, width, scale: pixels, x: (time) => (time - from) * pixels };
    Object.assign(view, { chosen, speakers: speakersOf(segments) });
    const label = ({ title, height, peaks }) =>
      el("p", { class: peaks ? "heading" : "note", title, style: { "line-height": `${height}px` } }, title);
    labels.replaceChildren(...rows.map(label));
    picture.setAttribute("width", width);
    picture.setAttribute("height", (rows.at(-1)?.top ?? TRACK.ruler) + (rows.at(-1)?.height ?? 0) + TRACK.gap);
    picture.replaceChildren(
      svg(
        "g",
        {},
        ruler(view),
        rows.map((row) => drawRow(row, view)),
      ),
    );
    placeCursor(shown.cursor);
    if (changes.segments) drawLegend(segments);
  }

  function drawLegend(segments) {
    const seen = new Set(
      segments.flatMap(({ compared, predictions }) => compared.map((name) => predictions[name]?.label || undefined)),
    );
    seen.delete(undefined);
    legend.replaceChildren(
      ...[...seen].sort().map(emotionName),
      seen.size ? el("span", { class: "note" }, "A thin bar is unsure.") : "",
    );
  }

  function placeCursor(time) {
    playhead.hidden = (shown.cursor = time) === null;
    playhead.style.left = `${Math.min(time * scale(), shown.seconds * scale() - 2)}px`;
  }

  function reveal(time) {
    const place = time * scale() - surface.scrollLeft;
    if (place < 0 || place > surface.clientWidth - 16) surface.scrollLeft = time * scale() - surface.clientWidth / 5;
  }

  // The moment `around` stays where it is.
  function zoom(factor, around) {
    const place = clamp(around * scale() - surface.scrollLeft, 0, surface.clientWidth);
    draw({ zoom: clamp(scale() * factor, fitting(), Math.max(PIXELS_A_SECOND.most, fitting())) });
    surface.scrollLeft = around * scale() - place;
    draw();
  }

  onWidth(surface, () => draw({ segments: shown.segments }));
  const node = el("div", { class: "stack" }, el("div", { class: "timeline" }, labels, surface), legend);
  return { node, surface, draw, scale, timeAt, placeCursor, reveal, zoom };
}
