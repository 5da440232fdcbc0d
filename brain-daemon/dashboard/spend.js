// What agents have used, by day and by model.

import { asFailure, cached, Failure } from "./api.js";
import { h } from "./dom.js";
import { count, dollars } from "./format.js";
import { routeMenu, scopeMenu } from "./paging.js";
import { card, empty, heading, stats, table } from "./parts.js";

const PERIODS = { 7: "7 days", "": "30 days", 90: "90 days", 365: "A year" };
const COLOURS = 6;

/** @param {Brain.SpendRow} row */
const modelOf = ({ model, cli }) => model ?? `${cli}, model not named`;

/**
 * An unknown value stays null, and is never shown as zero.
 * @param {Brain.SpendRow[]} rows
 * @param {"cost_usd" | "tokens" | "agents" | "unreported" | "unpriced_tokens"} field
 */
function sum(rows, field) {
  const known = rows.map((row) => row[field]).filter((value) => value !== null);
  return known.length > 0 ? known.reduce((total, value) => total + value) : null;
}

/** @param {Brain.SpendRow[]} rows */
function figuresOf(rows) {
  const cost = sum(rows, "cost_usd");
  const isPartial = Boolean(sum(rows, "unpriced_tokens") || sum(rows, "unreported"));
  return [cost === null ? "unknown" : `${isPartial ? "at least " : ""}${dollars(cost)}`, sum(rows, "tokens")?.toLocaleString("en") ?? "unknown", sum(rows, "agents")];
}

/** @param {import("./route.js").Route} route */
export async function spend(route) {
  const request = { days: Number(route.filter) || 30, all_rooms: route.scope === "all" };
  const inOwnZone = await cached("spend", route.room, { ...request, time_zone: Intl.DateTimeFormat().resolvedOptions().timeZone }).catch(asFailure);
  const rows = inOwnZone instanceof Failure ? await cached("spend", route.room, request) : inOwnZone;
  const periods = Object.entries(PERIODS).sort(([a], [b]) => (Number(a) || 30) - (Number(b) || 30));
  const top = heading("Spend", { actions: [routeMenu(route, "filter", "Period", periods), scopeMenu(route)] });
  if (rows.length === 0) return [top, empty("Nothing spent", "No agent ran in this period.")];

  const measure = sum(rows, "cost_usd") ? "cost_usd" : "tokens";
  /** @param {Brain.SpendRow[]} some */
  const size = (some) => sum(some, measure) ?? 0;
  const models = [...Map.groupBy(rows, modelOf)].sort(([, a], [, b]) => size(b) - size(a));
  const days = [...Map.groupBy(rows, ({ day }) => day)].reverse();
  /**
   * @param {Brain.SpendRow[]} some
   * @param {[string, Brain.SpendRow[]][]} groups
   */
  const bar = (some, groups) => {
    const most = Math.max(...groups.map(([, group]) => size(group)));
    const parts = models.map(([name], index) => {
      const own = some.filter((row) => modelOf(row) === name);
      return size(own) > 0 && h("span", { class: `series-${index % COLOURS}`, style: `width:${(100 * size(own)) / most}%`, title: `${name}: ${figuresOf(own)[0]}` });
    });
    return h("div.amount", { "aria-hidden": "true" }, parts);
  };
  const [cost, tokens, agents] = figuresOf(rows);
  const [unpriced, unreported] = [sum(rows, "unpriced_tokens") ?? 0, sum(rows, "unreported") ?? 0];
  const remarks = [
    "An agent counts on the day that its last attempt began.",
    unpriced > 0 && `The price of ${count(unpriced, "token")} is unknown.`,
    unreported > 0 && `${count(unreported, "agent")} reported no usage.`,
    inOwnZone instanceof Failure && "The days are those of the daemon's time zone.",
  ];
  const columns = ["Cost", "Tokens", "Agents", measure === "tokens" ? "Share of tokens" : "Share of cost"];
  return [
    top,
    stats({ Cost: cost, Tokens: tokens, Agents: agents }),
    card("By model", null, table(["Model", ...columns], models.map(([name, own]) => ({ key: name, cells: [h("strong", {}, name), ...figuresOf(own), bar(own, models)] })))),
    card("By day", null, table(["Day", ...columns], days.map(([day, own]) => ({ key: day, cells: [h("strong", {}, day), ...figuresOf(own), bar(own, days)] })))),
    h("p.faint", {}, remarks.filter(Boolean).join(" ")),
  ];
}
