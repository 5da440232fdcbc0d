// The list of runs, with its search and filters.

import { agentPage } from "./agent.js";
import { cached, call } from "./api.js";
import { h } from "./dom.js";
import { ago, cost, headline } from "./format.js";
import { rest, routeMenu, scopeMenu, search, searchBox } from "./paging.js";
import { empty, heading, prose, rowLink, table, when } from "./parts.js";
import { projectName } from "./projects.js";
import { marks, runPage } from "./run.js";

/** @import { Route } from "./route.js" */

const FILTERS = { "": "Any status", needs_person: "Needs you", running: "Running", unlanded: "Ready to land", landed: "Landed", passed: "Passed", paused: "Paused", failed: "Failed", cancelled: "Cancelled", dry_run: "Dry run" };

/** @param {Route} route */
export async function runs(route) {
  if (!route.id) return list(route);
  const run = await call("show", route.room, { run: route.id });
  const details = await cached("run_details", run.room, { run: run.id }, run.ended_at ? undefined : [run.status, run.stage]);
  return route.agent ? agentPage(route, run, details) : runPage(route, run, details);
}

/**
 * @param {Brain.RunSummary[]} listed
 * @param {boolean} withProject
 * @param {string} [tab] The tab that each link opens.
 */
export function runTable(listed, withProject, tab) {
  const rows = listed.map((run) => ({
    key: run.id,
    version: [run.status, run.queued, run.landed, run.verified, run.needs_person, run.reason, run.pushed, run.agents, run.cost_usd, ago(run.started_at), withProject],
    cells: () => [
      [rowLink({ room: run.room, view: "runs", id: run.id, tab }, prose(headline(run.task, 110) || run.id)), h("div.faint.mono", {}, withProject && `${projectName(run.room)} · `, run.id)],
      h("span.chips", {}, marks(run, run.dry_run)),
      run.agents,
      cost(run) || h("span.faint", {}, "unknown"),
      when(run.started_at),
    ],
  }));
  return table(["Task", "Status", "Agents", "Cost", "Started"], rows);
}

/** @param {Route} route */
async function list(route) {
  const { query, filter, scope } = route;
  const { items, total } = await search("search_runs", route, { query, filter, all_rooms: scope === "all" });
  const none =
    query || filter
      ? empty("No run matches", "The search covers tasks, ids, agents, models and changed files.")
      : empty("No runs yet", "A run splits a task among agents, checks their work together and lands it. The demo needs no key.", "brainctl demo", 'brainctl run "Add rate limiting to the API"');
  return [
    heading("Runs"),
    h("div.toolbar", {}, searchBox(route, "Search runs", "Search tasks, agents, models and files"), routeMenu(route, "filter", "Status", Object.entries(FILTERS)), scopeMenu(route)),
    total > 0 ? h("div.card", { "data-key": "runs" }, runTable(items, scope === "all"), rest(items.length, total, "run")) : none,
  ];
}
