// The page for one agent of a run: its conversation, changes, claims and cost.

import { composer, sendDirect } from "./actions.js";
import { asFailure, cached, Failure } from "./api.js";
import { currentChanges } from "./changes.js";
import { conversation } from "./conversation.js";
import { h } from "./dom.js";
import { cost, duration, headline, seconds } from "./format.js";
import { agentStatus } from "./gates.js";
import { chips, heading, pill, prose, stats, tabs } from "./parts.js";
import { review } from "./review.js";
import { breadcrumbs } from "./route.js";

/**
 * @param {import("./route.js").Route} route
 * @param {Brain.Run} run
 * @param {Brain.Details} details
 */
export async function agentPage(route, run, details) {
  const agent = [run.planner, ...run.agents, run.reviewer].find((member) => (member?.address ?? member?.name) === route.agent);
  if (!agent) throw new Failure({ code: "not_found", message: `This run has no agent ${route.agent}.` });
  const [held, content] = await Promise.all([
    cached("claims", run.room, { current_room: true, limit: 10_000 }),
    route.tab === "diff" ? currentChanges(run, details, route.agent).catch(asFailure).then((changes) => review(run, details, changes)) : conversation(run, agent),
  ]);
  const claims = held.filter((claim) => claim.owner_name === agent.name && (claim.run ?? run.id) === run.id).map(({ resource }) => resource);
  const lists = Object.entries({ Claims: claims, "Files changed": route.tab === "diff" ? [] : agent.files, "Waits for": agent.depends_on }).filter(([, names]) => names.length > 0);
  const address = `${run.id}/${agent.name}`;
  return [
    heading(agent.name, {
      trail: [...breadcrumbs(details), [headline(run.task, 60) || run.id, { view: "runs", id: run.id }]],
      facts: [pill(agentStatus(run, details, agent)), agent.stale && pill("stale"), agent.progress && h("span.faint.text", {}, prose(agent.progress))],
    }),
    stats({
      Worked: duration(agent.attempts.reduce((sum, attempt) => sum + seconds({ ...attempt, ended_at: attempt.ended_at ?? run.ended_at }), 0)),
      Attempts: agent.starts,
      Runner: [agent.cli, agent.model].filter(Boolean).join(" · "),
      Cost: cost(agent) || "unknown",
    }),
    lists.length > 0 && h("dl.card.pairs", { "data-key": "details" }, lists.map(([name, names]) => [h("dt", {}, name), h("dd", {}, chips(names, 20))])),
    !run.ended_at && !agent.address && composer(`dm ${address}`, { label: "Message", placeholder: `Message ${agent.name}`, verb: "Send" }, (text) => sendDirect(run.room, address, text)),
    tabs(route, [["log", "Log"], ["diff", "Changes"]]),
    content,
  ];
}
