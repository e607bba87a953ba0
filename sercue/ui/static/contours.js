// Pitch, volume and rate on one time axis, over their category bands, with a playhead.

import { el, icon, onWidth, svg } from "./elements.js";
import { cueColour, cueOf, quantity } from "./names.js";
import { clamp } from "./numbers.js";
import { state } from "./state.js";

export const LANE = { title: 24, height: 84, gap: 6 };
const AXIS_HEIGHT = 18;
const LABEL_HEIGHT = 12;
export const PLAY = "M8 5v14l11-7z";
const PAUSE = "M6 5h4v14H6zm8 0h4v14h-4z";

// Maps a value to its height in a lane that holds every band and nearly all of the contours.
function laneScale(cue, clips) {
  const lane = state.vocabulary.contours[cue];
  const warp = lane.logarithmic ? Math.log : (value) => value;
  const ranked = (values) =>
    values
      .filter((value) => value !== null)
      .map(warp)
      .sort((a, b) => a - b);
  const edges = ranked(clips.flatMap((clip) => clip.readings[cue].edges));
  const points = ranked(clips.flatMap((clip) => clip.contours[cue]));
  const summaries = ranked(clips.map((clip) => clip.readings[cue].value));
  const floor = points.at(points.length * lane.floor);
  const room = (edges.at(-1) - edges[0]) * 0.2;
  const shown = [edges[0] - room, edges.at(-1) + room, floor, points.at(-1), ...summaries].filter(Number.isFinite);
  const [low, high] = [Math.min(...shown), Math.max(...shown)];
  return (value) => LANE.height - 4 - ((warp(value) - low) / (high - low || 1)) * (LANE.height - 8);
}

export function contourPath(times, values, x, y) {
  const step = (value, i) => `${values[i - 1] == null ? "M" : "L"}${x(times[i]).toFixed(1)} ${y(value).toFixed(1)}`;
  return values.map((value, i) => (value === null ? "" : step(value, i))).join("");
}

// Band labels, lowest first, moved just enough not to overlap or leave the lane.
function spreadLabels(heights) {
  const spread = [...heights];
  for (let i = 0; i < spread.length; i++)
    spread[i] = Math.min(spread[i], (spread[i - 1] ?? LANE.height + LABEL_HEIGHT / 2) - LABEL_HEIGHT);
  for (let i = spread.length - 1; i >= 0; i--)
    spread[i] = Math.max(spread[i], (spread[i + 1] ?? -LABEL_HEIGHT / 2) + LABEL_HEIGHT);
  return spread;
}

export function contourLane(clip, cue, { top, width, x, peers }) {
  const { value, category, edges } = clip.readings[cue];
  const y = laneScale(cue, [clip, ...peers]);
  const bounds = [LANE.height, ...edges.map(y), 0];
  const names = edges.length && !edges.includes(null) ? clip.categories : [];
  const labels = spreadLabels(names.map((_, i) => (bounds[i] + bounds[i + 1]) / 2));
  const chosen = (name) => (name === category ? "chosen" : "");
  return svg(
    "g",
    { class: `lane ${cue}`, transform: `translate(0 ${top + LANE.title})`, style: { color: cueColour(cue) } },
    svg(
      "text",
      { y: -8 },
      svg("tspan", { class: "title" }, cueOf(cue).title),
      svg("tspan", { dx: 8 }, value === null ? "could not be measured" : `${quantity(cue, value)} overall`),
    ),
    names.map((name, i) => [
      svg("rect", {
        class: `band ${chosen(name)}`,
        y: bounds[i + 1],
        width,
        height: Math.max(bounds[i] - bounds[i + 1] - 1, 0.5),
      }),
      svg("text", { class: chosen(name), x: width + 9, y: labels[i] + 4 }, name),
    ]),
    svg(
      "svg",
      { width, height: LANE.height },
      svg("path", { class: "contour", d: contourPath(clip.contours.times, clip.contours[cue], x, y) }),
      state.vocabulary.contours[cue].syllables &&
        clip.contours.syllables.map((time) => svg("circle", { class: "mark", cx: x(time), cy: LANE.height - 4, r: 2 })),
    ),
    value !== null && [
      svg("line", { class: "summary", x2: width, y1: y(value), y2: y(value) }),
      svg("circle", { class: "mark", cx: width, cy: y(value), r: 3.5 }),
    ],
  );
}

