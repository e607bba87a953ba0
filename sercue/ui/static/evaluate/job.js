// The progress of the visitor's evaluation, training or download, which outlives a reload.

import { pause } from "../calls.js";
import { action } from "../controls.js";
import { el } from "../elements.js";
import { roughly, whole } from "../numbers.js";
import { command, complain, lookUp, tell, withdraw } from "./tab.js";

const POLL_MS = 700;

export function jobPanel({ onrun, onend }) {
  const [title, stage, bar] = [el("h2"), el("span", { class: "note" }), el("progress", { "aria-label": "Progress" })];
  const cancel = action("Cancel", () => command("cancel_job").then((asked) => (cancel.disabled = Boolean(asked))));
  const node = el(
    "section",
    { class: "card stack job", hidden: true, "aria-label": "Current job" },
    el("div", { class: "row spread" }, el("div", {}, title, stage), cancel),
    bar,
  );

  function draw(job) {
    title.textContent = job.title;
    stage.textContent = [
      !job.title.startsWith(job.stage) && job.stage,
      job.total && `${whole(job.done)} of ${whole(job.total)}`,
      job.seconds_left && `about ${roughly(job.seconds_left)} left`,
    ]
      .filter(Boolean)
      .join(" · ");
    bar.value = job.done / job.total || 0;
  }

  // `leading` says that the visitor has just started the job, so its run takes over the page.
  async function follow(job, { leading = false } = {}) {
    if (!node.hidden) return;
    [node.hidden, cancel.disabled] = [false, false];
    let shown = 0;
    while (job && !job.ended) {
      draw(job);
      if (job.saves > shown) await onrun(job.run, { takeOver: leading && !shown });
      shown = job.saves;
      await pause(POLL_MS);
      job = (await lookUp("current_job"))?.job;
    }
    node.hidden = true;
    withdraw("cancel_job");
    if (!job) complain("job", "The server was restarted, which ended the job. What was finished is kept.");
    else if (job.failed) complain("job", job.message);
    else if (job.message) tell(job.message);
    onend(job ?? {}, { takeOver: leading && !shown });
  }

  return { node, follow };
}
