// Small parts of a widget: buttons, menus, tables and number formats.

const classifierName = (name) => CLASSIFIERS[name] ?? name;
const whole = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const points = (share) => (share == null ? "–" : (share * 100).toFixed(1).replace("-", "−"));
const signed = (number, digits) =>
  number?.toLocaleString("en", { signDisplay: "exceptZero", minimumFractionDigits: digits, maximumFractionDigits: digits }).replace("-", "−") ?? "–";
const emotionName = (label) => el("span", { class: "emotion" }, emotionDot(label.split("+")[0]), label);

function roughly(seconds) {
  if (seconds < 90) return `${Math.ceil(seconds / 5) * 5} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

const action = (text, onclick, attributes = {}) =>
  el("button", { type: "button", class: "button", "data-key": text, onclick, ...attributes }, text);
const toggleButton = (text, pressed, onclick) => action(text, onclick, { "aria-pressed": Boolean(pressed) });
const field = (title, control) => el("label", { class: "field" }, el("span", { class: "note" }, title), control);
const plainChoices = (values) => values.map((value) => [value, value]);

// `choices` are [value, text] pairs.
function dropdown(title, choices, chosen, onchange = () => {}) {
  const menu = el("select", { "aria-label": title, "data-key": title, onchange: () => onchange(menu.value) },
    choices.map(([value, text]) => el("option", { value, selected: value === chosen }, text)));
  return field(title, menu);
}

function checkbox(text, checked, onchange) {
  const box = el("input", { type: "checkbox", checked, "data-key": text, onchange: () => onchange(box.checked) });
  return el("label", { class: "check" }, box, text);
}

// The first cell of each row heads it.
const dataTable = (title, columns, rows) =>
  el("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": title },
    el("table", { class: "data" },
      el("thead", {}, el("tr", {}, columns.map((column) => el("th", { scope: "col" }, column)))),
      el("tbody", {}, rows.map(([head, ...cells]) =>
        el("tr", {}, el("th", { scope: "row" }, head), cells.map((cell) => el("td", {}, cell)))))));

const shareBar = (share, colour, text = percent(share)) =>
  el("span", { class: "share-bar" },
    el("span", {}, el("i", { style: { width: percent(share), background: colour } })), text);

// Replaces a node's children. The keyboard's focus returns to the control with the same `data-key`.
function redraw(node, ...children) {
  const focused = node.contains(document.activeElement) && document.activeElement;
  node.replaceChildren();
  fill(node, {}, children);
  if (!focused) return;
  const twin = focused.isConnected ? focused : node.querySelector(`[data-key="${CSS.escape(focused.dataset.key)}"]`);
  (twin ?? node.closest("[tabindex]"))?.focus({ preventScroll: true });
}
