// Where the visitor is, kept in the address so that a link reopens it, and the calls to the server.

const place = { run: "", clip: "", corrected: false, merged: false, filter: {} };

function readLink() {
  const { run = "", clip = "", corrected, merged, ...filter } =
    Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  Object.assign(place, { run, clip, corrected: Boolean(corrected), merged: Boolean(merged), filter });
}

const filled = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => value));

// The address names no run while another tab is showing.
function writeLink() {
  const { filter, ...rest } = place;
  const address = new URL(location);
  address.hash = element.checkVisibility() ? new URLSearchParams(filled({ ...rest, ...filter })) : "";
  history.replaceState(history.state, "", address);
}

const shownRun = () => ({ id: place.run, corrected: place.corrected });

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
