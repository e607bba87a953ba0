// Runs before Gradio's components. Its BrowserState throws where localStorage is denied, as in a
// frame with third-party cookies blocked, so it gets one that lasts as long as the page.
try {
  localStorage.getItem("");
} catch {
  const items = new Map();
  Object.defineProperty(window, "localStorage", {
    value: {
      isStandIn: true,
      getItem: (key) => items.get(key) ?? null,
      setItem: (key, value) => items.set(key, String(value)),
      removeItem: (key) => items.delete(key),
    },
  });
}
