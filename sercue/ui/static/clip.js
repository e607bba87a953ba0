// One analysed clip. Its parts are kept between values, so playback survives a new prediction.

import { contourPlayer } from "./contours.js";
import { el, fill, problem } from "./elements.js";
import { gauges } from "./gauges.js";
import { cueColour } from "./names.js";
import { classifierColumns, promptDisclosure, predictionHeadline } from "./predictions.js";

const PROTOCOLS = {
  alone: "with nothing known about how its speaker usually sounds",
  corpus: "judged against the corpus's training split",
  adapted: "judged against the same speaker's other clips",
};

const wording = (title, phrases) =>
  el(
    "div",
    { class: title.toLowerCase() },
    el("h3", { class: "eyebrow" }, title),
    el(
      "p",
      {},
      phrases.map(([text, cue]) => (cue ? el("span", { style: { color: cueColour(cue) } }, text) : text)),
    ),
  );

function referenceNote(clip) {
  const voices = { female: "female voices", male: "male voices", child: "children's voices", overall: "all voices" }[
    clip.reference
  ];
  const level =
    clip.level === "estimated"
      ? "Volume is estimated from vocal effort, since microphone gain is unknown."
      : "Volume is the measured level.";
  const others = voices ?? `the speaker’s own voice (${clip.reference})`;
  return `Compared with ${clip.calibrated ? "your calibrated voice" : others}. ${level}`;
}

// Returns the function that draws a clip inside `host`, which is a CSS container.
export function clipView(host) {
  const transport = el("span");
  const words = el("div", { class: "words" });
  const chart = el("div");
  const voice = el("section", { class: "card stack voice" }, el("div", { class: "heard" }, transport, words), chart);
  const predictions = el("section", { class: "card stack predictions", "aria-live": "polite" });
  const wordings = el("div", { class: "stack" });
  const prompt = promptDisclosure();
  const readings = el("section", { class: "card stack readings" }, wordings, prompt.node);
  const view = el("div", { class: "clip-view" }, voice, predictions, readings);
  let drawnSound = null;
  let drawnBands = null;

  function drawVoice(clip) {
    const turns = clip.turns && `after ${clip.turns} earlier ${clip.turns === 1 ? "turn" : "turns"}`;
    words.replaceChildren(
      el(
        "p",
        { class: `transcript ${clip.transcript?.length > 140 ? "long" : ""}` },
        clip.transcript ? `“${clip.transcript}”` : clip.pending && "Listening…",
      ),
      el(
        "p",
        { class: "note" },
        [clip.name, clip.seconds && `${clip.seconds.toFixed(1)} s of speech`, turns].filter(Boolean).join(" · "),
      ),
    );
    const bands = JSON.stringify(clip.readings);
    if (clip.sound === drawnSound && bands === drawnBands) return;
    [drawnSound, drawnBands] = [clip.sound, bands];
    const player = clip.contours && contourPlayer(clip);
    transport.replaceChildren(player?.button ?? "");
    chart.replaceChildren(player?.chart ?? el("p", { class: "note" }, "This clip has cues but no audio."));
  }

  function drawPredictions(clip) {
    const judged = Object.keys(clip.predictions).length > 0;
    predictions.setAttribute("aria-busy", clip.pending);
    predictions.replaceChildren();
    fill(predictions, {}, [
      clip.pending && el("p", { class: "waiting" }, clip.progress ?? "Asking the classifiers…"),
      clip.problem && problem(clip.problem),
      judged && [predictionHeadline(clip), classifierColumns(clip.predictions, clip)],
      clip.flags.map((flag) => el("p", { class: "badge caution flag" }, `⚠ ${flag}`)),
      clip.calibrated && el("p", { class: "note" }, "Calibrated to your voice."),
      (clip.truth || (clip.protocol !== "alone" && !clip.calibrated)) &&
        el("p", { class: "note" }, `Protocol: ${clip.protocol}, ${PROTOCOLS[clip.protocol]}.`),
    ]);
  }

  return (clip) => {
    if (!clip?.readings) {
      drawnBands = null;
      const waiting = clip?.pending && el("p", { class: "card waiting whole" }, "Measuring the voice…");
      host.replaceChildren(clip?.error ? problem(clip.error) : waiting || "");
      return;
    }
    if (view.parentNode !== host) host.replaceChildren(view);
    drawVoice(clip);
    drawPredictions(clip);
    wordings.replaceChildren(
      gauges(clip),
      el(
        "div",
        { class: "pair wordings" },
        wording("Description", clip.description),
        wording("Impression", clip.impression),
      ),
      el("p", { class: "note reference" }, referenceNote(clip)),
    );
    prompt.show(clip.prompt);
  };
}
