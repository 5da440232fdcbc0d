// The task graphs that agents made with `plan`.

import { cached } from "./api.js";
import { h } from "./dom.js";
import { graph } from "./graph.js";
import { card, chips, empty, heading, pill, table, tabs, words } from "./parts.js";
import { here, replaceRoute } from "./route.js";

/** @param {import("./route.js").Route} route */
export async function plans(route) {
  const { plans: all = [] } = await cached("plan_status", route.room, { whole: true });
  if (all.length === 0) {
    return [heading("Plans"), empty("No plans yet", "Agents that share out work with the `plan` tool get their task graph drawn here. A run's own graph is on its page.")];
  }
  const plan_id = route.tab ?? all[0].plan_id;
  // With the plan in the route, a newer one does not take its place.
  if (!route.tab && here().view === route.view) replaceRoute({ tab: plan_id });
  const { tasks = [] } = await cached("plan_status", route.room, { plan_id, whole: true });
  const names = new Map(tasks.map(({ id, name }) => [id, name]));
  const nodes = tasks.map(({ id, name, status, agent_name, depends_on }) => ({ id, label: name, status, detail: [status, agent_name].filter(Boolean).join(" · "), after: depends_on }));
  const rows = tasks.map(({ id, name, description, status, agent_name, result, depends_on }) => ({
    key: id,
    cells: [[h("strong", {}, name), description && h("div.faint", {}, words(description, { lines: 3 }))], pill(status), chips(depends_on.map((parent) => names.get(parent) ?? parent)), agent_name, result && words(result, { lines: 3 })],
  }));
  return [
    heading("Plans"),
    tabs(route, all.map((plan, index) => [plan.plan_id, `Plan ${all.length - index} · ${plan.done} of ${plan.task_count} done`])),
    card("Task graph", h("code", {}, plan_id), graph(nodes)),
    card("Tasks", null, table(["Task", "Status", "Depends on", "Agent", "Result"], rows)),
  ];
}
