// The list of a room's tournaments, and the page for one tournament.

import { actionButton, sentences } from "./actions.js";
import { cached, call } from "./api.js";
import { h } from "./dom.js";
import { cost, figures, headline, shortHash } from "./format.js";
import { landingTerms, reviewed } from "./landing.js";
import { missingKeys } from "./missing-keys.js";
import { rest, shownOf } from "./paging.js";
import { card, empty, heading, messageList, notes, notice, pill, prose, rowLink, stats, table, tabs, when, words } from "./parts.js";
import { plot } from "./plot.js";

/** @import { Route } from "./route.js" */

/** @param {Route} route */
export async function tournaments(route) {
  const { room, id } = route;
  if (id) return page(route, await call("hub_status", room, { id, brief: true }));
  const all = await cached("hub_list", room, { limit: 10_000 });
  const rows = all.slice(0, shownOf(route)).map(({ id, task, state, busy, agents, winner, ranked_first, created_at }) => ({
    key: id,
    cells: [[rowLink({ view: "tournaments", id }, prose(headline(task, 110) || id)), h("div.faint.mono", {}, id)], statePill(state, busy), agents, ranked_first, state === "merged" && winner, when(created_at)],
  }));
  const example = 'brainctl hub run --task "Speed up the parser" --eval ./bench.sh --metric ms --direction lower';
  const none = empty("No tournaments yet", "Several agents attempt one task, each is measured against the baseline, and the best is merged.", example);
  return [heading("Tournaments"), rows.length ? h("div.card", {}, table(["Task", "State", "Agents", "Winner", "Merged", "Started"], rows), rest(rows.length, all.length, "tournament")) : none];
}

/**
 * @param {string} state
 * @param {boolean} busy
 */
function statePill(state, busy) {
  if (busy) return pill("running");
  return ["init", "evaluating"].includes(state) ? pill("evaluating", "waits for you") : pill(state);
}

/**
 * @param {Route} route
 * @param {Brain.Tournament} tournament
 */
async function page(route, tournament) {
  const { id, room, state, busy, ranking, rounds, baseline, metric, direction, unit, reason, task } = tournament;
  const possible = await cached("hub_actions", room, { id });
  const round = rounds.findLast(({ winner }) => winner) ?? rounds[0];
  const figure = figures([baseline, ...rounds.map((it) => it.baseline), ...ranking.map(({ value }) => value)].filter((value) => value !== null));
  const against = round === rounds[0] ? "Against the baseline" : `Round ${rounds.indexOf(round) + 1}, against the last winner`;
  const results = () => [
    ranking.some(({ value }) => value !== null) && card(against, h("span.faint", {}, "Median, samples and spread"), plot(tournament, round)),
    notes(tournament.notes),
    ranking.length > 0 ? card("Ranking", null, rankingTable(tournament, round, possible, figure)) : attemptsTable(tournament),
    task.trim() !== headline(task) && card("Task", null, h("div.padded", {}, words(task, { lines: 20 }))),
  ];
  const facts = [busy ? pill("running", tournament.stage) : statePill(state, busy), h("code", {}, id), when(tournament.created_at)];
  return [
    heading(headline(task) || id, { trail: [["Tournaments", { view: "tournaments" }]], facts, actions: possible.actions.map(({ kind }) => button(tournament, kind)) }),
    reason && notice(tournament.problem === "cancelled" ? "cancelled" : tournament.problem ? "failed" : "paused", sentences(reason), tournament.hint),
    stats({
      Metric: metric ? `${metric}, ${direction} is better` : "judged",
      Baseline: baseline === null ? "none" : `${figure(baseline)} ${unit ?? ""}`,
      Winner: round.winner ?? "none",
      ...(state === "merged" && { Merged: tournament.winner }),
      Cost: cost(tournament) || "unknown",
    }),
    tabs(route, [["results", "Results"], ["attempts", "Attempts"], ["board", "Board"]]),
    ...(route.tab === "board" ? [await board(route, tournament)] : route.tab === "attempts" ? [attemptsTable(tournament)] : results()),
  ];
}

/**
 * @param {Brain.Tournament} tournament
 * @param {string} kind
 */
function button({ id, room }, kind) {
  if (kind === "spawn") {
    const confirm = async () => [h("p", {}, "They start with the daemon's environment."), missingKeys(await call("runners", room))];
    return actionButton("Start the agents", { key: id, primary: true, confirm }, async () => `Started. It has ${(await call("hub_spawn", room, { id })).attempts.length} attempts.`);
  }
  const archive = actionButton("Archive", { key: id, confirm: () => h("p", {}, "Its agents are stopped and nothing is merged. Their work is kept.") }, async () => {
    const { state, winner } = await call("hub_cancel", room, { id });
    if (state === "merged") return { warning: `Already merged: the work of ${winner} has landed, so nothing was archived.` };
    return state === "archived" ? "Archived. The work is kept." : { warning: "It was asked to stop, and has not stopped yet." };
  });
  return kind === "archive" && archive;
}

