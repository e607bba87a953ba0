// One task: its raters and their links, where its clips stand, and what can be made of them.

import { saveFile } from "../calls.js";
import { action, dropdown, field, shareBar } from "../controls.js";
import { el, redraw } from "../elements.js";
import { counted, whole } from "../numbers.js";

export const STATES = {
  majority: "Agreed by a majority",
  adjudicated: "Adjudicated",
  unsettled: "Ties and disputes",
  waiting: "Waiting for raters",
  "left out": "Left out",
  changed: "Rated before the segment changed",
};
const FORMS = { table: "Table of every rating", audiofolder: "Audiofolder", textgrid: "TextGrid", elan: "ELAN" };

export function taskPanel({ command, lookUp, overtake, tell, complain }, { onchange, onlist, ondeleted }) {
  const [heading, caveat, raters] = [
    el("div", { class: "row spread" }),
    el("p", { class: "note caveat" }),
    el("ul", { class: "raters" }),
  ];
  const [states, filling, training] = [el("div", { class: "states" }), el("div"), el("div", { class: "row training" })];
  const newcomer = el("input", { type: "text", placeholder: "Name", "aria-label": "New rater" });
  const modelName = el("input", { type: "text" });
  let [task, drawn, classifier, running] = [null, "", null, false];

  const change = async (name, values) => (await command(name, { task, ...values })) && (onchange(), true);

  async function addRater(event) {
    event.preventDefault();
    if (await change("invite_rater", { name: newcomer.value })) newcomer.value = "";
  }

  async function exportAs(form) {
    tell("Writing the file…");
    const file = await command("export_task", { task, form, classifier });
    if (!file) return;
    saveFile(file);
    tell(`Exported ${file.name}.`);
  }

  async function copyLabels() {
    const copied = await command("copy_labels", { task });
    if (copied) tell(`Corrected ${counted(copied.changed, "label")} in the explorer, where Undo takes them back.`);
  }

  async function remove() {
    if (!confirm("Delete this task with all its ratings? That cannot be undone.")) return;
    if (await command("delete_task", { task })) ondeleted();
  }

  const node = el(
    "section",
    { class: "card stack", "aria-label": "Raters" },
    heading,
    raters,
    el(
      "form",
      { class: "row newcomer", onsubmit: addRater },
      newcomer,
      el("button", { class: "button" }, "Add a rater"),
    ),
    caveat,
    states,
  );
  const outlet = el(
    "section",
    { class: "card pair", "aria-label": "Export and train" },
    el(
      "div",
      { class: "stack" },
      el("h2", {}, "Export the agreed corpus"),
      el(
        "div",
        { class: "row" },
        Object.entries(FORMS).map(([form, title]) => action(title, () => exportAs(form))),
        action("CSV without audio", () => exportAs("csv"), { class: "link" }),
      ),
      filling,
      el("div", {}, action("Copy the agreed labels to the explorer", copyLabels, { class: "link" })),
    ),
    training,
  );

  function raterLine({ name, secret, due, done, unsure }) {
    const link = `${gradio_config.root}/rate/${secret}`;
    const copy = () =>
      navigator.clipboard.writeText(link).then(
        () => tell(`The link for ${name} is copied.`),
        () => complain("link", `The browser did not allow copying. The link is ${link}`),
      );
    const withdraw = () =>
      confirm(`End the link for ${name}? Their ratings stay.`) && change("withdraw_link", { name });
    const control = (text, onclick) => action(text, onclick, { class: "link", "data-key": `${text} ${name}` });
    return el(
      "li",
      {},
      el("b", {}, name),
      shareBar(done / due || 0, "var(--accent)"),
      el("span", { class: "note" }, `${whole(done)} of ${whole(due)}`, unsure > 0 && ` · ${whole(unsure)} can’t tell`),
      el(
        "span",
        { class: "row" },
        secret
          ? [
              el("a", { href: link, target: "_blank", class: "link", "aria-label": `Link for ${name}` }, "Link"),
              navigator.clipboard && control("Copy", copy),
              control("Withdraw", withdraw),
            ]
          : control("New link", () => change("invite_rater", { name })),
      ),
    );
  }

  function drawTraining({ job, model_name }, labelled) {
    running = job && !job.ended;
    modelName.defaultValue = model_name ?? "";
    redraw(
      training,
      model_name && [
        el("h2", {}, "Train on the agreed labels"),
        field("Name of the model", modelName),
        running
          ? action("Cancel", () => command("cancel_job"))
          : action(`Train on ${counted(labelled, "clip")}`, () => change("train_on_task", { name: modelName.value }), {
              class: "button primary",
              disabled: !labelled,
            }),
        job?.title.startsWith("Training") &&
          el(
            "p",
            { class: job.failed ? "problem" : "note", role: "status" },
            running ? `${job.stage}${job.total ? ` · ${whole(job.done)} of ${whole(job.total)}` : "…"}` : job.message,
          ),
      ],
    );
  }

  function draw(progress) {
    const { design, classifiers, changed } = progress;
    const { tie = 0, dispute = 0, majority = 0, adjudicated = 0, waiting = 0 } = progress.states;
    const counts = { ...progress.states, majority, unsettled: tie + dispute, waiting, changed: changed || undefined };
    redraw(
      heading,
      el(
        "div",
        { class: "row" },
        el("h2", {}, design.name),
        el("span", { class: `badge ${design.blind ? "good" : "caution"}` }, design.blind ? "Blind" : "Not blind"),
        el(
          "span",
          { class: "note" },
          `${counted(progress.clips, "clip")}, ${counted(progress.wanted, "rater")} for each`,
        ),
      ),
      action("Delete task", remove, { class: "link" }),
    );
    redraw(raters, progress.raters.map(raterLine));
    caveat.textContent = progress.caveat;
    redraw(
      states,
      Object.entries(STATES).map(
        ([state, title]) =>
          counts[state] !== undefined &&
          el(
            "button",
            { type: "button", "data-key": state, onclick: () => onlist(state) },
            el("b", {}, whole(counts[state])),
            " ",
            title,
          ),
      ),
    );
    const sources = Object.entries(classifiers).map(([name, title]) => [name, `${title}’s label, marked as a model’s`]);
    redraw(
      filling,
      dropdown(
        "Clips without an agreed label get",
        [["", "No label"], ...sources],
        classifier,
        (name) => (classifier = name),
      ),
    );
    drawTraining(progress, majority + adjudicated);
  }

  // Gives the task's progress, with whether any of it is `news`.
  async function refresh() {
    const progress = await lookUp("task_progress", { task });
    if (!progress) return null;
    const news = drawn !== (drawn = JSON.stringify(progress));
    if (news) draw(progress);
    node.hidden = outlet.hidden = false;
    return { ...progress, news };
  }

  function clear(source) {
    overtake("task_progress");
    [task, drawn, classifier, node.hidden, outlet.hidden] = [source?.task, "", null, true, true];
  }

  return { node, outlet, refresh, clear, isTraining: () => running };
}
