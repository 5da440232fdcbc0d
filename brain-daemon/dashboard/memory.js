// Searching a room's memory, and forgetting.

import { actionButton } from "./actions.js";
import { call, lastAnswer } from "./api.js";
import { h } from "./dom.js";
import { headline } from "./format.js";
import { empty, heading, pill, when } from "./parts.js";
import { amend } from "./route.js";

/** @import { Route } from "./route.js" */

const TYPING_MS = 200;
// A recall counts as a use of what it finds, so it is not repeated with every redraw.
/** @type {ReturnType<typeof lastAnswer<Brain.Replies["recall"]>>} */
const lastRecall = lastAnswer();
let edition = 0;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let typing;

export function memoryChanged() {
  edition += 1;
}

/** @param {Route} route */
export async function memory({ room, query }) {
  const found = await lastRecall([room, query, edition], () => call("recall", room, { query, limit: 50 }));
  /** @param {Event} event */
  const oninput = ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(() => amend({ query: /** @type {HTMLInputElement} */ (target).value }), TYPING_MS);
  };
  const items = found.memories.map(({ key, content, category, created_by, updated_at, session_id }) => {
    const forget = actionButton("Forget", { key, warning: `“${headline(key, 80)}” is deleted for good.` }, async () => {
      const { removed } = await call("forget", room, { key, session_id });
      memoryChanged();
      return removed ? "Forgotten." : "It was already gone.";
    });
    const facts = [h("strong", {}, key), pill("", category), h("span.faint", {}, created_by), when(updated_at), h("span.end", {}, forget)];
    return h("article.item", { "data-key": key }, h("div.facts", {}, facts), h("p.text", {}, content));
  });
  const none = query
    ? empty("Nothing matches", "Try fewer or other words.")
    : empty("Nothing remembered yet", "What agents learn about this project is kept here for later sessions.", 'brainctl remember money "Prices are in cents"');
  return [
    heading("Memory"),
    h("input.search", { type: "search", value: query, placeholder: "Search what agents have learned", "aria-label": "Search memory", oninput }),
    items.length ? h("div.card", { "data-key": "found" }, items) : none,
  ];
}
