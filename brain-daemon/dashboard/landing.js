// The buttons of a run. The daemon says which are possible, and each reports what the daemon did.

import { actionButton, clearDraft, sentences, textBox } from "./actions.js";
import { call } from "./api.js";
import { reviewedChanges, totals } from "./changes.js";
import { h } from "./dom.js";
import { count, shortHash } from "./format.js";
import { prose } from "./parts.js";
import { here, href } from "./route.js";

/** @import { Child } from "./dom.js" */
/** @import { Outcome } from "./actions.js" */

/** @type {Record<string, [string, string]>} Each way to land, with its label and what it means. */
const LANDINGS = {
  land: ["Land", ""],
  land_as_it_is: ["Land as it is", "The work is unfinished or not approved. It must still pass the checks."],
  accept_checks: ["Accept the checks and land", "The work passes only with its own version of the checks."],
  land_passing: ["Land what passes", "Only the largest set of agents' changes that passes the checks lands. The rest stays on the run's branch."],
};

/**
 * What a Land or Merge dialog shows, which is what the request then names.
 * @param {string} commit
 * @param {Brain.Target} target
 * @param {Brain.Changes} changes
 * @param {string} [remark]
 * @returns {Child}
 */
export function landingTerms(commit, { branch, tip, folder, uncommitted, new_commits, pull_request }, changes, remark) {
  const name = branch ?? "a detached HEAD";
  const terms = {
    Commit: [h("code", {}, shortHash(commit)), ` ${totals(changes.files)}`],
    Onto: pull_request ? ["a pull request into ", h("strong", {}, name)] : [h("strong", {}, name), " at ", h("code", {}, shortHash(tip)), uncommitted && ", as uncommitted changes"],
    In: h("span.mono", {}, folder),
  };
  return [
    remark && h("p", {}, remark),
    h("dl.pairs", {}, Object.entries(terms).flatMap(([term, value]) => [h("dt", {}, term), h("dd", {}, value)])),
    new_commits > 0 && h("p.warn", {}, `${name} has ${count(new_commits, "newer commit")}. The two are merged and checked first, and nothing lands if that fails.`),
    h("p.faint", {}, pull_request ? "It is pushed, and your checkout does not change. This is refused if the commit has moved." : "This is refused if either commit has moved."),
  ];
}

/**
 * @param {string} commit
 * @param {Brain.Target} target
 */
export const reviewed = (commit, { branch, tip }) => ({ commit, branch, tip });

/** @param {Brain.Run} run */
const why = ({ reason, hint, status }) => sentences(reason ?? `it is ${status}`, hint);

/**
 * @param {Brain.Run} run
 * @param {Brain.Action} action
 * @param {Brain.Target} target
 * @param {Brain.Changes} changes
 */
function landButton({ id, room }, { kind }, target, changes) {
  const [[usual, remark], commit, pr] = [LANDINGS[kind], changes.commit ?? "", target.pull_request];
  const label = pr ? usual.replace("Land", "Push").replace("land", "push") : usual;
  const button = actionButton(label, { key: id, primary: kind === "land", confirm: () => landingTerms(commit, target, changes, remark) }, async () => {
    if ((await call("show", room, { run: id })).landed) return { warning: "Already landed. Nothing was changed." };
    let after = await call("land", room, { run: id, passing: kind === "land_passing", reviewed: reviewed(commit, target), pr, no_pr: !pr });
    while (after.status === "running") after = await call("wait", room, { run: id });
    if (pr && after.pull_request && !after.reason) return `Pushed to pull request #${after.pull_request.number}.`;
    if (!after.landed) return { warning: `Not ${pr ? "pushed" : "landed"}. ${why(after)}` };
    const { left_out } = await call("run_details", room, { run: id });
    const landed = after.commit ? `Landed on ${target.branch ?? "HEAD"} as \`${shortHash(after.commit)}\`.` : "Landed as uncommitted changes.";
    return left_out.length > 0 ? `${landed} Left out: ${left_out.join(", ")}.` : landed;
  });
  return h("span.terms", { "data-key": "terms" }, h("span", {}, h("code", {}, shortHash(commit)), " → ", h("code", {}, target.branch ?? "HEAD")), button);
}

/**
 * @param {Brain.Run} run
 * @returns {Promise<Outcome>}
 */
