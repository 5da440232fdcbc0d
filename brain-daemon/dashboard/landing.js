// Land and Merge: what their dialogs show is what their requests name.

import { actionButton, sentences } from "./actions.js";
import { call } from "./api.js";
import { totals } from "./changes.js";
import { h } from "./dom.js";
import { count, shortHash } from "./format.js";
import { prose } from "./parts.js";

/** @import { Child } from "./dom.js" */

/** @type {Record<string, [string, string]>} Each way to land, with its label and what it means. */
const LANDINGS = {
  land: ["Land", ""],
  land_as_it_is: ["Land as it is", "The work is unfinished or not approved. It must still pass the checks."],
  accept_checks: ["Accept the checks and land", "The work passes only with its own version of the checks."],
  land_passing: ["Land what passes", "Only the largest set of agents' changes that passes the checks lands. The rest stays on the run's branch."],
};

/** @param {Brain.Action} action */
export const isLanding = ({ kind }) => kind in LANDINGS;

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
    remark && h("p", {}, prose(remark)),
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
export const whyStopped = ({ reason, hint, status }) => sentences(reason ?? `it is ${status}`, hint);

/**
 * @param {Brain.Run} run
 * @param {Brain.Action} action
 * @param {Brain.Target} target
 * @param {Brain.Changes} changes
 */
export function landButton({ id, room }, { kind, remarks }, target, changes) {
  const [[usual, remark], commit, pr] = [LANDINGS[kind], changes.commit ?? "", target.pull_request];
  const label = pr ? usual.replace("Land", "Push").replace("land", "push") : usual;
  // A branch moves without an event, so the dialog asks where it is now.
  const confirm = async () => {
    target = (await call("run_details", room, { run: id })).target ?? target;
    return landingTerms(commit, target, changes, [remark, ...remarks].join(" ").trim());
  };
  const button = actionButton(label, { key: id, primary: kind === "land", confirm }, async () => {
    if ((await call("show", room, { run: id })).landed) return { warning: "Already landed. Nothing was changed." };
    let after = await call("land", room, { run: id, passing: kind === "land_passing", reviewed: reviewed(commit, target), pr, no_pr: !pr });
    while (after.status === "running") after = await call("wait", room, { run: id });
    const pushed = pr && after.pull_request && `Pushed to pull request #${after.pull_request.number}.`;
    if (!after.landed && !(pushed && !after.reason)) return { warning: `Not ${pr ? "pushed" : "landed"}. ${whyStopped(after)}` };
    const { left_out } = await call("run_details", room, { run: id });
    const landed = after.commit ? `Landed on ${target.branch ?? "HEAD"} as \`${shortHash(after.commit)}\`.` : "Landed as uncommitted changes.";
    return [pushed || landed, left_out.length > 0 && `Left out: ${left_out.join(", ")}.`].filter(Boolean).join(" ");
  });
  return h("span.terms", { "data-key": "terms" }, h("span", {}, h("code", {}, shortHash(commit)), " → ", h("code", {}, target.branch ?? "HEAD")), button);
}