function timeAxis(seconds, { top, width, x }) {
  const step = [0.2, 0.5, 1, 2, 5, 10, 30].find((step) => (step / seconds) * width > 56) ?? 60;
  const times = Array.from({ length: Math.floor(seconds / step) + 1 }, (_, i) => i * step);
  return times.map((time) =>
    svg("text", { x: x(time), y: top + 10, "text-anchor": time ? "middle" : "start" }, `${+time.toFixed(1)} s`),
  );
}

// `peers` are clips drawn elsewhere on the same scales. `strip` is one more lane above the three:
// `{ height, draw({ width, x }) }`. Returns the chart and its play button, for the caller to place.
export function contourPlayer(clip, { peers = [], strip = null } = {}) {
  const sound = el("audio", { src: clip.sound, preload: "auto" });
  const span = Math.max(clip.seconds, ...peers.map((peer) => peer.seconds));
  const playhead = svg("line", { class: "playhead", y1: LANE.title });
  const cues = Object.keys(state.vocabulary.contours);
  let plotWidth = 1;
  const x = (time) => (time / span) * plotWidth;

  const toggle = () => (sound.paused ? sound.play() : sound.pause());
  const seek = (time) => {
    sound.currentTime = clamp(time, 0, clip.seconds);
    movePlayhead();
  };
  const keys = {
    ArrowLeft: () => seek(sound.currentTime - span / 20),
    ArrowRight: () => seek(sound.currentTime + span / 20),
    Home: () => seek(0),
    End: () => seek(span),
    " ": toggle,
  };
  const button = el("button", { class: "button primary play", onclick: toggle });
  const chart = el("div", {
    class: "contours",
    role: "slider",
    tabindex: 0,
    "aria-label": "Position in the pitch, volume and rate contours",
    "aria-valuemin": 0,
    "aria-valuemax": clip.seconds.toFixed(2),
    onclick: (event) => seek(((event.clientX - chart.getBoundingClientRect().left) / plotWidth) * span),
    onkeydown: (event) => {
      if (!(event.key in keys)) return;
      event.preventDefault();
      keys[event.key]();
    },
  });

  function movePlayhead() {
    playhead.setAttribute("transform", `translate(${x(sound.currentTime)})`);
    playhead.style.opacity = sound.currentTime > 0 && !sound.ended ? 1 : 0;
    chart.setAttribute("aria-valuenow", sound.currentTime.toFixed(2));
  }
  function followPlayback() {
    movePlayhead();
    if (!sound.paused) requestAnimationFrame(followPlayback);
  }
  function showState() {
    button.replaceChildren(icon(sound.paused ? PLAY : PAUSE));
    button.setAttribute("aria-label", sound.paused ? "Play" : "Pause");
    followPlayback();
  }
  sound.onplay = sound.onpause = showState;
  showState();

  onWidth(chart, (width) => {
    plotWidth = width - 12 - 5.6 * Math.max(...clip.categories.map((name) => name.length + 1));
    const top = (lane) => (strip?.height ?? 0) + lane * (LANE.title + LANE.height + LANE.gap);
    const frame = (lane) => ({ top: top(lane), width: plotWidth, x, peers });
    playhead.setAttribute("y2", top(cues.length) - LANE.gap);
    const style = { "--line-width": clamp(plotWidth / span / 40, 1, 2.2) };
    chart.replaceChildren(
      svg(
        "svg",
        { width: "100%", height: top(cues.length) + AXIS_HEIGHT, "aria-hidden": "true", style },
        strip?.draw(frame(0)),
        cues.map((cue, lane) => contourLane(clip, cue, frame(lane))),
        timeAxis(span, frame(cues.length)),
        playhead,
      ),
    );
    movePlayhead();
  });
  return { chart: el("div", {}, chart, sound), button };
}
