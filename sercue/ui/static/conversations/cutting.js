// Moves, splits, joins, adds and deletes utterances on the waveform, by pointer, key or button.

import { action } from "../controls.js";
import { el } from "../elements.js";
import { clamp } from "../numbers.js";
import { keyOf, spanOf } from "./board.js";
import { exactClock } from "./timeline.js";

const SHORTEST_SECONDS = 0.1;
const ADDED_SECONDS = 2;
const DRAG_PIXELS = 4; // less is a click
const STEP_PIXELS = 4; // of an arrow key
const ZOOM = 1.6;

const covers = ({ start, end }, time) => start <= time && time <= end;
const sameChannel = (one, other) => one.channel === null || other.channel === null || one.channel === other.channel;

// The old and the new spans. A neighbour that the boundary touches, or runs into, gives way.
function moved(segments, segment, edge, time) {
  const [facing, sign] = edge === "end" ? ["start", 1] : ["end", -1];
  const neighbour = (edge === "end" ? segments : segments.toReversed()).find(
    (other) => other !== segment && sameChannel(other, segment) && sign * (other[facing] - segment[edge]) >= 0,
  );
  const limits = [
    segment[facing] + sign * SHORTEST_SECONDS,
    (neighbour?.[edge] ?? sign * Infinity) - sign * SHORTEST_SECONDS,
  ];
  const place = clamp(time, Math.min(...limits), Math.max(...limits));
  const follows = neighbour && (neighbour[facing] === segment[edge] || sign * (place - neighbour[facing]) > 0);
  const changed = [{ ...segment, [edge]: place }, ...(follows ? [{ ...neighbour, [facing]: place }] : [])];
  return { old: follows ? [segment, neighbour] : [segment], changed };
}