async function cancel({ id, room }) {
  const after = await call("cancel", room, { run: id });
  if (after.landed) return { warning: "Already landed, so nothing was cancelled." };
  if (after.pull_request && after.status === "passed") return { warning: `Already pushed. Pull request #${after.pull_request.number} stays open, and Brain no longer follows it.` };
  if (after.status === "cancelled") return "Cancelled. The work is kept.";
  return { warning: after.ended_at ? `It had already ${after.status}, so nothing was cancelled.` : "It was asked to stop, and has not stopped yet." };
}

/**
 * @param {Brain.Run} run
 * @param {Brain.Details} details
 */
function resumeButton({ id, room, pull_request }, { spent_budget }) {
  const confirm = async () => {
    const budget = h("label.field", {}, `The budget of ${spent_budget} is spent. A new one, which counts what has been spent so far:`, h("input", { name: "budget", placeholder: "$10 or 500k tokens" }));
    return [spent_budget && budget, h("p", {}, `${pull_request ? "Brain takes up its pull request again" : "Its agents go on from the work that is kept"}, with the daemon's environment.`), missingKeys(await call("runners", room))];
  };
  return actionButton("Resume", { key: id, primary: true, confirm }, async (fields) => {
    const after = await call("resume", room, { run: id, budget: fields.get("budget") || undefined });
    if (after.landed) return "Resumed, and landed.";
    return after.status === "running" || !after.reason ? "Resumed." : { warning: `It stopped again. ${why(after)}` };
  });
}

/** @param {Brain.Runners} runners */
export function missingKeys({ missing_keys }) {
  const names = missing_keys.map((name) => `\`${name}\``).join(", ");
  const text = `The daemon lacks ${names}, which your shell has. Agents started here will not get ${missing_keys.length > 1 ? "them" : "it"}. Run \`brainctl daemon restart\` in that shell, or start the work there.`;
  return missing_keys.length > 0 && h("p.notice.warn", {}, prose(text));
}

/**
 * @param {Brain.Run} run
 * @param {Brain.Details} details
 * @returns {Promise<import("./dom.js").Leaf[]>}
 */
export async function runButtons(run, details) {
  const { id, room } = run;
  const buttons = details.actions.map(async (action) => {
    if (action.kind in LANDINGS && details.target) return landButton(run, action, details.target, await reviewedChanges(run, details));
    if (action.kind === "follow_up") return here().id === id && followUpButton(run);
    if (action.kind === "resume") return resumeButton(run, details);
    if (action.kind === "cancel") return actionButton("Cancel run", { key: id, confirm: () => h("p", {}, "Its agents are stopped. Their work is kept, and you can resume.") }, () => cancel(run));
    if (action.kind !== "dismiss") return null;
    return actionButton("Dismiss", { key: id, confirm: () => h("p", {}, "It no longer counts as waiting for you. Its work is kept.") }, async () => {
      const after = await call("cancel", room, { run: id });
      if (after.landed) return { warning: "Already landed." };
      return after.status === "cancelled" ? { warning: "It had been resumed meanwhile, and is now cancelled. The work is kept." } : "Dismissed. The work is kept.";
    });
  });
  return Promise.all(buttons);
}

/**
 * The end of a dialog that starts a follow-up.
 * @param {string} room
 */
export async function followUpTerms(room) {
  return [h("label.choice", {}, h("input", { type: "checkbox", name: "no_land", checked: true }), "Keep the result on its branch, for me to review"), missingKeys(await call("runners", room))];
}

/** @param {Brain.Run} run */
function followUpButton(run) {
  const key = `follow up ${run.id}`;
  const confirm = async () => [h("label.field", {}, "What should its agents do next?", textBox(key, { rows: 4 })), await followUpTerms(run.room)];
  return actionButton("Follow up", { key, confirm }, async (fields) => {
    const { id } = await followUp(run, { task: String(fields.get("text")), agents: [], no_land: fields.has("no_land") });
    clearDraft(key);
    return `Started run ${id}.`;
  });
}

/**
 * Starts a follow-up of a run, and opens it.
 * @param {Brain.Run} run
 * @param {{task: string, agents: string[], no_land: boolean}} request
 */
export async function followUp({ id, room }, request) {
  const started = await call("run", room, { continue: id, ...request });
  location.hash = href({ room, view: "runs", id: started.id });
  return started;
}
