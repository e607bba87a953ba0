// Where the visitor is, kept in the address so that a link reopens it and Back returns to it.

import { state } from "../state.js";
import { tab } from "./tab.js";

export const { place } = state;
let amending = true; // the next address only completes the current one, so it is no step for Back

export const linked = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function readLink() {
  const { run = "", clip = "", corrected, merged, ...filter } = linked();
  Object.assign(place, { run, clip, corrected: Boolean(corrected), merged: Boolean(merged), filter });
  amendLink();
}

// Makes the next address no step for Back.
export function amendLink() {
  amending = true;
}

export const filled = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => value));

// The address names no run while another tab is showing.
export function writeLink({ step = true } = {}) {
  const { filter, ...rest } = place;
  const [address, visible] = [new URL(location), tab.element.checkVisibility()];
  address.hash = visible ? new URLSearchParams(filled({ ...rest, ...filter })) : "";
  const isStep = step && visible && !amending && address.href !== location.href;
  history[isStep ? "pushState" : "replaceState"]({ visited: true }, "", address);
  if (step) amending = false;
}

export const shownRun = () => ({ id: place.run, corrected: place.corrected });