export function cutting(board, calls) {
  const { chart, shown, chosenSegment } = board;
  const player = new Audio();
  const position = el("output", { class: "note position", "aria-label": "Cursor" });
  let cursor = { time: 0, lane: 0 };
  let seconds = 0;
  let playing = null;
  let drag = null;
  let queue = Promise.resolve(); // each command acts on what the one before it has left

  const at = ({ time, lane }) =>
    [chosenSegment(), ...shown.segments].find((x) => x && covers(x, time) && sameChannel(x, { channel: lane }));
  const following = (segment) => shown.segments.slice(segment.index + 1).find((x) => sameChannel(x, segment));

  function place(time, lane = cursor.lane) {
    cursor = { time: clamp(time, 0, seconds), lane };
    position.textContent = exactClock(cursor.time);
    chart.placeCursor(cursor.time);
    enable();
  }

  async function send(name, values) {
    const { session } = shown;
    const answer = await calls.command(name, { session, ...values }, "edit");
    if (answer && session === shown.session) {
      await board.refresh();
      const [first] = answer.spans;
      if (answer.spans.length < 3) board.choose(first && shown.segments.find(({ key }) => key === keyOf(first)));
    }
    chart.draw({ segments: shown.segments });
    enable();
  }

  const recut = (old, changed, channel = null) =>
    send("recut", { spans: old.map(spanOf), new: changed.map(spanOf), channel });

  function moveTo(edge, segment = chosenSegment(), time = cursor.time) {
    const { old, changed } = moved(shown.segments, segment, edge, time);
    return recut(old, changed);
  }

  function add({ time: start, lane: channel }) {
    const next = shown.segments.find((x) => x.start > start && sameChannel(x, { channel }));
    return recut([], [{ start, end: Math.min(start + ADDED_SECONDS, next?.start ?? seconds) }], channel);
  }

  function split(segment, time) {
    return recut(
      [segment],
      [
        { ...segment, end: time },
        { ...segment, start: time },
      ],
    );
  }

  function join(segment) {
    const next = following(segment);
    return recut([segment, next], [{ start: segment.start, end: Math.max(segment.end, next.end) }]);
  }

  function stop() {
    player.pause();
    playing = null;
    enable();
  }

  // From the cursor to the end of the utterance there. A stop leaves the cursor where it was heard.
  async function play() {
    if (playing) return stop();
    const [own, start] = [(playing = Symbol()), cursor.time];
    const end = at({ ...cursor, time: start + 0.02 })?.end ?? seconds;
    const answer = await calls.command("stretch", { session: shown.session, start, end });
    if (playing !== own) return;
    if (!answer) return stop();
    player.src = answer.sound;
    await player.play().catch(stop);
    const follow = () => {
      if (playing !== own) return;
      place(player.ended ? start : start + player.currentTime);
      chart.reveal(cursor.time);
      if (player.ended || !chart.surface.checkVisibility()) stop();
      else requestAnimationFrame(follow);
    };
    follow();
  }

  function goTo(segment) {
    if (!segment) return;
    stop();
    board.choose(segment);
    place(segment.start, segment.channel ?? 0);
    chart.reveal(segment.start);
  }

  function nudge(pixels) {
    stop();
    place(cursor.time + pixels / chart.scale());
    chart.reveal(cursor.time);
  }

  // Title, what it does, keys, whether it can be done now, and the deed.
  const commands = [
    ["Play", "Play from the cursor", [" "], () => true, play],
    [
      "Start here",
      "Move the utterance's start to the cursor",
      ["[", "i"],
      () => cursor.time < chosenSegment()?.end,
      () => moveTo("start"),
    ],
    [
      "End here",
      "Move the utterance's end to the cursor",
      ["]", "o"],
      () => cursor.time > chosenSegment()?.start,
      () => moveTo("end"),
    ],
    ["Split", "Split at the cursor", ["s"], () => at(cursor), () => split(at(cursor), cursor.time)],
    [
      "Join",
      "Join with the next utterance",
      ["j"],
      () => chosenSegment() && following(chosenSegment()),
      () => join(chosenSegment()),
    ],
    [
      "Add",
      "Add an utterance from the cursor on",
      ["a"],
      () => !at({ ...cursor, time: cursor.time + 0.01 }),
      () => add(cursor),
    ],
    ["Delete", "Delete the utterance", ["Delete", "Backspace"], chosenSegment, () => recut([chosenSegment()], [])],
    ["Undo", "Undo the last change", ["z"], () => shown.canUndo, () => send("undo_edit")],
    ["−", "Zoom out", ["-"], () => true, () => chart.zoom(1 / ZOOM, cursor.time)],
    ["+", "Zoom in", ["+", "="], () => true, () => chart.zoom(ZOOM, cursor.time)],
  ].map(([text, about, keys, possible, deed]) => {
    const run = () => inTurn(() => possible() && deed());
    const title = `${about} (${keys[0] === " " ? "Space" : keys[0].replace(/^[a-z]$/, (x) => x.toUpperCase())})`;
    return {
      keys,
      possible,
      run,
      button: action(text, run, { title, "aria-label": text.length === 1 ? about : null }),
    };
  });

  const moves = {
    ArrowLeft: (far) => nudge(-STEP_PIXELS * (far ? 10 : 1)),
    ArrowRight: (far) => nudge(STEP_PIXELS * (far ? 10 : 1)),
    ArrowUp: () => goTo(shown.segments.findLast(({ start }) => start < cursor.time)),
    ArrowDown: () =>
      goTo(
        shown.segments[(chosenSegment()?.index ?? NaN) + 1] ?? shown.segments.find(({ start }) => start >= cursor.time),
      ),
  };

  function inTurn(deed) {
    queue = queue.then(deed).catch(reportError);
  }

  // A disabled button would drop the keyboard's focus.
  function enable() {
    for (const { button, possible } of commands) button.ariaDisabled = !possible();
    commands[0].button.textContent = playing ? "Stop" : "Play";
  }

  function onKey(event) {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if ((event.ctrlKey || event.metaKey) && !event.altKey && key !== "z") return;
    const command = commands.find(({ keys }) => keys.includes(key));
    if (!command && !moves[key]) return;
    event.preventDefault();
    if (command) command.run();
    else inTurn(() => moves[key](event.shiftKey));
  }

  function onPress(event) {
    const lane = event.target.closest("[data-lane]");
    if (!lane || event.button) return;
    const { edge, segment: key } = event.target.closest("[data-edge]")?.dataset ?? {};
    const from = { time: chart.timeAt(event), lane: Number(lane.dataset.lane) };
    drag = { from, x: event.clientX, edge, key, draws: !edge && !at(from) };
    chart.surface.setPointerCapture(event.pointerId);
  }

  // What the drag would do if it ended here, or null while it is still a click.
  function dragged(event, { from, x, edge, key, draws, begun }) {
    if (!begun && Math.abs(event.clientX - x) < DRAG_PIXELS) return null;
    const [time, segment] = [chart.timeAt(event), shown.segments.find((found) => found.key === key)];
    if (segment) return moved(shown.segments, segment, edge, segment[edge] + time - from.time);
    const [start, end] = [Math.min(time, from.time), Math.max(time, from.time)];
    const drawn = { start, end, channel: from.lane, speaker: "", text: "", predictions: {}, compared: [] };
    return draws ? { old: [], changed: [drawn] } : null;
  }

  function onMove(event) {
    const edit = drag && dragged(event, drag);
    if (!edit) return;
    drag.begun = true;
    position.textContent = exactClock(chart.timeAt(event));
    const others = shown.segments.filter((segment) => !edit.old.includes(segment));
    chart.draw({ segments: [...others, ...edit.changed].toSorted((a, b) => a.start - b.start) });
  }

  function onRelease(event) {
    if (!drag) return;
    const [ended, edit] = [drag, dragged(event, drag)];
    drag = null;
    stop();
    if (edit) return inTurn(() => recut(edit.old, edit.changed, ended.from.lane));
    place(ended.from.time, ended.from.lane);
    if (at(cursor)) board.choose(at(cursor));
    enable();
  }

  function onCancel() {
    drag = null;
    chart.draw({ segments: shown.segments });
  }

  function onWheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    chart.zoom(ZOOM ** clamp(-event.deltaY / 100, -1, 1), chart.timeAt(event));
  }

  const listeners = {
    keydown: onKey,
    pointerdown: onPress,
    pointermove: onMove,
    pointerup: onRelease,
    pointercancel: onCancel,
    wheel: onWheel,
  };
  for (const [name, listen] of Object.entries(listeners))
    chart.surface.addEventListener(name, listen, { passive: false });
  chart.surface.role = "application";
  chart.surface.ariaLabel = "Waveform. Left and right move the cursor; up and down choose an utterance.";

  const buttons = commands.map(({ button }) => button);
  return {
    node: el(
      "div",
      { class: "row spread cutting", role: "group", "aria-label": "Edit the utterances" },
      el("div", { class: "row" }, buttons.slice(0, -2)),
      el("div", { class: "row" }, position, buttons.slice(-2)),
    ),
    enable,
    follow: (segment) => (stop(), place(segment.start, segment.channel ?? 0)),
    begin(length) {
      seconds = length;
      stop();
      place(0, 0);
    },
  };
}
