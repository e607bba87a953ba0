// What else bears on the open clip: its raters, its dialogue and the clips that sound most like it.

import { PLAY } from "../contours.js";
import { action, dataTable, shareBar } from "../controls.js";
import { el, icon } from "../elements.js";
import { classifierName, emotionColour, emotionName } from "../names.js";
import { counted, decimal, percent, signed } from "../numbers.js";
import { state } from "../state.js";
import { shareOf } from "../predictions.js";
import { place, shownRun } from "./place.js";
import { lookUp } from "./tab.js";

// What the corpus says, then what the classifier says where that differs.
function comparison({ label, predicted, rated, rating }) {
  if (rating !== undefined) return `${decimal(rated)} → ${decimal(rating)}`;
  if (!label) return predicted ? emotionName(predicted) : "No label";
  return [emotionName(label), predicted && predicted !== label && [" → ", emotionName(predicted)]];
}

// One line of a list of clips.
export function clipLine(clip, onclick, figure = clip.confidence) {
  const sure = figure == null ? clip.label && !clip.answered && "no prediction" : percent(figure);
  const aside = "rating" in clip ? signed(clip.rating - clip.rated, 2) : sure;
  const { label, flagged, note } = state.unsaved.marksOf(place.run, clip.id);
  const pending = state.unsaved.waiting(place.run, clip.id).length > 0;
  return el(
    "li",
    {},
    el(
      "button",
      {
        class: "clip-line",
        "data-key": clip.id,
        "data-clip": clip.id,
        "aria-current": clip.id === place.clip,
        onclick,
      },
      el(
        "span",
        { class: "row spread" },
        el("span", { class: "said" }, comparison(clip)),
        el("span", { class: "note" }, aside),
      ),
      clip.text && el("span", { class: "line" }, clip.text),
      el(
        "span",
        { class: "row spread" },
        el("span", { class: "note line" }, clip.id),
        el(
          "span",
          { class: "marks" },
          [label && `now ${label}`, flagged && "⚑", note && "✎", pending && "(unsaved)"].filter(Boolean).join(" "),
        ),
      ),
    ),
  );
}

const evidenceCard = (title, ...content) => el("section", { class: "card stack" }, el("h3", {}, title), content);

export function votesCard({ votes, raters, dimensions, view }) {
  const total = Object.values(votes).reduce((sum, count) => sum + count, 0);
  const predictions = Object.entries(view.predictions).filter(([, { label }]) => label);
  const labels = [
    ...new Set([
      ...predictions.flatMap(([, { probabilities }]) => Object.keys(probabilities)),
      ...Object.keys(votes).filter((label) => votes[label]),
    ]),
  ];
  const scales = (rated) =>
    Object.keys(dimensions)
      .filter((name) => rated[name] != null)
      .map((name) => `${name} ${+rated[name].toFixed(2)}`)
      .join(", ");
  const tabled = total > 0;
  return (
    (tabled || raters.length > 0 || scales(dimensions)) &&
    evidenceCard(
      "Raters and models",
      tabled &&
        dataTable(
          "Votes and probabilities",
          ["Label", total ? counted(total, "vote") : "Votes", ...predictions.map(([name]) => classifierName(name))],
          labels.map((label) => [
            label,
            total ? shareBar((votes[label] ?? 0) / total, emotionColour(label), String(votes[label] ?? 0)) : "–",
            ...predictions.map(([, prediction]) =>
              shareOf(prediction, label) === undefined
                ? "–"
                : shareBar(shareOf(prediction, label), emotionColour(label)),
            ),
          ]),
        ),
      scales(dimensions) && el("p", { class: "note" }, `Mean ratings: ${scales(dimensions)}.`),
      raters.length > 0 &&
        dataTable(
          "Each rater",
          ["Rater", "Heard", "Comment"],
          raters.map((rater) => [
            rater.rater,
            [[rater.labels ?? []].flat().join(", "), scales(rater)].filter(Boolean).join(" · "),
            rater.comment,
          ]),
        ),
    )
  );
}

// One for good, so that a turn plays on when its card is drawn again.
export const turnSound = el("audio");

export function dialogueCard({ id, dialogue }, onopen) {
  async function listen(turn) {
    const found = await lookUp("turn_sound", { run: shownRun(), turn: turn.id });
    if (!found) return;
    turnSound.src = found.sound;
    turnSound.play().catch(() => {}); // a later click cuts this one short
  }
  return (
    dialogue.length > 1 &&
    evidenceCard(
      "Dialogue",
      el(
        "ol",
        { class: "dialogue" },
        dialogue.map((turn) =>
          el(
            "li",
            { "aria-current": turn.id === id },
            el(
              "button",
              {
                class: "button listen",
                "aria-label": `Play ${turn.id}`,
                disabled: !turn.playable,
                onclick: () => listen(turn),
              },
              icon(PLAY),
            ),
            el("p", {}, el("span", { class: "note" }, turn.speaker, " "), turn.text ?? turn.id),
            turn.label && el("span", { class: "note" }, emotionName(turn.label)),
            turn.scored &&
              turn.id !== id &&
              action("Open", () => onopen(turn.id), { class: "link", "aria-label": `Open ${turn.id}` }),
          ),
        ),
      ),
      turnSound,
    )
  );
}

export const neighboursCard = ({ neighbours }, onopen) =>
  neighbours.length > 0 &&
  evidenceCard(
    ["Nearest clips ", el("span", { class: "note" }, "by similarity of their embeddings")],
    el(
      "ul",
      { class: "neighbours" },
      neighbours.map((clip) => clipLine(clip, () => onopen(clip.id), clip.similarity)),
    ),
  );
