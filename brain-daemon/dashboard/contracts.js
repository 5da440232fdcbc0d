// What agents provide and expect, and where the two differ.

import { cached } from "./api.js";
import { h } from "./dom.js";
import { headline } from "./format.js";
import { rest, shownOf } from "./paging.js";
import { card, empty, heading, notice, pill, prose, table, tabs, words } from "./parts.js";

const MAX_CONTRACTS = 10_000;

/** @param {string | null} text */
const signature = (text) => text && words(text, { lines: 6, plain: true });

/** @param {import("./route.js").Route} route */
export async function contracts(route) {
  const { room } = route;
  const [all, runs] = await Promise.all([cached("contract_get", room, { limit: MAX_CONTRACTS }), cached("runs", room, { limit: 200 })]);
  const titles = new Map([["room", "Outside runs"]]);
  for (const { id, task } of runs) titles.set(id, `${headline(task, 32)} · ${id.slice(-4)}`);
  const scopes = Map.groupBy(all.toSorted((a, b) => Date.parse(b.updated_at) - Date.parse(a.updated_at)), ({ run }) => run ?? "room");
  const scope = route.tab ?? [...scopes.keys()][0];
  const listed = scopes.get(scope)?.sort((a, b) => a.module.localeCompare(b.module) || a.name.localeCompare(b.name));
  if (!listed) {
    return [heading("Contracts"), empty("No contracts yet", "Agents publish what their modules provide and expect, so that a mismatch shows before any compiler runs.", "brainctl demo")];
  }
  const { mismatches } = await cached("contract_check", room, { run: listed[0].run });
  const wrong = mismatches.map((mismatch, index) => ({
    key: String(index),
    cells: [
      [h("strong", {}, mismatch.name), h("div.bad", {}, prose(mismatch.detail.replace(`${mismatch.name}: `, "")))],
      [signature(mismatch.expected_signature), h("div.faint", {}, mismatch.expected_by)],
      [signature(mismatch.provided_signature), h("div.faint", {}, mismatch.provided_by ?? "nobody")],
    ],
  }));
  const rows = listed.slice(0, shownOf(route)).map((contract) => ({
    key: String(contract.id),
    cells: [[h("strong", {}, contract.name), h("div.faint.mono", {}, contract.module)], pill(contract.kind), signature(contract.signature), contract.agent_name],
  }));
  return [
    heading("Contracts"),
    all.length === MAX_CONTRACTS && notice("paused", "Only 10,000 contracts are read here.", "`brainctl contract_get --module PATH` lists those of one file or folder."),
    tabs(route, [...scopes.keys()].map((name) => [name, titles.get(name) ?? name])),
    wrong.length > 0 && card("Mismatches", pill("failed", String(wrong.length)), table(["Name", "Expected", "Provided"], wrong)),
    card("Published", null, table(["Name", "Kind", "Signature", "Agent"], rows), rest(rows.length, listed.length, "contract")),
  ];
}
