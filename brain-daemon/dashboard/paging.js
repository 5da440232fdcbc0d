// Long lists: how much is shown, the true count, the way to the rest, and search boxes.

import { cached } from "./api.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { replaceRoute, visit } from "./route.js";

/** @import { Route } from "./route.js" */

const PAGE = 100;
const TYPING_MS = 200;

/** @param {Route} route */
export function shownOf(route) {
  return Number(route.shown) || PAGE;
}

/**
 * As many of a search's results as the route asks for.
 * @template {"search_runs" | "search_messages" | "search_memories"} Name
 * @param {Name} operation
 * @param {Route} route
 * @param {object} request
 * @returns {Promise<Brain.Replies[Name]>}
 */
export async function search(operation, route, request) {
  /** @param {number} offset */
  const page = (offset) => cached(operation, route.room, { ...request, offset, limit: shownOf(route) - offset });
  const first = await page(0);
  const items = [...first.items];
  while (items.length < Math.min(shownOf(route), first.total)) {
    const next = await page(items.length);
    if (next.items.length === 0) break;
    items.push(...next.items);
  }
  return { ...first, items };
}

/**
 * Says how many there are, and offers those that are not shown.
 * @param {number} shown
 * @param {number} total
 * @param {string} noun
 * @param {string} [plural]
 */
export function rest(shown, total, noun, plural) {
  /**
   * @param {string} label
   * @param {number} wanted
   */
  const button = (label, wanted) => h("button", { type: "button", onclick: () => replaceRoute({ shown: String(wanted) }) }, label);
  if (shown >= total) return h("div.more", { "data-key": "more" }, count(total, noun, plural));
  const whole = `${shown.toLocaleString("en")} of ${count(total, noun, plural)}`;
  return h("div.more", { "data-key": "more" }, whole, total - shown > PAGE && button(`Show ${PAGE} more`, shown + PAGE), button("Show all", total + PAGE));
}

/** @type {ReturnType<typeof setTimeout> | undefined} */
let typing;
addEventListener("hashchange", () => clearTimeout(typing));

/**
 * A box for the route's `query`. Each visit gets a new element, so that the two always agree.
 * @param {Route} route
 * @param {string} label
 * @param {string} placeholder
 */
export function searchBox(route, label, placeholder) {
  /** @param {{target: HTMLInputElement}} event */
  const oninput = ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(() => replaceRoute({ query: target.value, shown: "" }), TYPING_MS);
  };
  return h("input.search", { type: "search", "data-key": visit(), value: route.query, placeholder, "aria-label": label, oninput });
}

/**
 * A menu for one field of the route.
 * @param {Route} route
 * @param {"filter" | "scope"} field
 * @param {string} label
 * @param {[string, string][]} choices
 */
export function routeMenu(route, field, label, choices) {
  const options = choices.map(([value, text]) => h("option", { value, "data-key": value, selected: value === (route[field] ?? "") }, text));
  /** @param {{target: HTMLSelectElement}} event */
  const onchange = ({ target }) => replaceRoute({ [field]: target.value, shown: "" });
  return h("select", { "data-key": `${field} ${visit()}`, "aria-label": label, onchange }, options);
}

/** @param {Route} route */
export function scopeMenu(route) {
  return routeMenu(route, "scope", "Projects", [["", "This project"], ["all", "All projects"]]);
}
