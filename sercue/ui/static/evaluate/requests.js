// The tab's requests. Each has a topic, and a notice about a topic goes when that is next taken up.

const ASK_AGAIN_MS = 2000;

const complaints = new Map(); // the notice of each topic
const newestLookUps = new Map();

const whyUnanswered = async () => (await connectionFault()) ?? "The server did not answer.";

function complain(topic, message) {
  tell(message, { failed: true });
  complaints.set(topic, notice.lastElementChild);
}

function withdraw(...topics) {
  for (const topic of topics) {
    complaints.get(topic)?.remove();
    complaints.delete(topic);
  }
}

// Has the server do something, once. Null when the visitor has been told why it did not.
async function command(name, values = {}, topic = name) {
  withdraw(topic);
  const answer = await server[name](values);
  if (answer && !answer.refusal) return answer;
  complain(topic, answer?.refusal ?? (await whyUnanswered()));
  return null;
}

// Drops what was looked up on these topics: its answer will not draw, and its notice goes.
function overtake(...topics) {
  for (const topic of topics) newestLookUps.delete(topic);
  withdraw(...topics);
}

// Asks until the server answers. Null when it refuses, or when the topic has been overtaken.
// `asked` in the answer is a time before the server read what it says.
async function lookUp(name, values = {}, topic = name) {
  overtake(topic);
  newestLookUps.set(topic, values);
  while (newestLookUps.get(topic) === values) {
    const asked = performance.now();
    const answer = await server[name](values);
    if (answer) withdraw("connection");
    if (newestLookUps.get(topic) !== values) break;
    if (answer?.refusal) complain(topic, answer.refusal);
    if (answer) return answer.refusal ? null : Object.defineProperty(answer, "asked", { value: asked });
    const fault = `${await whyUnanswered()} The page keeps trying.`;
    if (complaints.get("connection")?.firstChild.textContent !== fault) complain("connection", fault);
    await new Promise((resolve) => setTimeout(resolve, ASK_AGAIN_MS));
  }
  return null;
}