/** @param {Brain.Tournament} tournament */
function attemptsTable({ attempts, ranking, stage, id }) {
  const rows = attempts.map(({ agent, attempt, round, status, progress, run, cli, model }) => {
    const verdict = ranking.find((entry) => entry.agent === agent && entry.attempt === attempt)?.verdict;
    const mark = verdict === "failed" || verdict === "disqualified" ? pill(verdict) : pill(status);
    return { key: run, cells: [rowLink({ view: "runs", id: run, agent }, agent), round, mark, [cli ?? "command", model].filter(Boolean).join(" · "), progress && words(progress, { lines: 2 })] };
  });
  if (rows.length > 0) return h("div.card", { "data-key": "attempts" }, table(["Agent", "Round", "Status", "Runner", "Progress"], rows));
  if (stage === "ready") return empty("No agent has been started", "The baseline is measured. The agents start only when you start them, here or with this command.", `brainctl hub spawn ${id}`);
  return empty("No attempts", stage === "baseline" ? "The baseline is being measured." : "No agent was started.");
}

/**
 * @param {Route} route
 * @param {Brain.Tournament} tournament
 */
async function board(route, { id, room }) {
  /** @type {Brain.Replies["hub_board"]["posts"]} */
  const posts = [];
  for (let more = true; more; ) {
    const next = await cached("hub_board", room, { id, since_id: posts.at(-1)?.id });
    posts.push(...next.posts);
    more = next.more;
  }
  if (posts.length === 0) return empty("Nothing posted", "Assignments, progress and results appear here.");
  const listed = posts.slice(-shownOf(route)).map((post) => {
    const parent = posts.find((other) => other.id === post.reply_to);
    return { ...post, key: String(post.id), from: post.author, to: `#${post.channel}`, parent_from: parent?.author, parent_content: parent?.content };
  });
  return messageList(listed, rest(listed.length, posts.length, "post"));
}

/**
 * @param {Brain.Tournament} tournament
 * @param {{agent: string, run: string, commit: string, isWinner: boolean}} entry
 * @param {Brain.Target} target
 */
function mergeButton({ id, room }, { agent, run, commit, isWinner }, target) {
  const remark = `The work of ${agent} is merged, and the other entries are archived.${isWinner ? "" : " It is not the winner."}`;
  const confirm = async () => {
    target = (await call("hub_actions", room, { id })).target ?? target;
    return landingTerms(commit, target, await call("changes", room, { run }), remark);
  };
  return actionButton("Merge", { key: `${id} ${agent}`, primary: isWinner, confirm }, async () => {
    const before = await call("hub_status", room, { id, brief: true });
    if (before.state === "merged") return { warning: `Already merged: the work of ${before.winner} has landed.` };
    let after = await call("hub_merge", room, { id, agent, reviewed: reviewed(commit, target) });
    while (after.busy) after = await call("hub_status", room, { id, brief: true, wait_seconds: 20 });
    if (after.state !== "merged") return { warning: `Not merged. ${sentences(after.reason ?? `it is ${after.state}`, after.hint)}` };
    return `Merged ${after.winner} ${after.commit ? `into ${target.branch ?? "HEAD"} as \`${shortHash(after.commit)}\`` : "as uncommitted changes"}.`;
  });
}

/**
 * @param {Brain.Tournament} tournament
 * @param {Brain.Round} round
 * @param {Brain.Actions} possible
 * @param {(value: number) => string} figure
 */
function rankingTable(tournament, round, { actions, target }, figure) {
  const { ranking, attempts, state, winner: merged } = tournament;
  const rows = ranking.map(({ agent, attempt, value, spread, verdict, reason, tied, verified, diff_lines }) => {
    const run = attempts.findLast((other) => other.agent === agent && other.attempt === attempt)?.run ?? "";
    const commit = actions.find((action) => action.kind === "merge" && action.agent === agent)?.commit;
    const isWinner = agent === round.winner;
    const cells = [
      [rowLink({ view: "runs", id: run, agent, tab: "diff" }, agent), isWinner && h("span.good", { role: "img", "aria-label": "winner" }, " ★")],
      h("span.chips", {}, pill(verdict), tied && pill("tied"), commit && !verified && pill("unverified")),
      value !== null && figure(value),
      spread !== null && figures([spread])(spread),
      diff_lines,
      words(reason, { lines: 3 }),
      commit && target ? mergeButton(tournament, { agent, run, commit, isWinner }, target) : state === "merged" && agent === merged && pill("merged"),
    ];
    return { key: agent, cells };
  });
  return table(["Agent", "Verdict", "Value", "Spread", "Lines", "Why", "Merge"], rows);
}
