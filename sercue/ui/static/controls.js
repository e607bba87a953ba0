// Small parts of a widget: buttons, menus and tables.

import { el } from "./elements.js";
import { percent } from "./numbers.js";

export const action = (text, onclick, attributes = {}) =>
  el("button", { type: "button", class: "button", "data-key": text, onclick, ...attributes }, text);
export const toggleButton = (text, pressed, onclick) => action(text, onclick, { "aria-pressed": Boolean(pressed) });
export const field = (title, control) => el("label", { class: "field" }, el("span", { class: "note" }, title), control);
export const plainChoices = (values) => values.map((value) => [value, value]);

// `choices` are [value, text] pairs.
export function dropdown(title, choices, chosen, onchange = () => {}) {
  const menu = el(
    "select",
    { "aria-label": title, "data-key": title, onchange: () => onchange(menu.value) },
    choices.map(([value, text]) => el("option", { value, selected: value === chosen }, text)),
  );
  return field(title, menu);
}

export function checkbox(text, checked, onchange) {
  const box = el("input", { type: "checkbox", checked, "data-key": text, onchange: () => onchange(box.checked) });
  return el("label", { class: "check" }, box, text);
}

// The first cell of each row heads it.
export const dataTable = (title, columns, rows) =>
  el(
    "div",
    { class: "scroller", tabindex: 0, role: "group", "aria-label": title },
    el(
      "table",
      { class: "data" },
      el(
        "thead",
        {},
        el(
          "tr",
          {},
          columns.map((column) => el("th", { scope: "col" }, column)),
        ),
      ),
      el(
        "tbody",
        {},
        rows.map(([head, ...cells]) =>
          el(
            "tr",
            {},
            el("th", { scope: "row" }, head),
            cells.map((cell) => el("td", {}, cell)),
          ),
        ),
      ),
    ),
  );

export const shareBar = (share, colour, text = percent(share)) =>
  el(
    "span",
    { class: "share-bar" },
    el("span", {}, el("i", { style: { width: percent(share), background: colour } })),
    text,
  );

// `list` after the box of `item` has been ticked or cleared.
export const switched = (list, item, on) => (on ? [...list, item] : list.filter((other) => other !== item));
