// Each clip that a visitor sends is a numbered request, and every answer names its request. So a
// slow answer cannot draw over a later clip.

import { state } from "./state.js";

const announcer = new EventTarget();

export const latestRequest = (topic) => state.requests[topic] ?? 0;

// Overtakes every earlier request about `topic`. Listeners are given `detail`.
export function newRequest(topic, detail = {}) {
  const request = (state.requests[topic] = latestRequest(topic) + 1);
  announcer.dispatchEvent(new CustomEvent(topic, { detail }));
  return request;
}

export const onRequest = (topic, listen) => announcer.addEventListener(topic, ({ detail }) => listen(detail));

// Calls `draw(value)` now and at each new value from the server. An empty value arrives as null.
export function onValue({ props, watch }, draw) {
  const redraw = () => draw(props.value || null);
  watch("value", redraw);
  redraw();
}

// Like `onValue`, for the answers to the latest request alone.
export const onAnswer = (widget, topic, draw) =>
  onValue(widget, (value) => {
    if (value?.request !== latestRequest(topic)) return;
    state.answers[topic] = value.request;
    draw(value);
  });

export const isAnswered = (topic) => state.answers[topic] === latestRequest(topic);

// Why the server cannot be used just now, or null if it can. Gradio hides a failed call's status.
export async function connectionFault() {
  const answer = await fetch(`${gradio_config.root}/gradio_api/login_check`, { cache: "no-store" }).catch(() => null);
  if (answer?.status === 401) return "Your login has expired. Reload the page to log in again.";
  return answer?.ok ? null : "The server did not answer. Check the connection, and that sercue is running.";
}
