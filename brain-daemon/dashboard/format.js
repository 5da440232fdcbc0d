// Formats numbers, costs and times for display.

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.round(Math.max(0, seconds));
  if (whole < 10) return `${Number(Math.max(0, seconds).toFixed(1))}s`;
  if (whole < 60) return `${whole}s`;
  const [big, small, units] = whole < 3600 ? [whole / 60, whole % 60, "ms"] : [whole / 3600, (whole % 3600) / 60, "hm"];
  return `${Math.floor(big)}${units[0]}${small >= 1 ? ` ${Math.floor(small)}${units[1]}` : ""}`;
}

/** @param {{started_at: string, ended_at: string | null}} span A span with no end is measured up to now. */
export function seconds({ started_at, ended_at }) {
  return ((ended_at ? Date.parse(ended_at) : Date.now()) - Date.parse(started_at)) / 1000;
}

/** @param {string} time */
export function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });
}

/** @param {number} amount */
export function dollars(amount) {
  return `$${amount.toFixed(amount > 0 && amount < 0.01 ? 4 : amount > 0 && amount < 0.1 ? 3 : 2)}`;
}

/** @param {{tokens?: number | null, cost_usd: number | null}} spent An unknown value is omitted, never shown as zero. */
export function cost({ tokens, cost_usd }) {
  const parts = [];
  if (cost_usd !== null) parts.push(dollars(cost_usd));
  if (typeof tokens === "number") parts.push(`${tokens.toLocaleString("en", { notation: "compact" })} tokens`);
  return parts.join(" · ");
}

/**
 * @param {number} number
 * @param {string} noun
 * @param {string} [plural]
 */
export function count(number, noun, plural = `${noun}s`) {
  return `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;
}

/**
 * A format for measurements, with enough digits to tell all of `values` apart.
 * @param {number[]} values
 */
export function figures(values) {
  const distinct = [...new Set(values)];
  let digits = Math.min(17, Math.max(6, ...distinct.map((value) => Math.abs(value).toFixed(0).length)));
  /** @param {number} value */
  const format = (value) => value.toLocaleString("en", { maximumSignificantDigits: digits });
  while (digits < 17 && new Set(distinct.map(format)).size < distinct.length) digits += 1;
  return format;
}

/**
 * A file's name on one line.
 * @param {string} path
 */
export const fileName = (path) => path.replaceAll("\n", "‹U+000A›").replaceAll("\t", "‹U+0009›");

/** @param {string | null | undefined} commit */
export function shortHash(commit) {
  return commit?.slice(0, 8) ?? "no commit";
}

// Colours and cursor movements, window titles and links, and the bell.
// eslint-disable-next-line no-control-regex
const TERMINAL_CODES = /\u001b\[[0-?]*[ -/]*[@-~]|\u001b\][^\u0007\u001b\n]*(?:\u0007|\u001b\\)|\u001b\(B|\u0007/g;

/**
 * Output as a terminal would leave it, where a carriage return overwrites its line.
 * @param {string} text
 */
export function terminalText(text) {
  const plain = text.replace(TERMINAL_CODES, "");
  if (!plain.includes("\r")) return plain;
  return plain.split("\n").map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}

/**
 * Cuts a list into pieces of `size`, each with the index of its first item.
 * @template T
 * @param {T[]} items
 * @param {number} size
 */
export function chunks(items, size) {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) => ({ first: index * size, items: items.slice(index * size, (index + 1) * size) }));
}

/**
 * The first non-blank line, cut to `max` characters.
 * @param {string} text
 * @param {number} [max]
 */
export function headline(text, max = 160) {
  const characters = [...text.trim().slice(0, 2 * max + 2).split(/\r?\n/)[0]];
  return characters.length > max ? `${characters.slice(0, max - 1).join("")}…` : characters.join("");
}

/**
 * Round values between `low` and `high` for an axis.
 * @param {number} low
 * @param {number} high
 * @param {number[]} [steps] The spacings to choose from, in ascending order.
 */
export function ticks(low, high, steps = []) {
  const least = (high - low) / 7;
  const decimal = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(least)));
  const step = [...steps, ...decimal].find((candidate) => candidate >= least) ?? least;
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step || 0);
}
