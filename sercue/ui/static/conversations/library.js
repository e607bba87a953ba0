// The conversations that are stored, and the way to open a folder of recordings.

import { action, field } from "../controls.js";
import { el, redraw } from "../elements.js";
import { counted } from "../numbers.js";
import { speakersMenu } from "./speakers.js";

// `open(name, values)` asks the server for a conversation, and shows it.
export function library({ props, server }, calls, { open, hearing, onDelete }) {
  const list = el("ul", { class: "stored" });
  const summary = el("summary", {}, props.public ? "Your conversations" : "Stored conversations and folders");
  const path = el("input", { type: "text", required: true, maxlength: 4000, placeholder: "~/interviews" });
  const voices = speakersMenu();
  voices.menu.ariaLabel = "Voices in each recording";
  const folderForm =
    !props.public &&
    el(
      "form",
      { class: "folder", onsubmit: openFolder },
      field("A folder of recordings on this machine", path),
      voices.node,
      el("button", { class: "button primary" }, "Open folder"),
    );
  const lifetime =
    props.public &&
    el("p", { class: "note" }, "Only you can open these. Each is deleted an hour after its last change.");
  const node = el(
    "details",
    { class: "card library", ontoggle: update },
    summary,
    el("div", { class: "stack" }, folderForm, list, lifetime),
  );

  function openFolder(event) {
    event.preventDefault();
    open("open_folder", { path: path.value, speakers: voices.value(), ...hearing() });
  }

  function deleteButton({ run, name }) {
    const button = action("Delete", () => (button.ariaPressed ? remove(run) : ask(true)), {
      "aria-label": `Delete ${name}`,
      onblur: () => ask(false),
    });
    function ask(asking) {
      button.ariaPressed = asking || null;
      button.textContent = asking ? "Delete for good" : "Delete";
    }
    return button;
  }

  async function remove(run) {
    if (await calls.command("delete_conversation", { run })) onDelete(run);
    update();
  }

  function line(stored) {
    const { run, name, utterances, created, finished, own } = stored;
    const facts = [counted(utterances, "utterance"), finished ? created.slice(0, 16).replace("T", " ") : "unfinished"];
    return el(
      "li",
      {},
      el("button", { class: "link", onclick: () => open("open_stored", { run }) }, name),
      el("span", { class: "note" }, [...facts, ...(own ? [] : ["evaluated"])].join(" · ")),
      own && deleteButton(stored),
    );
  }

  async function update() {
    const found = node.open && (await server.stored_conversations({}))?.conversations;
    if (found) redraw(list, found.length ? found.map(line) : el("li", { class: "note" }, "None yet."));
  }

  return { node, update };
}
