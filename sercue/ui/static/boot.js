// The one script that is no module: it stands in a page's head, and loads the others.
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

async function fetchSources(address, attempt = 1) {
  try {
    return await (await fetch(address)).json();
  } catch (error) {
    console.warn(error);
    await new Promise((wake) => setTimeout(wake, 500 * attempt));
    return fetchSources(address, attempt + 1);
  }
}

// Every module by its name. All come in one answer, since a browser asks for only six files at a
// time, and Gradio's own would wait behind these.
async function loadModules(address, vocabulary) {
  const [sources, made] = [await fetchSources(address), {}];
  function addressOf(name) {
    if (made[name]) return made[name];
    const resolved = (_, start, path) => `${start}"${addressOf(new URL(path, `file:///${name}`).pathname.slice(1))}"`;
    const source = sources[name].replace(/^(import\b[^"]*)"(.+)"/gm, resolved);
    const file = new Blob([source, `//# sourceURL=${name}`], { type: "text/javascript" });
    return (made[name] = URL.createObjectURL(file));
  }
  const load = async (name) => [name, await import(addressOf(name))];
  const modules = Object.fromEntries(await Promise.all(Object.keys(sources).map(load)));
  modules["state.js"].state.vocabulary = vocabulary;
  return modules;
}
