// The Rate tab: which task is shown, or which corpus's own votes.

import { pause, serverCalls } from "../calls.js";
import { action, dropdown } from "../controls.js";
import { el, redraw } from "../elements.js";
import { browserStorage, state } from "../state.js";
import { agreementPanel } from "./agreement.js";
import { clipsPanel } from "./clips.js";
import { taskForm } from "./form.js";
import { taskPanel } from "./task.js";

const [POLL_MS, TRAINING_POLL_MS] = [4000, 1000];

export default function mount(widget) {
  const calls = serverCalls(widget);
  const last = browserStorage("sercue-rating-source");
  let [offer, shown, source] = [null, null, last.read()]; // the source is { task } or { run }

  const form = taskForm(calls, { onmade: (task) => show({ task }), onclose: () => show(source) });
  const task = taskPanel(calls, {
    onchange: () => refresh(),
    onlist: (only) => clips.show({ only }, true),
    ondeleted: () => show(null),
  });
  const agreement = agreementPanel(calls, { onpick: (cell) => clips.show({ cell }, true) });
  const clips = clipsPanel(calls, { onruled: () => refresh({ list: false }) });
  const [bar, about] = [el("div", { class: "row source" }), el("p", { class: "note" })];
  const results = el("div", { class: "stack" }, task.node, agreement.node, clips.node, task.outlet);

  async function show(wanted) {
    const offered = await calls.lookUp("rating_offer");
    if (!offered) return;
    offer = offered;
    const choices = [
      ...offer.tasks.map(({ id, name }) => [JSON.stringify({ task: id }), name]),
      ...offer.runs.map(({ id, title }) => [JSON.stringify({ run: id }), `The corpus’s own votes: ${title}`]),
    ];
    const [chosen = "null"] = choices.find(([value]) => value === JSON.stringify(wanted)) ?? choices[0] ?? [];
    last.write((source = JSON.parse(chosen)));
    redraw(
      bar,
      source && dropdown("Task", choices, chosen, (value) => show(JSON.parse(value))),
      offer.owner && action("New task", () => openForm(), { class: "button primary" }),
    );
    about.textContent = offer.owner
      ? "A task has clips rated blind by several people, each through a link of their own. The majority sets the label, and you settle the rest."
      : offer.caveat;
    [form.node.hidden, results.hidden, about.hidden] = [true, !source, Boolean(source?.task)];
    if (chosen !== shown) for (const panel of [task, agreement, clips]) panel.clear(source);
    shown = chosen;
    refresh();
  }

  async function refresh({ list = true } = {}) {
    if (!source) return;
    const progress = source.task && task.refresh();
    await Promise.all([progress, agreement.refresh()]);
    if (list && (await progress)) await clips.refresh(await progress);
  }

  function openForm(list) {
    results.hidden = true;
    form.show(offer.runs, list ?? { run: { id: state.place.run || source?.run || offer.runs[0]?.id } });
  }

  // The explorer hands over its list through `state.toRate`.
  async function arrive() {
    const list = state.toRate;
    state.toRate = null;
    if (list || form.node.hidden) await show(source);
    if (list) openForm(list);
  }

  async function watchRaters() {
    for (;;) {
      await pause(task.isTraining() ? TRAINING_POLL_MS : POLL_MS);
      if (!source?.task || document.hidden || !results.checkVisibility()) continue;
      const progress = await task.refresh();
      if (progress?.news) await Promise.all([agreement.refresh(), clips.refresh(progress, { unlessBusy: true })]);
    }
  }

  widget.element.append(el("div", { class: "stack" }, bar, about, form.node, results), calls.notice);
  let wasVisible = false;
  new ResizeObserver(() => {
    if (widget.element.checkVisibility() === wasVisible) return;
    wasVisible = !wasVisible;
    if (wasVisible) arrive();
  }).observe(widget.element);
  watchRaters();
}
