// Requests of the rater's page, and the ratings that have yet to reach the server.

import { inStorage } from "../state.js";

const PATIENCE_MS = 20_000;
export const RETRY_MS = 1000;

// Rejects with a message for the rater, and with the `status` if the server gave one.
export async function request(path, rating) {
  const sent = rating && { method: "POST", body: JSON.stringify(rating) };
  const options = { signal: AbortSignal.timeout(PATIENCE_MS), ...sent };
  const answer = await fetch(`${location.pathname}/${path}`, options).catch(() => null);
  if (answer?.ok) return answer;
  const refusal = await answer?.json().catch(() => null);
  throw Object.assign(new Error(refusal?.error ?? "No connection. The page keeps trying."), { status: answer?.status });
}

// A rating waits here, and in the browser's storage, until the server says that it is on disk.
export function outbox({ onchange, onrefused }) {
  const prefix = `sercue-rating ${location.pathname} `;
  const keyOf = ({ clip, made }) => `${prefix}${clip} ${made}`;
  const box = { waiting: [], fault: null, add };
  let sending = false;

  function add(rating) {
    inStorage((storage) => storage.setItem(keyOf(rating), JSON.stringify(rating)));
    box.waiting.push(rating);
    send();
  }

  async function send() {
    if (sending) return;
    sending = true;
    while (box.waiting.length) {
      const [rating] = box.waiting;
      const fault = await request("ratings", rating).then(
        () => null,
        (error) => error,
      );
      box.fault = fault?.status === 422 ? null : fault;
      if (!box.fault) {
        box.waiting.shift();
        inStorage((storage) => storage.removeItem(keyOf(rating)));
        if (fault) onrefused(rating, fault);
      }
      onchange();
      if (box.fault) await new Promise((wake) => setTimeout(wake, RETRY_MS));
    }
    sending = false;
  }

  inStorage((storage) => {
    for (const key of Object.keys(storage)) if (key.startsWith(prefix)) add(JSON.parse(storage.getItem(key)));
  });
  addEventListener("beforeunload", (event) => box.waiting.length && event.preventDefault());
  return box;
}
