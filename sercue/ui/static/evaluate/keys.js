// The explorer's keys. Those pressed on the way to a clip wait for it, and then apply in order.

import { tell } from "./tab.js";

const TYPED_KEYS = { Enter: ["insertLineBreak"], Backspace: ["delete"] };
const opensNote = (key) => key.toLowerCase() === "n";

// `actions` says what each key does. The keys are on while `node` has the focus or fills most of the window.
export function keyQueue(node, actions) {
  let [waiting, move, inView] = [[], null, false];

  const press = (key) => (move ? waiting.push(key) : actions[key.toLowerCase()]?.());

  // What follows N is the note's text, up to Escape.
  function replay() {
    let noting = false;
    while (!move && waiting.length) {
      const key = waiting.shift();
      if (!noting) press(key);
      else if (key === "Escape") node.focus({ preventScroll: true });
      else document.execCommand(...(TYPED_KEYS[key] ?? ["insertText", false, key]));
      noting = noting ? key !== "Escape" : opensNote(key);
    }
  }

  // `promise` says whether the visitor arrived. A later move takes an earlier one's place.
  async function during(promise) {
    move = promise;
    const arrived = await promise;
    if (move !== promise) return;
    move = null;
    if (arrived) replay();
    else abandon();
  }

  function abandon() {
    if (waiting.length) tell("The keys pressed on the way to a clip were not applied, since it was not opened.");
    waiting = [];
  }

  addEventListener("keydown", (event) => {
    const { key, target } = event;
    const typing = target.matches("input:not([type=checkbox]), textarea, select");
    if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (!(node.contains(target) || inView) || !node.checkVisibility() || node.closest("[inert]")) return;
    const noting = waiting.some(opensNote) && ([...key].length === 1 || key in TYPED_KEYS || key === "Escape");
    if (!noting && !(key.toLowerCase() in actions)) return;
    event.preventDefault();
    press(key);
  });
  addEventListener("beforeunload", (event) => waiting.length && event.preventDefault());
  // In a frame that is sized to its content, only an observer knows what the visitor can see.
  new IntersectionObserver(
    (changes) => {
      inView = changes.at(-1).intersectionRect.height > Math.min(innerHeight, screen.height) / 2;
    },
    { threshold: Array.from({ length: 41 }, (_, step) => step / 40) },
  ).observe(node);

  return { press, during, abandon, moving: () => move !== null };
}
