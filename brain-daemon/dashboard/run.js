// The page for one run.

import { sentences } from "./actions.js";
import { answers, planList, reviews, waitingItems } from "./answers.js";
import { asFailure, Failure } from "./api.js";
import { forgetReview, landableCommit, reviewedChanges } from "./changes.js";
import { checks } from "./checks.js";
import { h } from "./dom.js";
import { cost, duration, headline, shortHash } from "./format.js";
import { agentStatus, countRounds, gates } from "./gates.js";
import { graph } from "./graph.js";
import { card, heading, notes, notice, pill, stats, tabs, when, words } from "./parts.js";
import { review } from "./review.js";
import { breadcrumbs, href, redraw } from "./route.js";
import { runButtons } from "./run-buttons.js";
import { timeline, workingClock } from "./timeline.js";

/** @import { Route } from "./route.js" */

/**
 * What came of a run.
 * @param {Omit<Brain.RunSummary, "agents" | "dry_run"> & {stage?: string}} run
 * @param {boolean} isDryRun
 */
export function marks({ status, stage, queued, verified, landed, pushed, needs_person, reason, pull_request }, isDryRun) {
  const state = queued && status === "running" ? "queued" : status === "running" ? (stage ?? status) : status;
  if (isDryRun) return [status !== "passed" && pill(state), pill("dry run")];
  const needs = needs_person && pill("needs you");
  if (landed && status === "failed") return [pill("landed in part"), pill(verified ? "verified" : "unverified")];
  if (status !== "passed") return [pill(state), needs, landed && pill("landed"), (pushed || pull_request) && pill("pull request")];
  const place = pull_request ? pill(pull_request.state, `pull request ${pull_request.state}`) : pill(landed ? "landed" : pushed ? "pull request" : reason ? "landing refused" : "not landed");
  return [pill(status), needs, pill(verified ? "verified" : "unverified"), place];
}

/**
 * @param {Route} route
 * @param {Brain.Run} run
 * @param {Brain.Details} details
 */
export async function runPage(route, run, details) {
  const title = headline(run.task) || run.id;
  const changes = await reviewedChanges(run, details).catch(asFailure);
  const files = changes instanceof Failure ? run.files.length : changes.files.length;
  const facts = [...(details.landed_with ? [pill("landed", "landed with its follow-up")] : marks(run, details.dry_run)), !details.dry_run && h("code", {}, run.branch), when(run.started_at), ...relatives(run, details)];
  const resumes = run.resumes_at && `It will resume automatically at ${new Date(run.resumes_at).toLocaleTimeString()}.`;
  const waiting = waitingItems(run);
  const overview = () => [
    stats({
      "Working time": duration(workingClock(run, details).total),
      "Agents done": `${run.agents.filter((agent) => agentStatus(run, details, agent) === "done").length} of ${run.agents.length}`,
      "Gate rounds": countRounds(run.gates),
      "Files changed": files,
      Cost: cost(run) || "unknown",
    }),
    run.plan ? card("The plan", h("span.faint", {}, "Nothing was changed"), planList(run, run.plan)) : timeline(run, details),
    !details.dry_run && gates(run),
    reviews(run),
    answers(run),
    run.agents.length > 0 && !details.dry_run && card("Task graph", null, graph(tasksOf(run, details))),
    notes(run.notes),
    details.task.trim() !== title && card("Task", null, h("div.padded", {}, words(details.task, { lines: 20 }))),
  ];
  return [
    heading(title, { trail: breadcrumbs(details), facts, actions: changes instanceof Failure ? await runButtons(run, { ...details, target: null }) : await runButtons(run, details) }),
    !details.landed_with && (run.reason || resumes) && notice(run.needs_person || resumes ? "paused" : run.status, sentences(run.reason ?? "it waits for its model provider"), resumes || run.hint),
    leftOut(run, details),
    !(changes instanceof Failure) && movedBranch(run, details, changes),
    waiting.length > 0 && card("Needs you", null, waiting),
    tabs(route, [["overview", "Overview"], ["diff", "Changes"], ["checks", "Checks"]]),
    ...(route.tab === "diff" ? [await review(run, details, changes)] : route.tab === "checks" ? await checks(route, run) : overview()),
  ];
}

/**
 * @param {Brain.Run} run
 * @param {Brain.Details} details
 */
function relatives({ pull_request }, { continues, followed_by }) {
  /**
   * @param {string} label
   * @param {string} id
   */
  const link = (label, id) => h("a.link", { href: href({ view: "runs", id }) }, `${label} ${id}`);
  const forge = pull_request && /^https?:\/\//.test(pull_request.url) && h("a.link", { href: pull_request.url, target: "_blank", rel: "noreferrer" }, `Pull request #${pull_request.number}`);
  return [forge, continues && link("Follows up", continues), ...followed_by.map((id) => link("Followed up by", id))];
}

/**
 * @param {Brain.Run} run
 * @param {Brain.Details} details
 */
function leftOut(run, { left_out }) {
  const links = left_out.map((agent) => h("a.link", { href: href({ view: "runs", id: run.id, agent, tab: "diff" }) }, `The changes of ${agent}`));
  return links.length > 0 && notice("paused", `Only the part that passes was taken. Left out: ${left_out.join(", ")}.`, `That work stays on \`${run.branch}\`.`, h("div.facts", {}, links));
}

/**
 * @param {Brain.Run} run
 * @param {Brain.Details} details
 * @param {Brain.Changes} changes
 */
function movedBranch(run, details, { commit }) {
  const latest = landableCommit(details);
  const onclick = () => {
    forgetReview(run);
    location.hash = href({ view: "runs", id: run.id, tab: "diff" });
    redraw();
  };
  const text = `The run's branch has moved from \`${shortHash(commit)}\` to \`${shortHash(latest)}\` since you read its changes.`;
  return latest && latest !== commit && notice("paused", text, "Landing is refused until you have seen the new ones.", h("button", { type: "button", onclick }, "Show the new changes"));
}

/**
 * The run's agents, with a gate after each phase and the landing at the end.
 * @param {Brain.Run} run
 * @param {Brain.Details} details
 */
function tasksOf(run, details) {
  /** @type {import("./graph.js").Task[]} */
  const tasks = [];
  /** @type {string[]} */
  let before = [];
  const phases = [...Map.groupBy(run.agents, ({ phase }) => phase)];
  phases.forEach(([phase, agents], index) => {
    const names = new Set(agents.map(({ name }) => name));
    for (const agent of agents) {
      const [{ name, depends_on }, status] = [agent, agentStatus(run, details, agent)];
      const peers = depends_on.filter((other) => names.has(other)).map((other) => `agent ${other}`);
      const link = href({ view: "runs", id: run.id, agent: agent.address ?? name });
      tasks.push({ id: `agent ${name}`, label: name, detail: status, status, after: peers.length ? peers : before, href: link });
    }
    const last = agents.filter(({ name }) => !agents.some(({ depends_on }) => depends_on.includes(name)));
    const status = gateStatus(run, agents, phases[index + 1]?.[1] ?? []);
    const label = phases.length > 1 ? `Gate: ${phase}` : "Gate";
    tasks.push({ id: `gate ${phase}`, label, detail: status, status, after: last.map(({ name }) => `agent ${name}`) });
    before = [`gate ${phase}`];
  });
  const status = run.landed || details.landed_with ? "landed" : run.pull_request ? "pull request" : run.stage === "landing" ? "landing" : run.ended_at ? "not landed" : "waiting";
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
