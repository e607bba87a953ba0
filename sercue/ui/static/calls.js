// Calls to a widget's server functions, and the notice that says why one was refused.

const notice = el("div", { class: "notice", role: "status" });
const NO_CONNECTION = Symbol("the cause of a notice that any answer ends");

// A notice goes once a call named `cause` succeeds.
function tell(message, { failed = false, cause = null } = {}) {
  if (cause && notice.firstChild?.firstChild.textContent === message) return;
  const line = el("p", { class: `card row ${failed ? "problem" : ""}` },
    el("span", {}, message), action("Dismiss", () => line.remove()));
  line.cause = cause;
  notice.replaceChildren(line);
  keepNoticeInSight(line);
  if (!failed) setTimeout(() => line.remove(), 5000);
}

// A Space's frame is as tall as the page and never scrolls, so nothing sticks to the screen there.
// An IntersectionObserver is the one thing that tells a frame which part of it is seen.
function keepNoticeInSight(line) {
  const look = () => line.isConnected && sight.observe(element.closest(".gradio-container"));
  const sight = new IntersectionObserver(([{ intersectionRect: seen }]) => {
    const { top, height } = notice.getBoundingClientRect();
    if (seen.height) line.style.translate = `0 ${clamp(top, seen.top + 16, seen.bottom - height - 16) - top}px`;
    sight.disconnect();
    setTimeout(look, 100);
  });
  look();
}

// The answer, or null once the visitor has been told why there is none.
async function acceptAnswer(name, answer) {
  if (answer && !answer.refusal) {
    if ([name, NO_CONNECTION].includes(notice.firstChild?.cause)) notice.replaceChildren();
    return answer;
  }
  const fault = !answer && (await connectionFault());
  tell(answer?.refusal ?? (fault || "The server did not answer. Try again."), { failed: true, cause: fault ? NO_CONNECTION : name });
  return null;
}

const ask = async (name, values = {}) => acceptAnswer(name, await server[name](values));

// Like `ask`, but null as well when a later call of the same name has overtaken this one.
const latestCalls = {};
async function askLatest(name, values = {}) {
  const call = (latestCalls[name] = server[name](values));
  const answer = await call;
  return call === latestCalls[name] ? acceptAnswer(name, answer) : null;
}

// Like `ask`, but it outwaits a lost connection while `wanted()`. The call must be safe to repeat.
async function askUntilAnswered(name, values, wanted) {
  for (let unexplained = 0; unexplained < 3; ) {
    const answer = await server[name](values);
    if (!wanted()) break;
    if (answer) return acceptAnswer(name, answer);
    await acceptAnswer(name, null);
    if (notice.firstChild?.cause !== NO_CONNECTION) unexplained += 1;
    await new Promise((wake) => setTimeout(wake, 1000));
  }
  return null;
}
