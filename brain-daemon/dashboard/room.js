// The list of projects, and the agents in one.

import { cached, call } from "./api.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { agentStatus } from "./gates.js";
import { chips, empty, heading, pill, rowLink, table, when, words } from "./parts.js";
import { projectName, projects } from "./projects.js";

export async function rooms() {
  const rows = projects().map(({ room, live_runs, agents: present, active_at }) => ({
    key: room,
    cells: [[rowLink({ room, view: "runs" }, projectName(room)), h("div.faint.mono", {}, room)], live_runs ? pill("running", String(live_runs)) : "none", present, active_at ? when(active_at) : "never"],
  }));
  const none = empty("No projects yet", "A project appears with its first run, agent or memory.", "brainctl demo");
  return [heading("Projects"), rows.length ? h("div.card", {}, table(["Project", "Unfinished runs", "Agents present", "Last active"], rows)) : none];
}

/**
 * For an agent of a run, the run knows better than the agent's own last word.
 * @param {string} room
 * @param {Brain.Present} agent
 */
async function statusOf(room, { run: id, name, status, gone }) {
  if (!gone) return [pill(status)];
  if (!id) return [pill("left"), ["done", "failed"].includes(status) && h("span.faint", {}, `said ${status}`)];
  const [run, details] = await Promise.all([cached("show", room, { run: id }), cached("run_details", room, { run: id })]);
  const member = run.agents.findLast((other) => other.name === name);
  return [pill(member ? agentStatus(run, details, member) : status), run.ended_at && pill("left")];
}

/** @param {import("./route.js").Route} route */
export async function agents({ room }) {
  const [present, held] = await Promise.all([call("agents", room), call("claims", room, { current_room: true, limit: 10_000 })]);
  const claims = Map.groupBy(held, ({ owner_id }) => owner_id);
  const atWorkFirst = present.agents.toSorted((a, b) => Number(a.gone) - Number(b.gone) || a.name.localeCompare(b.name, "en", { numeric: true }));
  const rows = atWorkFirst.map(async (agent) => {
    const { id, name, run, is_stale, progress, last_heartbeat } = agent;
    const cells = [
      run ? [rowLink({ view: "runs", id: run, agent: name }, name), h("div.faint.mono", {}, run)] : [h("strong", {}, name), h("div.faint", {}, "not part of a run")],
      h("span.chips", {}, await statusOf(room, agent), is_stale && pill("stale")),
      progress && words(progress, { lines: 2 }),
      chips(claims.get(id)?.map(({ resource }) => resource) ?? [], 5),
      when(last_heartbeat),
    ];
    return { key: id, cells };
  });
  const none = empty("Nobody is here", "Agents of live runs appear here, and so does any agent CLI of your own that has Brain's tools.", "brainctl setup claude");
  const total = `${rows.length < present.total ? `The ${rows.length} most recent of ` : ""}${count(present.total, "agent")}, with ${count(held.length, "claim")}${rows.length < present.total ? ". Each run's page has all of its own." : ""}`;
  return [heading("Agents"), rows.length ? h("div.card", {}, table(["Agent", "Status", "Progress", "Claims", "Last call"], await Promise.all(rows)), h("div.more", {}, total)) : none];
}
