// Components shared by the views.

import { h, lazy } from "./dom.js";
import { ago, count } from "./format.js";
import { href, redraw } from "./route.js";

/** @import { Child } from "./dom.js" */
/** @import { Route } from "./route.js" */

export const narrow = matchMedia("(max-width: 820px)");
narrow.addEventListener("change", redraw);

const TONES = {
  good: ["passed", "done", "clean", "better", "merged", "verified", "landed", "winner"],
  bad: ["failed", "failed the gate", "landing refused", "worse", "disqualified", "could_not_run", "undelivered"],
  busy: ["running", "working", "planning", "gating", "repairing", "landing"],
  warn: ["paused", "blocked", "partial", "needs you", "conflict", "stale", "flaky", "failed_before", "evaluating", "unverified", "stopping", "held", "left out", "landed in part"],
  next: ["ready", "open", "pull request"],
  off: ["skipped", "left", "dry run"],
};

/** @param {string} status */
export function tone(status) {
  return Object.entries(TONES).find(([, words]) => words.includes(status))?.[0] ?? "quiet";
}

/**
 * @param {string} status
 * @param {string} [label]
 */
export function pill(status, label = status.replaceAll("_", " ")) {
  return h("span.pill", { class: tone(status) }, label);
}

/** @param {string} status */
export function dot(status) {
  return h("span.dot", { class: tone(status), role: "img", "aria-label": status, title: status });
}

/** @param {string} time */
export function when(time) {
  return h("time.faint", { datetime: time, title: new Date(time).toLocaleString() }, ago(time));
}

/**
 * Shows text in backticks as code, and a fenced block as a block. Nothing else is markup.
 * @param {string} text
 */
export function prose(text) {
  return text.split(/(^```[^`\n]*\n[^]*?\n```$\n?|`[^`\n]+`)/m).map((part, index) => {
    if (index % 2 === 0) return part;
    return part.includes("\n") ? h("code.block", {}, part.slice(part.indexOf("\n") + 1, part.lastIndexOf("\n```"))) : h("code", {}, part.slice(1, -1));
  });
}

/**
 * @param {string} title
 * @param {{trail?: [string, Partial<Route>][], facts?: Child, actions?: Child}} [extras]
 */
export function heading(title, { trail, facts, actions } = {}) {
  const crumbs = trail?.map(([label, route]) => h("a", { href: href(route) }, label));
  return h(
    "header.heading",
    {},
    h("div", {}, crumbs && h("nav.trail", { "aria-label": "Breadcrumb" }, crumbs), h("h1", {}, prose(title)), facts && h("div.facts", {}, facts)),
    actions && h("div.actions", {}, actions),
  );
}

/**
 * @param {string} title
 * @param {Child} aside Shown to the right of the title.
 * @param {...Child} content
 */
export function card(title, aside, ...content) {
  return h("section.card", { "data-key": title }, h("header", {}, h("h2", {}, title), aside), ...content);
}

/**
 * An empty state: explains what belongs here, with commands that create it.
 * @param {string} title
 * @param {string} text
 * @param {...string} commands
 */
export function empty(title, text, ...commands) {
  return h("div.empty", {}, h("h2", {}, title), h("p", {}, prose(text)), commands.map((command) => h("pre", {}, command)));
}

/**
 * @param {string} status
 * @param {string} text
 * @param {string | null} [hint]
 * @param {...Child} more
 */
export function notice(status, text, hint, ...more) {
  return h("div.notice", { class: tone(status), "data-key": "notice" }, h("strong", {}, prose(text)), hint && h("p", {}, prose(hint)), ...more);
}

/** @param {string[]} remarks */
export function notes(remarks) {
  return remarks.length > 0 && card("Notes", null, h("ul.notes", {}, remarks.map((note) => h("li", {}, prose(note)))));
}

/**
 * An agent's or a person's words. If they are long, the start is shown and the rest is offered.
 * @param {string} text
 * @param {{lines?: number, plain?: boolean}} [options] Plain text is output or code, whose backticks stay.
 */
