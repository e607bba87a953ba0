// The rater's page: one clip at a time, and one key to rate it and go on.

import { action } from "../controls.js";
import { el, icon, redraw } from "../elements.js";
import { emotionColour } from "../names.js";
import { counted, whole } from "../numbers.js";
import { outbox, request, RETRY_MS } from "./link.js";
import { player } from "./player.js";

const LABEL_KEYS = "1234567890qwertyuiopasdfghjklzcv";
const AHEAD = 3;
const ENDS = {
  valence: ["negative", "positive"],
  activation: ["calm", "aroused"],
  arousal: ["calm", "aroused"],
  dominance: ["weak", "strong"],
};
const SPEAKERS = { true: "This speaker", false: "Other", null: "Earlier" };
const REPLAY = "M12 5V1L7 6l5 5V7a6 6 0 1 1-6 6H4a8 8 0 1 0 8-8z";

const hint = (key) => key && el("kbd", { "aria-hidden": "true" }, key);
const blank = () => ({ label: null, second_label: null, scales: {}, two: false });

export default function mount(main) {
  const sound = player();
  const box = outbox({
    onchange: drawStatus,
    onrefused(rating, { message }) {
      if (given.get(rating.clip)?.made === rating.made) given.delete(rating.clip);
      refusal.textContent = `A rating was not saved. ${message}`;
    },
  });
  const given = new Map(); // this rater's standing rating of each clip
  const trail = []; // the clips that Back returns to
  const [header, stage, answers] = [
    el("header"),
    el("section", { class: "card stack stage" }),
    el("div", { class: "stack" }),
  ];
  const [status, refusal] = [el("span", { role: "status" }), el("p", { class: "problem", role: "alert" })];
  const note = el("textarea", { rows: 1, "aria-label": "Note", placeholder: "Note (optional)", onchange: saveNote });
  // `at` is the open clip's number, and `clip` its sound and words once they are here.
  let [task, at, clip, fault, draft] = [null, null, null, null, blank()];

  function remember(rating) {
    if (rating.made >= (given.get(rating.clip)?.made ?? 0)) given.set(rating.clip, rating);
  }

  // Another device may have rated more, and the owner may have changed the clips or the raters.
  async function refresh() {
    task = await (await request("task")).json();
    task.ratings.forEach(remember);
  }

  function unrated() {
    const from = task.clips.indexOf(at) + 1;
    return [...task.clips.slice(from), ...task.clips.slice(0, from)].filter((number) => !given.has(number));
  }

  async function open(number) {
    [at, clip, fault, draft] = [number, null, null, blank()];
    const opening = draft;
    note.value = given.get(at)?.note ?? "";
    sound.play(null);
    if (at === null) return drawEnd();
    const slow = setTimeout(draw, 50);
    while (draft === opening && !clip) {
      try {
        const loaded = await sound.load(number);
        if (draft === opening) sound.play((clip = loaded));
      } catch (error) {
        if (draft !== opening) break;
        fault = error;
        draw();
        await new Promise((wake) => setTimeout(wake, RETRY_MS));
        await refresh().catch(() => {});
        if (draft === opening && !task.clips.includes(at)) goOn();
      }
    }
    clearTimeout(slow);
    if (draft !== opening) return;
    draw();
    sound.keep([at, ...unrated().slice(0, AHEAD), ...trail.slice(-1)]);
  }

  function goOn(next = unrated()[0] ?? null) {
    if (at !== null && next !== at) trail.push(at);
    open(next);
    if (next === null) catchUp();
  }

  async function catchUp() {
    await refresh().catch(() => {});
    if (at === null && unrated().length) goOn();
    else drawStatus();
  }

  const previous = () => trail.at(-1) ?? (at === null ? task.clips.at(-1) : task.clips[task.clips.indexOf(at) - 1]);

  function back() {
    const number = draft.label ? at : previous();
    if (number === undefined) return;
    if (!draft.label) trail.pop();
    open(number);
  }

  const forward = () => goOn(given.has(at) ? task.clips[task.clips.indexOf(at) + 1] : undefined);

  // A revision is made later than what it revises, whatever this device's clock says.
  function save({ label, second_label, scales }) {
    const made = Math.max(Date.now(), (given.get(at)?.made ?? 0) + 1);
    const rated = Object.fromEntries(Object.entries(scales).filter(([, point]) => point));
    const rating = { clip: at, made, label, second_label, scales: rated, note: note.value };
    refusal.textContent = "";
    remember(rating);
    box.add(rating);
    drawStatus();
  }

  function saveNote() {
    if (given.has(at) && given.get(at).note !== note.value) save(given.get(at));
  }

  const wantsLabel = () => !draft.label || (draft.two && !draft.second_label);
  const wantedScale = () => task.scales.find((scale) => !Object.hasOwn(draft.scales, scale));

  // Nothing is rated unheard.
  function answer(changes) {
    if (!clip) return;
    Object.assign(draft, changes);
    if (wantsLabel() || wantedScale()) return draw();
    save(draft);
    goOn();
  }

  const pickLabel = (label, two = draft.two) =>
    answer(
      draft.label && wantsLabel() && label !== draft.label
        ? { second_label: label }
        : { label, second_label: null, two },
    );
  const pickPoint = (scale, point) => answer({ scales: { ...draft.scales, [scale]: point } });

  function cannotTell() {
    if (!clip && fault?.status !== 503) return;
    save(blank());
    goOn();
  }

  function onKey(event) {
    if (event.target === note) {
      if (event.isComposing || !(event.key === "Escape" || (event.key === "Enter" && !event.shiftKey))) return;
      event.preventDefault();
      return note.blur();
    }
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    // A digit by its place, since Shift and some layouts change what it types.
    const key = /^(Digit|Numpad)\d$/.test(event.code) ? event.code.at(-1) : event.key.toLowerCase();
    const label = key.length === 1 && task.labels[LABEL_KEYS.indexOf(key)];
    const commands = { backspace: back, arrowleft: back };
    if (at !== null) {
      const replay = () => clip && sound.play(clip);
      Object.assign(commands, { " ": replay, arrowright: forward, x: cannotTell, n: () => note.focus() });
    }
    if (commands[key]) commands[key]();
    else if (wantsLabel() && label) pickLabel(label, draft.two || event.shiftKey);
    else if (!wantsLabel() && key >= 1 && key <= task.points) pickPoint(wantedScale(), Number(key));
    else return;
    event.preventDefault();
  }

  function drawStatus() {
    if (!task) return;
    const [done, waiting] = [task.clips.filter((number) => given.has(number)).length, box.waiting.length];
    status.className = `badge ${box.fault ? "caution" : waiting ? "" : "good"}`;
    status.textContent = box.fault ? `${whole(waiting)} not saved yet` : waiting ? "Saving…" : "All saved";
    redraw(
      header,
      el(
        "div",
        { class: "row spread" },
        el("h1", {}, task.name),
        el(
          "div",
          { class: "row" },
          el("span", { class: "note count" }, `${task.rater} · ${whole(done)} of ${whole(task.clips.length)}`),
          status,
        ),
      ),
      el("progress", { "aria-label": "Progress", max: task.clips.length || 1, value: done }),
      box.fault && trouble(box.fault),
    );
  }

  const trouble = ({ message, status }) =>
    el(
      "p",
      { class: "problem", role: "alert" },
      message,
      " ",
      status === 401 && el("a", { href: "..", target: "_blank" }, "Log in"),
    );

  const instructions = (open) =>
    task.instructions &&
    el("details", { class: "card", open }, el("summary", {}, "Instructions"), el("p", {}, task.instructions));

  const step = (text, key, onclick, attributes) =>
    el("button", { type: "button", class: "button", "data-key": text, onclick, ...attributes }, hint(key), text);

  function draw() {
    if (at === null) return;
    const length = clip ? `${clip.buffer.duration.toFixed(1)} s` : "…";
    const untouched = !draft.label && !Object.keys(draft.scales).length;
    const shown = (untouched && given.get(at)) || draft;
    const prompt =
      draft.label && wantsLabel() ? "And the second label?" : draft.two && !draft.label ? "The main label first" : "";
    redraw(
      stage,
      clip?.dialogue &&
        el(
          "ol",
          { class: "turns", "aria-label": "Earlier turns" },
          clip.dialogue.map(({ same_speaker, text }) =>
            el(
              "li",
              {},
              el("span", { class: "eyebrow" }, SPEAKERS[same_speaker]),
              el("span", { dir: "auto" }, text ?? "…"),
            ),
          ),
        ),
      el(
        "button",
        {
          type: "button",
          class: "replay",
          "aria-label": `Replay, ${length}`,
          "data-key": "replay",
          disabled: !clip,
          onclick: () => sound.play(clip),
        },
        el("span", { class: "disc" }, icon(REPLAY)),
        sound.node,
        el("span", { class: "note" }, length),
      ),
      clip?.words && el("p", { class: "words", dir: "auto" }, `“${clip.words}”`),
      clip?.prediction && el("p", { class: "note" }, `A model says ${clip.prediction}.`),
      !clip && fault && trouble(fault),
    );
    stage.dataset.clip = clip ? at : "";
    redraw(
      answers,
      el(
        "div",
        { class: `labels ${wantsLabel() ? "keyed" : ""}`, role: "group", "aria-label": "Labels" },
        task.labels.map((label, place) =>
          el(
            "button",
            {
              type: "button",
              "data-key": `label ${label}`,
              style: { "--tone": emotionColour(label) },
              "aria-pressed": [shown.label, shown.second_label].includes(label),
              onclick: () => pickLabel(label),
            },
            hint(LABEL_KEYS[place]),
            el("span", {}, label),
            label === shown.second_label && el("small", {}, "second"),
          ),
        ),
      ),
      prompt && el("p", { class: "note prompt", role: "status" }, prompt),
      task.scales.map((scale) =>
        el(
          "div",
          {
            class: `scale ${!wantsLabel() && scale === wantedScale() ? "keyed" : ""}`,
            role: "group",
            "aria-label": scale,
          },
          el(
            "p",
            { class: "row spread note" },
            el("span", {}, ENDS[scale]?.[0] ?? "low"),
            el("b", {}, scale),
            el("span", {}, ENDS[scale]?.[1] ?? "high"),
          ),
          el(
            "div",
            {},
            Array.from({ length: task.points }, (_, below) =>
              action(below + 1, () => pickPoint(scale, below + 1), {
                class: null,
                "data-key": `${scale} ${below}`,
                "aria-pressed": shown.scales[scale] === below + 1,
              }),
            ),
          ),
        ),
      ),
      el(
        "div",
        { class: "steps" },
        step("Back", "←", back, { disabled: !draft.label && previous() === undefined }),
        step("Can’t tell", "X", cannotTell, { "aria-pressed": shown !== draft && !shown.label }),
        step("Two labels", "⇧", () => answer({ two: !draft.two, second_label: null }), { "aria-pressed": draft.two }),
        step(given.has(at) ? "Next" : "Skip", "→", forward),
      ),
    );
    if (!stage.isConnected) {
      const keys = el(
        "p",
        { class: "note keys" },
        hint("Space"),
        " replay ",
        hint("N"),
        " note ",
        hint("⇧"),
        " with a label’s key: a second label follows",
      );
      redraw(main, header, refusal, stage, answers, note, keys, instructions(false));
    }
  }

  function drawEnd() {
    redraw(
      main,
      header,
      refusal,
      el(
        "section",
        { class: "card stack cover" },
        el("h2", {}, "That was the last clip"),
        el("p", {}, `Thank you, ${task.rater}. Close this page once it says “All saved”.`),
        previous() !== undefined && step("Back", "←", back),
      ),
    );
  }

  // A browser plays nothing before a click or a key.
  function drawStart() {
    const left = unrated().length;
    const start = action(
      left === task.clips.length ? "Start" : "Carry on",
      () => {
        addEventListener("keydown", onKey);
        // Space replays, and must not also press the button that was clicked last.
        addEventListener("keyup", (event) => event.key === " " && event.preventDefault());
        document.addEventListener("visibilitychange", () => document.hidden || catchUp());
        goOn();
      },
      { class: "button primary" },
    );
    redraw(
      main,
      header,
      el(
        "section",
        { class: "card stack cover" },
        el("h2", {}, `Hello, ${task.rater}`),
        el(
          "p",
          {},
          `${counted(left, "clip")} to go. Each plays by itself: say how the speaker sounds, and the next one follows.`,
        ),
        el("p", { class: "note" }, "Stop whenever you like. This link carries on from there, on any device."),
        start,
      ),
      instructions(true),
    );
    start.focus();
    sound.keep(unrated().slice(0, AHEAD));
  }

  async function begin() {
    try {
      await refresh();
    } catch (error) {
      redraw(main, trouble(error));
      return [403, 404].includes(error.status) || setTimeout(begin, RETRY_MS);
    }
    document.title = `${task.name} · sercue`;
    note.maxLength = task.note_limit;
    drawStatus();
    drawStart();
  }

  box.waiting.forEach(remember);
  begin();
}
