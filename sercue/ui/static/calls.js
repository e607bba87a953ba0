// Calls to a widget's server functions, and the notice that says why one was refused.

const notice = el("div", { class: "notice", role: "status" });

function tell(message, { failed = false } = {}) {
  const line = el("p", { class: `card row ${failed ? "problem" : ""}` },
    el("span", {}, message), action("Dismiss", () => line.remove()));
  notice.replaceChildren(line);
  if (!failed) setTimeout(() => line.remove(), 5000);
}

// The server's answer, or null once the visitor has been told why there is none.
async function ask(name, values = {}) {
  const answer = await server[name](values);
  if (answer && !answer.refusal) return answer;
  tell(answer?.refusal ?? "The server did not answer. Check that sercue is running, then try again.", { failed: true });
  return null;
}

// Like `ask`, but null as well when a later call of the same name has overtaken this one.
const latestCalls = {};
async function askLatest(name, values) {
  const call = (latestCalls[name] = ask(name, values));
  const answer = await call;
  return call === latestCalls[name] ? answer : null;
}
