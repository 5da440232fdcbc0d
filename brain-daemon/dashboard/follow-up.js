// Starts a follow-up of a run.

import { actionButton, clearDraft, textBox } from "./actions.js";
import { call } from "./api.js";
import { h } from "./dom.js";
import { missingKeys } from "./missing-keys.js";
import { href } from "./route.js";

/**
 * The end of a dialog that starts a follow-up.
 * @param {string} room
 * @param {Brain.Details} details
 */
export async function followUpTerms(room, { shared }) {
  const keep = h("label.choice", {}, h("input", { type: "checkbox", name: "no_land", checked: true }), "Keep the result on its branch, for me to review");
  return [shared ? h("p.warn", {}, "Its agents edit your checkout directly.") : keep, missingKeys(await call("runners", room))];
}

/**
 * @param {Brain.Run} run
 * @param {Brain.Details} details
 */
export function followUpButton(run, details) {
  const key = `follow up ${run.id}`;
  const confirm = async () => [h("label.field", {}, "What should its agents do next?", textBox(key, { rows: 4 })), await followUpTerms(run.room, details)];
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
