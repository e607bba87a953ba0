// One channel's waveform, under the utterances that were cut from it.

import { svg } from "../elements.js";
import { state } from "../state.js";

export const WAVE_HEIGHT = 104;
const CAPTION = 20; // the height of the words above the wave
const GRIP = 12; // how wide a boundary is to the pointer

export const speakersOf = (segments) => [...new Set(segments.map(({ speaker }) => speaker).filter(Boolean))];

export function speakerColour(speaker, speakers) {
  const { spares } = state.vocabulary;
  return speaker ? spares[speakers.indexOf(speaker) % spares.length] : "var(--muted)";
}

export const decodePeaks = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));

// One point to a pixel, so an hour costs no more to draw than a second.
function outline(peaks, rate, { from, scale, width }) {
  const half = (WAVE_HEIGHT - CAPTION - 6) / 2;
  const heights = Array.from({ length: Math.ceil(width) + 1 }, (_, pixel) => {
    const first = Math.floor((from + pixel / scale) * rate);
    const peak = peaks.subarray(first, first + Math.ceil(rate / scale)).reduce((a, b) => Math.max(a, b), 0);
    return Math.max((half * peak) / 255, 0.4);
  });
  const edge = (sign) => heights.map((height, pixel) => `${pixel},${(CAPTION + half + sign * height).toFixed(1)}`);
  return `M${edge(-1).join("L")}L${edge(1).toReversed().join("L")}Z`;
}

// `view.x` turns seconds into pixels.
export function waveform(peaks, rate, segments, view) {
  const { x, speakers, chosen } = view;
  const style = (segment) => ({ "--speaker": speakerColour(segment.speaker, speakers) });
  const box = (segment) => ({ x: x(segment.start), width: Math.max(x(segment.end) - x(segment.start), 1) });
  const kind = (segment) => (segment.key === chosen ? "chosen" : "");

  const region = (segment) =>
    svg("rect", {
      class: `region ${kind(segment)}`,
      ...box(segment),
      height: WAVE_HEIGHT,
      rx: 5,
      style: style(segment),
    });

  function caption(segment) {
    const left = Math.max(x(segment.start), 0) + 7;
    const width = x(segment.end) - left - 5;
    const name = segment.speaker && svg("tspan", {}, `${segment.speaker} `);
    return width > 8 && svg("svg", { x: left, width, height: CAPTION }, svg("text", { y: 14 }, name, segment.text));
  }

  const grips = (segment) =>
    (box(segment).width > 2 * GRIP || kind(segment)) &&
    ["start", "end"].map((edge) =>
      svg(
        "g",
        { class: `grip ${kind(segment)}`, "data-edge": edge, "data-segment": segment.key, style: style(segment) },
        svg("rect", { class: "reach", x: x(segment[edge]) - GRIP / 2, width: GRIP, height: WAVE_HEIGHT }),
        svg("rect", { class: "knob", x: x(segment[edge]) - 3, y: WAVE_HEIGHT / 2 - 8, width: 6, height: 32, rx: 3 }),
      ),
    );

  return [
    svg("rect", { class: "track", width: view.width, height: WAVE_HEIGHT, rx: 5 }),
    segments.map(region),
    svg("path", { class: "wave", d: outline(peaks, rate, view) }),
    segments.map(caption),
    segments.toSorted((a, b) => (a.key === chosen) - (b.key === chosen)).map(grips),
  ];
}
