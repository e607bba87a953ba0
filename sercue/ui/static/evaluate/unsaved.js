// The one queue of unsaved annotations: kept in the browser, and sent in order until each is stored.

import { ASK_AGAIN_MS, whyUnanswered } from "../calls.js";
import { action } from "../controls.js";
import { el } from "../elements.js";
import { counted } from "../numbers.js";
import { inStorage } from "../state.js";
import { place } from "./place.js";
import { ask, complain, withdraw } from "./tab.js";

const UNSAVED_PREFIX = "sercue-unsaved";

export function unsavedQueue({ onchange, onsaved }) {
  let owner = null; // whose changes are shown and sent; those of anyone else wait for them
  let entries = []; // { key, owner, run, clip, changes, typed_over }, oldest first
  let failures = []; // of the last attempt: { entry, refusal } or { entry, fault }
  let [sending, retry, made] = [Promise.resolve(), null, 0];
  const adopted = new Set(); // keys found in storage, which another browser tab may be sending too
  const stored = new Map(); // the server's latest word on each clip: { marks, asked }

  const waiting = (run, clip) =>
    entries.filter((entry) => entry.owner === owner && (!run || entry.run === run) && (!clip || entry.clip === clip));
  const marksOf = (run, clip) =>
    Object.assign(
      { label: null, flagged: false, note: "" },
      stored.get(`${run}/${clip}`)?.marks,
      ...waiting(run, clip).map(({ changes }) => changes),
    );

  // An answer that was asked for before a save must not bring the old marks back.
  function learn(run, clip, marks, asked) {
    if (!(stored.get(`${run}/${clip}`)?.asked > asked)) stored.set(`${run}/${clip}`, { marks, asked });
  }

  function remove({ key }) {
    entries = entries.filter((entry) => entry.key !== key);
    inStorage((storage) => storage.removeItem(key));
  }

  function belongTo(current) {
    if (current === owner) return;
    if (owner && waiting().length)
      complain("owner", "The login has changed. What was not saved waits for the earlier one.");
    [owner, failures] = [current, []];
    stored.clear();
    const kept =
      inStorage((storage) =>
        Object.keys(storage)
          .sort()
          .filter((key) => key.startsWith(`${UNSAVED_PREFIX}/${owner}/`) && !entries.some((entry) => entry.key === key))
          .map((key) => JSON.parse(storage.getItem(key))),
      ) ?? [];
    for (const { key } of kept) adopted.add(key);
    entries.push(...kept);
    onchange();
    flush();
  }

  // `typed_over` is what a note said before the typing that this change belongs to.
  function add({ run, clip, changes, typed_over }) {
    const last = waiting().at(-1);
    // Each has its own key, in the order made, so that two browser tabs never overwrite each other's.
    const key = `${UNSAVED_PREFIX}/${owner}/${Date.now()}-${String(made++).padStart(9, "0")}-${Math.random()}`;
    const entry = { key, owner, run, clip, changes, typed_over };
    entries.push(entry);
    inStorage((storage) => storage.setItem(key, JSON.stringify(entry)));
    if (typed_over != null && last?.typed_over === typed_over && last.run === run && last.clip === clip) remove(last);
    onchange();
    flush();
  }

  // A refused change holds up the later ones of its run. Sending a change twice does no harm.
  async function send() {
    const failed = [];
    const next = () => waiting().find(({ run }) => !failed.some(({ entry }) => entry.run === run));
    for (let entry = next(); entry; entry = next()) {
      const { key, ...change } = entry;
      if (adopted.has(key) && !inStorage((storage) => storage.getItem(key))) {
        remove(entry);
        onchange();
        continue;
      }
      const answer = await ask("annotate", change);
      if (!answer || answer.refusal)
        failed.push({ entry, refusal: answer?.refusal, fault: !answer && (await whyUnanswered()) });
      if (!answer) break;
      if (answer.refusal) continue;
      withdraw("connection");
      if (answer.owner === entry.owner) remove(entry);
      belongTo(answer.owner);
      learn(entry.run, entry.clip, answer.marks, performance.now());
      failures = failures.filter((failure) => failure.entry.run !== entry.run);
      onchange();
      onsaved(entry, answer.history);
    }
    const before = JSON.stringify(failures);
    failures = failed.filter(({ entry }) => entry.owner === owner);
    if (JSON.stringify(failures) !== before) onchange();
    if (!waiting(place.run).length) withdraw("unsaved");
    clearTimeout(retry);
    if (failed.length) retry = setTimeout(flush, ASK_AGAIN_MS);
  }

  const flush = () => (sending = sending.then(send, send));

  // For what must come after every change made so far. `deed` names it in the notice.
  async function settle(run, deed) {
    await flush();
    if (waiting(run).length) complain("unsaved", `${deed} is not possible until your changes are saved.`);
    return !waiting(run).length;
  }

  function discard(entry) {
    remove(entry);
    onchange();
    flush();
  }

  const report = () =>
    failures.length > 0 &&
    el(
      "div",
      { class: "problem stack" },
      el(
        "p",
        {},
        `${counted(waiting().length, "change")} not saved yet. `,
        action("Try again", flush, { class: "link" }),
      ),
      failures.map(({ entry, refusal, fault }) =>
        el(
          "p",
          { class: "note" },
          refusal
            ? [`${entry.clip}: ${refusal} `, action("Discard this change", () => discard(entry), { class: "link" })]
            : `${fault} The page keeps trying.`,
        ),
      ),
    );

  addEventListener("beforeunload", (event) => waiting().length && event.preventDefault());
  return { add, belongTo, learn, marksOf, waiting, flush, settle, report };
}
