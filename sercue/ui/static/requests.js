// Each clip that a visitor sends is a numbered request, and every answer names its request. So a
// slow answer cannot draw over a later clip. Widgets share the numbers through the document.

const latestRequest = (topic) => Number(document.body.dataset[topic] ?? 0);

// Overtakes every earlier request about `topic`. Listeners are given `detail`.
function newRequest(topic, detail = {}) {
  const request = (document.body.dataset[topic] = latestRequest(topic) + 1);
  document.dispatchEvent(new CustomEvent(`sercue-${topic}`, { detail }));
  return request;
}

const onRequest = (topic, listen) => document.addEventListener(`sercue-${topic}`, ({ detail }) => listen(detail));

// Like `onValue`, for the answers to the latest request alone.
const onAnswer = (topic, draw) => onValue((value) => value?.request === latestRequest(topic) && draw(value));
