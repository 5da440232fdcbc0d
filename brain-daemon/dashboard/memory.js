// The Memory view: search a room's memories and delete them.

import { actionButton } from "./actions.js";
import { call } from "./api.js";
import { h } from "./dom.js";
import { rest, search, searchBox } from "./paging.js";
import { empty, heading, item, pill, tabs, when, words } from "./parts.js";

/** @param {import("./route.js").Route} route */
export async function memory(route) {
  const { room, query, tab } = route;
  const { items: found, total, categories } = await search("search_memories", route, { query, category: tab });
  const items = found.map(({ id, key, content, category, created_by, updated_at, session_id, is_rule }) => {
    const forget = actionButton("Forget", { key: id, confirm: () => [h("p", {}, "This is deleted permanently:"), h("blockquote", {}, words(content, { lines: 4 }))] }, async () => {
      const { removed } = await call("forget", room, { key, session_id });
      return removed ? "Forgotten." : { warning: "It was already gone." };
    });
    const [title, origin] = session_id ? [created_by, `in ${session_id}`] : [key, `by ${created_by}`];
    const facts = [h("strong", {}, title), pill("", category), is_rule && pill("ready", "rule"), h("span.faint", {}, origin), when(updated_at), h("span.end", {}, forget)];
    return item(id, facts, words(content));
  });
  const none = query
    ? empty("Nothing matches", "Try fewer or other words.")
    : empty("Nothing remembered yet", "What agents learn about this project is kept here for later sessions.", 'brainctl remember money "Prices are in cents"');
  /** @type {[string, string][]} */
  const kinds = categories.map(({ category, count }) => [category, `${category} · ${count}`]);
  return [
    heading("Memory"),
    searchBox(route, "Search memory", "Search what agents have learned"),
    (kinds.length > 1 || Boolean(tab)) && tabs(route, [["", "All"], ...kinds]),
    total > 0 ? h("div.card", { "data-key": "found" }, items, rest(found.length, total, "memory", "memories")) : none,
  ];
}
