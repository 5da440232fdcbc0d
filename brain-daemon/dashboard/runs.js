// The list of a room's runs, and the page for one run.

import { actionButton } from "./actions.js";
import { agentPage } from "./agent.js";
import { call } from "./api.js";
import { changes } from "./diff.js";
import { h } from "./dom.js";
import { cost, duration, headline, seconds } from "./format.js";
import { countRounds, gates } from "./gates.js";
import { graph } from "./graph.js";
import { card, empty, heading, notes, notice, pill, rowLink, stats, table, tabs, when } from "./parts.js";
import { href, tournamentOf, breadcrumbs } from "./route.js";
import { timeline } from "./timeline.js";
import { answers, needsYou, reviews } from "./words.js";

/** @import { Route } from "./route.js" */

/** @param {Route} route */
export async function runs(route) {
  if (!route.id) return list(route.room);
  const run = await call("show", route.room, { run: route.id });
  return route.agent ? agentPage(route, run) : runPage(route, run);
}

/** @param {string} room */
async function list(room) {
  const rows = (await call("runs", room, { limit: 200 })).map((run) => ({
    key: run.id,
    cells: [
      [rowLink({ view: "runs", id: run.id }, headline(run.task, 110) || run.id), h("div.faint.mono", {}, run.id)],
      h("span.chips", {}, pill(run.status), outcome(run)),
      run.agents,
      cost(run) || h("span.faint", {}, "unknown"),
      when(run.started_at),
    ],
  }));
  const none = empty("No runs yet", "A run splits a task among agents, checks their work together and lands it. The demo needs no key.", "brainctl demo", 'brainctl run "Add rate limiting to the API"');
  return [heading("Runs"), rows.length ? h("div.card", {}, table(["Task", "Status", "Agents", "Cost", "Started"], rows)) : none];
}

/** @param {Pick<Brain.Run, "status" | "verified" | "landed" | "needs_person" | "pull_request"> & { pushed?: boolean }} run */
function outcome({ status, verified, landed, needs_person, pull_request, pushed }) {
  const place = pull_request ? `pull request #${pull_request.number}, ${pull_request.state}` : pushed ? "pull request" : landed ? "landed" : "not landed";
  return [needs_person && pill("needs you"), status === "passed" && pill(verified ? "verified" : "unverified"), (landed || status === "passed") && pill(place)];
}

/**
 * @param {Route} route
 * @param {Brain.Run} run
 */
async function runPage(route, run) {
  const title = headline(run.task) || run.id;
  const facts = [pill(run.status === "running" ? run.stage : run.status), ...outcome(run), h("code", {}, run.branch), when(run.started_at)];
  const resumes = run.resumes_at && `It will resume automatically at ${new Date(run.resumes_at).toLocaleTimeString()}.`;
  const overview = () => [
    timeline(run),
    answers(run),
    gates(run),
    reviews(run),
    run.agents.length > 0 && card("Task graph", null, graph(tasksOf(run))),
    notes(run.notes),
    run.task.trim() !== title && card("Task", null, h("p.text.padded", {}, run.task)),
  ];
  return [
    heading(title, { trail: breadcrumbs(run), facts, actions: !tournamentOf(run) && actions(run) }),
    run.reason && notice(run.needs_person ? "paused" : run.status, run.reason, resumes || run.hint),
    needsYou(run),
    stats({
      Time: duration(seconds(run)),
      "Agents done": `${run.agents.filter(({ status }) => status === "done").length} of ${run.agents.length}`,
      "Gate rounds": countRounds(run.gates),
      "Files changed": run.files.length,
      Cost: cost(run) || "unknown",
    }),
    tabs(route, [["overview", "Overview"], ["diff", "Changes"]]),
    ...(route.tab === "diff" ? [await changes(run)] : overview()),
  ];
}

