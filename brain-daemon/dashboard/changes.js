// Loads a run's changes, and remembers which version of them the person has seen.

import { cached } from "./api.js";
import { count } from "./format.js";
import { here, visit } from "./route.js";

/** @type {Map<string, {ended_at: string, visit: number, changes: Brain.Changes}>} */
const seen = new Map();

/** @param {Brain.Details} details */
export const landableCommit = ({ actions }) => actions.find(({ commit }) => commit)?.commit;

/**
 * @param {Brain.Run} run
 * @param {Brain.Details} details
 * @param {string} [agent]
 */
export function currentChanges(run, details, agent) {
  const saved = run.agents.map(({ attempts }) => attempts.map(({ commit }) => commit));
  // An entry's scored commit is recorded after its run has ended, so any event may bring it.
  const version = details.tournament ? undefined : [run.stage, run.ended_at, run.landed, run.gates.length, saved, landableCommit(details)];
  return cached("changes", run.room, { run: run.id, agent }, version);
}

/**
 * The changes that Land would name. Once they have been read, commits that are added to the run's branch
 * do not slip in: they replace these only when the person opens Changes again, or asks for them.
 * @param {Brain.Run} run
 * @param {Brain.Details} details
 */
export async function reviewedChanges(run, details) {
  const { id, tab, agent } = here();
  const isReading = id === run.id && tab === "diff" && !agent;
  const last = seen.get(run.id);
  if (last && last.ended_at === run.ended_at && landableCommit(details) && (!isReading || last.visit === visit())) return last.changes;
  const changes = await currentChanges(run, details);
  if (isReading && run.ended_at) seen.set(run.id, { ended_at: run.ended_at, visit: visit(), changes });
  return changes;
}

/** @param {Brain.Run} run */
export function forgetReview(run) {
  seen.delete(run.id);
}

/** @param {Brain.ChangedFile[]} files */
export function totals(files) {
  /** @param {"added" | "removed"} field */
  const sum = (field) => files.reduce((total, file) => total + (file[field] ?? 0), 0).toLocaleString("en");
  return `${count(files.length, "file")}, +${sum("added")} −${sum("removed")}`;
}
