// The buttons of a run. The daemon says which are possible, and each reports what the daemon did.

import { actionButton } from "./actions.js";
import { call } from "./api.js";
import { reviewedChanges } from "./changes.js";
import { h } from "./dom.js";
import { followUpButton } from "./follow-up.js";
import { cost } from "./format.js";
import { isLanding, landButton, whyStopped } from "./landing.js";
import { missingKeys } from "./missing-keys.js";
import { prose } from "./parts.js";
import { releaseButton } from "./queue.js";
import { here } from "./route.js";

/** @import { Outcome } from "./actions.js" */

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

/** @param {Brain.Run} run */
function stopFollowingButton({ id, room }) {
  const confirm = () => h("p", {}, "The pull request stays open. Brain no longer answers its checks and comments, and cancels a round that is under way.");
  return actionButton("Stop following", { key: id, confirm }, async () => {
    const { pull_request } = await call("cancel", room, { run: id });
    return `Brain no longer follows pull request #${pull_request?.number}, which is ${pull_request?.state}.`;
  });
}

/**
 * @param {Brain.Run} run
 * @param {Brain.Action} action
 * @param {Brain.Details} details
 */
function resumeButton(run, { remarks }, { spent_budget }) {
  const { id, room, pull_request } = run;
  const confirm = async () => {
    const budget = h("label.field", {}, `The budget of ${spent_budget} is spent. A new one, which counts the ${cost(run)} spent so far:`, h("input", { name: "budget", required: true, placeholder: "$10 or 500k tokens" }));
    return [spent_budget && budget, h("p", {}, `${pull_request ? "Brain takes up its pull request again" : "Its agents go on from the work that is kept"}, with the daemon's environment.`), remarks.map((remark) => h("p", {}, prose(remark))), missingKeys(await call("runners", room))];
  };
  return actionButton("Resume", { key: id, primary: true, confirm }, async (fields) => {
    const after = await call("resume", room, { run: id, budget: fields.get("budget") || undefined });
    if (after.landed) return "Resumed, and landed.";
    return after.status === "running" || !after.reason ? "Resumed." : { warning: `It stopped again. ${whyStopped(after)}` };
  });
}

/**
 * @param {Brain.Run} run
 * @param {Brain.Details} details
 * @returns {Promise<import("./dom.js").Leaf[]>}
 */
export async function runButtons(run, details) {
  const { id, room } = run;
  const buttons = details.actions.map(async (action) => {
    if (isLanding(action) && details.target) return landButton(run, action, details.target, await reviewedChanges(run, details));
    if (action.kind === "follow_up") return here().id === id && followUpButton(run, details);
    if (action.kind === "resume") return resumeButton(run, action, details);
    if (action.kind === "release") return releaseButton(room, id);
    if (action.kind === "stop_following") return stopFollowingButton(run);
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
