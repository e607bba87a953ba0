// Plays a rater's clips. The next few are fetched and decoded ahead, so that they sound at once.

import { el, svg } from "../elements.js";
import { request } from "./link.js";

const BARS = 96;

function peaks(buffer) {
  const samples = buffer.getChannelData(0);
  const found = new Float32Array(BARS);
  for (let at = 0; at < samples.length; at += 4) {
    const bar = Math.floor((at * BARS) / samples.length);
    found[bar] = Math.max(found[bar], Math.abs(samples[at]));
  }
  const highest = Math.max(...found) || 1;
  return Array.from(found, (peak, bar) => `M${bar * 6 + 3} ${32 - (30 * peak) / highest}v${(60 * peak) / highest}`);
}

export function player() {
  if (navigator.audioSession) navigator.audioSession.type = "playback"; // or an iPhone's switch mutes it
  const context = new AudioContext({ latencyHint: "interactive" });
  const held = new Map();
  const [whole, played] = ["whole", "played"].map((name) =>
    svg("svg", { class: name, viewBox: `0 0 ${BARS * 6} 64`, preserveAspectRatio: "none" }, svg("path")),
  );
  let [source, sweep] = [null, null];

  async function fetchClip(number) {
    const [shown, buffer] = await Promise.all([
      request(`clips/${number}`).then((answer) => answer.json()),
      request(`clips/${number}/sound`).then(async (answer) => context.decodeAudioData(await answer.arrayBuffer())),
    ]);
    return { ...shown, buffer, outline: peaks(buffer).join("") };
  }

  function load(number) {
    if (!held.has(number)) {
      held.set(number, fetchClip(number));
      held.get(number).catch(() => held.delete(number));
    }
    return held.get(number);
  }

  function keep(numbers) {
    for (const number of held.keys()) if (!numbers.includes(number)) held.delete(number);
    numbers.forEach(load);
  }

  // Without a clip, it falls silent.
  function play(clip) {
    source?.stop();
    source = clip && new AudioBufferSourceNode(context, { buffer: clip.buffer });
    source?.connect(context.destination);
    source?.start();
    context.resume();
    sweep?.cancel();
    for (const shape of [whole, played]) shape.firstChild.setAttribute("d", clip?.outline ?? "");
    sweep = clip && played.animate({ clipPath: ["inset(0 100% 0 0)", "inset(0)"] }, clip.buffer.duration * 1000);
  }

  return { node: el("span", { class: "wave", "aria-hidden": "true" }, whole, played), load, keep, play };
}
