// The first view: everything that waits for the person, in all projects, with the means to settle it.

import { composer, sendDirect, sentences } from "./actions.js";
import { waitingItems } from "./answers.js";
import { asFailure, cached, Failure } from "./api.js";
import { h } from "./dom.js";
import { count, headline } from "./format.js";
import { notificationSwitch } from "./notifications.js";
import { rest, shownOf } from "./paging.js";
import { card, empty, heading, item, prose, rowLink, when, words } from "./parts.js";
import { projectName } from "./projects.js";
import { href } from "./route.js";
import { runButtons } from "./run-buttons.js";
import { runTable } from "./runs.js";

/** @import { Child } from "./dom.js" */

const READY_SHOWN = 10;

/** @param {import("./route.js").Route} route */
export async function needs(route) {
  const [todo, unlanded] = await Promise.all([cached("todo", ""), cached("search_runs", "", { filter: "unlanded", all_rooms: true, limit: READY_SHOWN })]);
  const groups = [...Map.groupBy(todo, ({ room, run, agent }) => JSON.stringify([room, run ?? agent]))];
  const cards = await Promise.all(groups.slice(0, shownOf(route)).map(([key, items]) => group(key, items)));
  const ready = unlanded.items.filter(({ id }) => todo.every(({ run }) => run !== id));
  const all = h("a.link", { href: href({ view: "runs", filter: "unlanded", scope: "all" }) }, `All ${unlanded.total}`);
  return [
    heading("Needs you", { facts: h("span.faint", {}, `${count(todo.length, "thing waits", "things wait")} for you, in all projects`), actions: notificationSwitch() }),
    todo.length === 0 && empty("Nothing waits for you", "Questions, blocked work, review findings, spent budgets and landings that could not happen appear here."),
    ...cards,
    cards.length < groups.length && rest(cards.length, groups.length, "run"),
    ready.length > 0 && card("Kept on their branches, for you to review", unlanded.total > READY_SHOWN && all, runTable(ready, true, "diff")),
  ];
}

/**
 * What waits in one run or tournament, or from one outside agent.
 * @param {string} key
 * @param {Brain.Todo[]} items
 */
async function group(key, items) {
  const [{ room, run: id, kind, agent, since }] = items;
  const [messages, others] = [items.filter((it) => it.kind === "message"), items.filter((it) => it.kind !== "message")];
  const route = { room, view: kind === "tournament" ? "tournaments" : "runs", id: id ?? "" };
  const task = headline(others.at(0)?.task ?? "") || id;
  const title = id ? rowLink(route, prose(task ?? "")) : rowLink({ room, view: "messages", tab: "direct" }, agent);
  const content = id && others.length > 0 && (kind === "tournament" ? ofTournament(others[0], href(route)) : await ofRun(room, id, others).catch(asFailure));
  const replies = [...Map.groupBy(messages, (it) => it.agent)].map(([name, sent]) => {
    const address = id ? `${id}/${name}` : (name ?? "");
    const reply = composer(`reply ${room} ${address}`, { label: `Reply to ${name}`, placeholder: "Your reply", verb: "Reply" }, (text) => sendDirect(room, address, text));
    return item(`message ${name}`, h("strong", {}, `${name} wrote to you`), sent.map(({ text }) => words(text)), reply);
  });
  const header = h("header", {}, h("h2", {}, title), h("span.facts", {}, h("span.faint", { title: room }, projectName(room)), when(since)));
  return h("section.card.need", { "data-key": key }, header, replies, content instanceof Failure ? item("failure", h("span.bad", {}, content.message), others.map(({ text }) => words(text))) : content);
}

/**
 * @param {Brain.Todo} waiting
 * @param {string} link
 * @returns {Child}
 */
function ofTournament({ text }, link) {
  return [item("tournament", h("strong", {}, "A tournament waits"), words(sentences(text))), h("footer.actions", {}, h("a.button.primary", { href: link }, "Open the tournament"))];
}

/**
 * @param {string} room
 * @param {string} id
 * @param {Brain.Todo[]} items
 * @returns {Promise<Child>}
 */
async function ofRun(room, id, items) {
  const [run, details] = await Promise.all([cached("show", room, { run: id }), cached("run_details", room, { run: id })]);
  const stops = items.filter(({ kind, takes_answer }) => !takes_answer && !(kind === "landing" && run.changed_checks));
  const stopped = stops.map(({ kind, text }) => {
    const title = { landing: "A landing waits", review: "The review gave no approval" }[kind] ?? (details.spent_budget ? "The budget is spent" : "The run has stopped");
    return item(kind, h("strong", {}, title), words(sentences(text)), run.hint && h("p.faint", {}, prose(run.hint)));
  });
  const changes = run.files.length > 0 && h("a.button", { href: href({ room, view: "runs", id, tab: "diff" }) }, "Review the changes");
  return [stopped, waitingItems(run), h("footer.actions", {}, changes, await runButtons(run, details))];
}
