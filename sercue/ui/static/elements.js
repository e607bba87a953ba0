// Builds the page's elements.

// Strings among the children become text nodes, so a user's text can never turn into markup.
export function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") for (const rule of Object.entries(value)) node.style.setProperty(...rule);
    else if (value != null && (value !== false || name.startsWith("aria-"))) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
export const icon = (path) =>
  svg(
    "svg",
    { viewBox: "0 0 24 24", width: 18, height: 18, "aria-hidden": "true" },
    svg("path", { d: path, fill: "currentColor" }),
  );

export const problem = (message) => el("p", { class: "problem", role: "alert" }, message);

// Calls `draw(width)` once `node` is laid out and whenever its width changes.
export function onWidth(node, draw) {
  let drawn = 0;
  new ResizeObserver(() => {
    if (node.clientWidth && node.clientWidth !== drawn) draw((drawn = node.clientWidth));
  }).observe(node);
}

// Replaces a node's children. The keyboard's focus returns to the control with the same `data-key`.
export function redraw(node, ...children) {
  const focused = node.contains(document.activeElement) && document.activeElement;
  node.replaceChildren();
  fill(node, {}, children);
  if (!focused) return;
  const twin = focused.isConnected ? focused : node.querySelector(`[data-key="${CSS.escape(focused.dataset.key)}"]`);
  (twin ?? node.closest("[tabindex]"))?.focus({ preventScroll: true });
}
