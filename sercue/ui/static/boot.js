// The one script that is no module: it stands in the page's head, and runs before Gradio's components.
/* oxlint-disable no-unused-vars -- scripts.py adds the call of loadModules */

// Gradio's BrowserState throws where localStorage is denied, as in a frame with third-party cookies
// blocked, so it gets one that lasts as long as the page.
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

// Every module by its name. All are asked for at once, so that none waits for its importer to arrive.
// A browser never fetches a failed address again, so each attempt has addresses of its own.
async function loadModules(folder, names, vocabulary, attempt = 0) {
  try {
    const load = async (name) => [name, await import(`./${folder}/${attempt}/${name}`)];
    const modules = Object.fromEntries(await Promise.all(names.map(load)));
    modules["state.js"].state.vocabulary = vocabulary;
    return modules;
  } catch (error) {
    if (!(error instanceof TypeError)) throw error; // a fault of the code, not of the connection
    console.warn(error);
    await new Promise((wake) => setTimeout(wake, 500 * (attempt + 1)));
    return loadModules(folder, names, vocabulary, attempt + 1);
  }
}
