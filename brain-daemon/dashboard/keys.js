// Keyboard shortcuts.

import { ask } from "./actions.js";
import { h } from "./dom.js";
import { switchTheme } from "./theme.js";

const SHORTCUTS = {
  "1 to 9, 0": "Go to a view",
  n: "Start work",
  "j, k": "Next or previous row or file",
  Enter: "Open it",
  u: "Up one level",
  "/": "Search, or write a message",
  "↑, ↓": "On a line number in a diff, the next line; Enter comments on it",
  "Ctrl+Enter": "Send what is in a text box",
  t: "Light or dark",
  "?": "This list",
};

export function showShortcuts() {
  const pairs = Object.entries(SHORTCUTS).map(([keys, meaning]) => [h("dt", {}, h("kbd", {}, keys)), h("dd", {}, meaning)]);
  return ask("Keyboard", h("dl.pairs", {}, pairs));
}

/** @param {string} selector */
function all(selector) {
  return /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
}

/** @param {number} step */
function move(step) {
  const stops = all("main .stop").filter((stop) => stop.checkVisibility());
  const focused = document.activeElement ?? document.body;
  const index = stops.findLastIndex((stop) => stop === focused || stop.compareDocumentPosition(focused) === Node.DOCUMENT_POSITION_FOLLOWING);
  stops[Math.max(0, index + step)]?.focus();
}

/** @type {Record<string, () => unknown>} */
const BINDINGS = {
  j: () => move(1),
  k: () => move(-1),
  u: () => all(".trail a").at(-1)?.click(),
  "/": () => (all("main input[type=search]")[0] ?? all("main :is(input, textarea)")[0])?.focus(),
  n: () => all("#start")[0]?.click(),
  t: switchTheme,
  "?": showShortcuts,
};

/** @param {KeyboardEvent} event */
export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
  if (event.target instanceof Element && event.target.matches("input, select, textarea")) {
    if (event.key === "Escape") all("main")[0].focus();
    return;
  }
  const act = /^[0-9]$/.test(event.key) ? () => all("nav.views a").at(Number(event.key) - 1)?.click() : BINDINGS[event.key];
  if (!act) return;
  event.preventDefault();
  act();
}
