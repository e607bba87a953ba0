// Calls to a widget's server functions, and the notice that says why one failed.
// Each call has a topic, and a notice about a topic goes when that is next taken up.

import { action } from "./controls.js";
import { el } from "./elements.js";
import { clamp } from "./numbers.js";
import { connectionFault } from "./requests.js";

export const ASK_AGAIN_MS = 1000;
const LONGEST_CLICK_MS = 500;
const UNANSWERED = "The server did not answer.";

export const pause = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
export const whyUnanswered = async () => (await connectionFault()) ?? UNANSWERED;

// `file` is a server function's answer: the name and address of a file made for this visitor.
export const saveFile = (file) =>
  el("a", { href: `${gradio_config.root}/gradio_api/file=${file.address}`, download: file.name }).click();

// An answer that redrew a button while it is held down would swallow the click.
let click = null;
function awaitClick({ target }) {
  if (!target.closest("button, summary, label.check")) return;
  const clicked = new Promise((wake) => addEventListener("click", wake, { capture: true, once: true }));
  click = Promise.race([clicked.then(() => pause(0)), pause(LONGEST_CLICK_MS)]);
}
addEventListener("pointerdown", awaitClick, { capture: true });

// A Space's frame is as tall as the page and never scrolls, so nothing sticks to the screen there.
// An IntersectionObserver is the one thing that tells a frame which part of it is seen.
function keepInSight(notice, line) {
  const look = () => line.isConnected && sight.observe(notice.closest(".gradio-container"));
  const sight = new IntersectionObserver(([{ intersectionRect: seen }]) => {
    const { top, height } = notice.getBoundingClientRect();
    if (seen.height) line.style.translate = `0 ${clamp(top, seen.top + 16, seen.bottom - height - 16) - top}px`;
    sight.disconnect();
    setTimeout(look, 100);
  });
  look();
}

// The caller puts `notice` on the page.
export function serverCalls(widget) {
  const notice = el("div", { class: "notice", role: "status" });
  const complaints = new Map(); // the notice of each topic
  const newestLookUps = new Map();

  function show(message, kind = "") {
    const line = el(
      "p",
      { class: `card row ${kind}` },
      el("span", {}, message),
      action("Dismiss", () => line.remove()),
    );
    notice.replaceChildren(line);
    keepInSight(notice, line);
    return line;
  }

  function tell(message) {
    const line = show(message);
    setTimeout(() => line.remove(), 5000);
  }

  function complain(topic, message) {
    complaints.set(topic, show(message, "problem"));
  }

  function withdraw(...topics) {
    for (const topic of topics) {
      complaints.get(topic)?.remove();
      complaints.delete(topic);
    }
  }

  const withdrawAll = () => withdraw(...complaints.keys());

  // The bare answer, which is undefined if there was none.
  const ask = (name, values) => widget.server[name](values).finally(() => click);

  // The answer, or null once the visitor has been told why there is none.
  async function accept(answer, topic) {
    if (answer && !answer.refusal) return answer;
    complain(topic, answer?.refusal ?? (await whyUnanswered()));
    return null;
  }

  // Has the server do something, once.
  async function command(name, values = {}, topic = name) {
    withdraw(topic);
    return accept(await ask(name, values), topic);
  }

  // Like `command`, but it outwaits a lost connection while `wanted()`, so the call must be safe to
  // repeat. It gives up after so many `tries` that fail though the server can be reached.
  // `asked` in the answer is a time before the server read what it says.
  async function insist(name, values, wanted, { topic = name, tries = 3 } = {}) {
    withdraw(topic);
    while (wanted()) {
      const asked = performance.now();
      const answer = await ask(name, values);
      if (answer) withdraw("connection");
      if (!wanted()) break;
      if (answer?.refusal) return accept(answer, topic);
      if (answer) return Object.defineProperty(answer, "asked", { value: asked });
      const fault = await connectionFault();
      if (!fault && --tries === 0) return accept(null, topic);
      const message = `${fault ?? UNANSWERED} The page keeps trying.`;
      if (complaints.get("connection")?.firstChild.textContent !== message) complain("connection", message);
      await pause(ASK_AGAIN_MS);
    }
    return null;
  }

  // Asks until the server answers. Null when it refuses, or when the topic has been overtaken.
  function lookUp(name, values = {}, topic = name) {
    const own = Symbol();
    newestLookUps.set(topic, own);
    return insist(name, values, () => newestLookUps.get(topic) === own, { topic, tries: Infinity });
  }

  // Drops what was looked up on these topics: its answer will not draw, and its notice goes.
  function overtake(...topics) {
    for (const topic of topics) newestLookUps.delete(topic);
    withdraw(...topics);
  }

  // Uploads a file, and gives what a server function takes as an `Upload`.
  const sendFile = (file, topic) =>
    widget.upload(file).then(
      ({ path }) => ({ path, name: file.name }),
      async () => complain(topic, (await connectionFault()) ?? `${file.name} could not be uploaded.`),
    );

  return { notice, tell, complain, withdraw, withdrawAll, ask, accept, command, insist, lookUp, overtake, sendFile };
}
