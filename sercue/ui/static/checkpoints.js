// Adds a Hugging Face checkpoint to every tab, or takes one away.

import { serverCalls } from "./calls.js";
import { action, field } from "./controls.js";
import { el, redraw } from "./elements.js";

export function checkpointBox({ command, lookUp }, onchange) {
  const source = el("input", {
    type: "text",
    placeholder: "owner/model, or a folder",
    spellcheck: "false",
    required: true,
  });
  const add = el("button", { class: "button" }, "Add");
  const [status, list] = [el("p", { class: "note", role: "status" }), el("div", { class: "row" })];
  const form = el(
    "form",
    { class: "checkpoint", onsubmit: submit },
    field("A Hugging Face audio-classification checkpoint", source),
    add,
  );

  function draw({ checkpoints }) {
    const remove = (name) =>
      action("Remove", () => change("remove_checkpoint", name), { class: "link", "aria-label": `Remove ${name}` });
    redraw(
      list,
      checkpoints.map((name) => el("span", { class: "badge added" }, name, " ", remove(name))),
    );
  }

  async function change(call, name) {
    const changed = await command(call, { source: name }, "checkpoint");
    if (!changed) return false;
    draw(changed);
    onchange();
    return true;
  }

  async function submit(event) {
    event.preventDefault();
    [add.disabled, status.textContent] = [true, "Loading it. A first download can take minutes."];
    if (await change("add_checkpoint", source.value)) source.value = "";
    [add.disabled, status.textContent] = [false, ""];
  }

  // The other tab may have changed them meanwhile.
  new ResizeObserver(async () => {
    const found = form.clientWidth && (await lookUp("list_checkpoints"));
    if (found) draw(found);
  }).observe(form);
  return el("div", { class: "stack checkpoints" }, form, status, list);
}

export default function mount(widget) {
  const calls = serverCalls(widget);
  const about = "It stands beside the others in every tab until sercue stops. No code of its own is ever run.";
  const box = checkpointBox(calls, () => widget.trigger("submit"));
  widget.element.append(el("div", { class: "stack" }, el("p", { class: "note" }, about), box), calls.notice);
}