export function words(text, { lines = 10, plain = false } = {}) {
  const all = text.trimEnd().split(/\r?\n/);
  const whole = all.join("\n");
  const start = all.slice(0, lines).join("\n").slice(0, 160 * lines).toWellFormed();
  /** @param {string} part */
  const block = (part) => (plain ? h("span.text.mono", {}, part) : h("span.text", {}, prose(part)));
  if (start.length === whole.length) return h("div", {}, block(start));
  const more = all.length > lines ? `Show all ${count(all.length, "line")}` : "Show all";
  return h("details.long", {}, h("summary", {}, h("span.closed", {}, block(`${start} …`), h("span.link", {}, more)), h("span.opened.link", {}, "Show less")), block(whole));
}

/**
 * @param {string | number} key
 * @param {Child} facts
 * @param {...Child} content
 */
export function item(key, facts, ...content) {
  return h("article.item", { "data-key": key }, h("div.facts", {}, facts), ...content);
}

/**
 * A list of messages, oldest first, scrolled to the newest.
 * @param {(Omit<Brain.Message, "id" | "channel" | "to"> & {key: string, to: string})[]} messages
 * @param {Child} [earlier] Shown above the first.
 */
export function messageList(messages, earlier) {
  const items = messages.map(({ key, from, to, state, created_at, content, parent_from, parent_content }) => {
    const facts = [h("strong", {}, from), h("span.faint", {}, `to ${to}`), state && state !== "read" && pill(state), h("span.end", {}, when(created_at))];
    const parent = parent_content && h("blockquote", {}, h("span.faint", {}, `In reply to ${parent_from}`), words(parent_content, { lines: 2 }));
    return item(key, facts, parent, words(content));
  });
  return h("div.card.tail", { "data-key": "messages", tabindex: 0, role: "region", "aria-label": "Messages" }, h("div", {}, earlier, items));
}

/** @param {Record<string, Child>} figures */
export function stats(figures) {
  return h("dl.stats", {}, Object.entries(figures).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

/**
 * On a phone each row becomes a block, in which `data-label` names each cell.
 * @param {string[]} columns
 * @param {{key: string, version?: unknown, cells: Child[] | (() => Child[])}[]} rows Cells given as a function are built again only when `version` changes.
 */
export function table(columns, rows) {
  const head = h("tr", {}, columns.map((column) => h("th", { scope: "col" }, column)));
  /** @param {Child[]} cells */
  const labelled = (cells) => cells.map((cell, index) => h("td", { "data-label": columns[index] }, cell));
  const body = rows.map(({ key, version, cells }) => (Array.isArray(cells) ? h("tr", { "data-key": key }, labelled(cells)) : lazy("tr", { "data-key": key }, version, () => labelled(cells()))));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, body));
}

/**
 * A link that `j` and `k` stop at.
 * @param {Partial<Route>} route
 * @param {...Child} label
 */
export function rowLink(route, ...label) {
  return h("a.stop", { href: href(route) }, ...label);
}

/**
 * @param {Route} route
 * @param {[string, string][]} choices Each tab's name in the route and its label; the first is the default.
 */
export function tabs(route, choices) {
  const chosen = route.tab ?? choices[0][0];
  const links = choices.map(([tab, label]) => h("a", { href: href({ ...route, shown: "", check: "", tab }), "aria-current": tab === chosen && "page" }, label));
  return h("nav.tabs", { "aria-label": "Sections" }, links);
}

/**
 * @param {string[]} names
 * @param {number} [max]
 */
export function chips(names, max = 12) {
  const all = names.map((name) => h("code", {}, name));
  const rest = all.slice(max);
  return h("div.chips", {}, all.slice(0, max), rest.length > 0 && h("details.rest", {}, h("summary.link", {}, `and ${rest.length} more`), h("div.chips", {}, rest)));
}