/** @param {Brain.Run} run */
function actions({ id, room, status, landed, agents, gates: rounds, waiting_for, files, pull_request }) {
  /** @param {boolean} passing */
  const land = (passing) => async () => {
    const after = await call("land", room, { run: id, passing });
    return after.landed ? "Landed." : (after.reason ?? "Landing has begun.");
  };
  const canResume = ["paused", "failed", "cancelled"].includes(status);
  const mayPassInPart = status === "failed" && !landed && agents.length > 1 && rounds.length > 0;
  const isHeld = status === "paused" && waiting_for.some(({ kind }) => ["unfinished", "review"].includes(kind));
  const mayLandAsItIs = isHeld && files.length > 0 && rounds.at(-1)?.passed !== false;
  return [
    ["running", "paused"].includes(status) &&
      actionButton("Cancel run", { key: id, warning: "Its agents are stopped. Their work is kept, and you can resume." }, async () => {
        await call("cancel", room, { run: id });
        return "Cancelled. The work is kept.";
      }),
    mayPassInPart && actionButton("Land what passes", { key: id, warning: "The largest set of agents' changes that passes the checks goes into your checkout." }, land(true)),
    mayLandAsItIs && actionButton("Land as it is", { key: id, warning: "The run's changes go into your checkout, though they are unfinished or not approved." }, land(false)),
    canResume &&
      actionButton("Resume", { key: id, primary: true }, async () => {
        await call("resume", room, { run: id });
        return "Resumed.";
      }),
    status === "passed" && !landed && !pull_request && actionButton("Land", { key: id, primary: true, warning: "The run's changes go into your checkout." }, land(false)),
  ];
}

/**
 * The run's agents, with a gate after each phase and the landing at the end.
 * @param {Brain.Run} run
 */
function tasksOf(run) {
  /** @type {import("./graph.js").Task[]} */
  const tasks = [];
  /** @type {string[]} */
  let before = [];
  const phases = [...Map.groupBy(run.agents, ({ phase }) => phase)];
  phases.forEach(([phase, agents], index) => {
    const names = new Set(agents.map(({ name }) => name));
    for (const { name, status, depends_on } of agents) {
      const peers = depends_on.filter((other) => names.has(other)).map((other) => `agent ${other}`);
      const link = href({ view: "runs", id: run.id, agent: name });
      tasks.push({ id: `agent ${name}`, label: name, detail: status, status, after: peers.length ? peers : before, href: link });
    }
    const last = agents.filter(({ name }) => !agents.some(({ depends_on }) => depends_on.includes(name)));
    const status = gateStatus(run, agents, phases[index + 1]?.[1] ?? []);
    const label = phases.length > 1 ? `Gate: ${phase}` : "Gate";
    tasks.push({ id: `gate ${phase}`, label, detail: status, status, after: last.map(({ name }) => `agent ${name}`) });
    before = [`gate ${phase}`];
  });
  const status = run.landed ? "landed" : run.pull_request && run.status === "passed" && !run.reason ? "done" : run.stage === "landing" ? "landing" : run.ended_at ? "not landed" : "waiting";
  return [...tasks, { id: "land", label: "Land", detail: status, status, after: before }];
}

/**
 * A phase's gate is the last round between its agents' first attempt and the next phase's.
 * @param {Brain.Run} run
 * @param {Brain.Agent[]} agents
 * @param {Brain.Agent[]} next
 */
function gateStatus(run, agents, next) {
  /** @param {Brain.Agent[]} phase */
  const began = (phase) => Math.min(...phase.flatMap(({ attempts }) => attempts.map(({ started_at }) => Date.parse(started_at))));
  const [from, until] = [began(agents), began(next)];
  if (run.stage === "gating" && from < Infinity && until === Infinity) return "gating";
  const round = run.gates.findLast(({ started_at }) => Date.parse(started_at) >= from && Date.parse(started_at) <= until);
  if (!round) return run.ended_at || until < Infinity ? "did not run" : "waiting";
  if (round.conflict) return "conflict";
  return round.passed ? "passed" : "failed";
}
