// Numbers as the page writes them.

export const percent = (share) => `${Math.round(share * 100)}%`;
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const whole = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
export const points = (share) => (share == null ? "–" : (share * 100).toFixed(1).replace("-", "−"));
export const signed = (number, digits) =>
  number
    ?.toLocaleString("en", { signDisplay: "exceptZero", minimumFractionDigits: digits, maximumFractionDigits: digits })
    .replace("-", "−") ?? "–";

export function roughly(seconds) {
  if (seconds < 90) return `${Math.ceil(seconds / 5) * 5} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export const decimal = (number, digits = 2) => number?.toFixed(digits).replace("-", "−") ?? "–";
