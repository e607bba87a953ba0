// Where the visitor is, kept in the address so that a link reopens it.

const place = { run: "", clip: "", corrected: false, merged: false, filter: {} };

function readLink() {
  const { run = "", clip = "", corrected, merged, ...filter } =
    Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  Object.assign(place, { run, clip, corrected: Boolean(corrected), merged: Boolean(merged), filter });
}

const filled = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => value));

// The address names no run while another tab is showing.
function writeLink() {
  const { filter, ...rest } = place;
  const address = new URL(location);
  address.hash = element.checkVisibility() ? new URLSearchParams(filled({ ...rest, ...filter })) : "";
  history.replaceState(history.state, "", address);
}

const shownRun = () => ({ id: place.run, corrected: place.corrected });
