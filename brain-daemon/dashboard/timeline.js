// A run's timeline: one lane for each agent's attempts, and one for the gate's rounds.

import { h } from "./dom.js";
import { cost, count, duration, seconds, ticks } from "./format.js";
import { agentStatus, countRounds } from "./gates.js";
import { card, dot, rowLink } from "./parts.js";

/** @import { Child } from "./dom.js" */
/** @typedef {{started_at: string, ended_at: string | null}} Span */

const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600];
const DENSE_FROM = 12;
/** A longer time between an attempt and a restart, in which nothing ran, was a wait for a provider or an answer. */
const MAX_IDLE_SECONDS = 60;

/**
 * A clock that stops while the run waits for a person or a provider, so that landing it a day later adds nothing.
 * @param {Brain.Run} run
 * @param {Brain.Details} details
 */
export function workingClock(run, { stops }) {
  const end = run.ended_at ?? new Date().toISOString();
  const attempts = [run.planner, ...run.agents, run.reviewer].flatMap((agent) => agent?.attempts.map((attempt, index) => ({ ...attempt, kind: index > 0 ? "restart" : "start" })) ?? []);
  const others = [...run.gates, ...stops.map(([started_at, ended_at]) => ({ started_at, ended_at }))].map((span) => ({ ...span, kind: "other" }));
  const spans = [...attempts, ...others].map(({ started_at, ended_at, kind }) => ({ from: Date.parse(started_at), to: Date.parse(ended_at ?? end), kind }));
  const pauses = stops.map((times) => times.map(Date.parse));
  const [first, ...later] = spans.sort((a, b) => a.from - b.from);
  let last = first;
  for (const span of later) {
    if (span.kind === "restart" && last.kind !== "other" && span.from - last.to > 1000 * MAX_IDLE_SECONDS) pauses.push([last.to, span.from]);
    if (span.to > last.to) last = span;
  }
  const endsInWait = run.resumes_at || (["cancelled", "paused"].includes(run.status) && last?.kind !== "other");
  if (last ? endsInWait : run.queued || run.ended_at) pauses.push([last?.to ?? Date.parse(run.started_at), Date.parse(end)]);
  /** @param {number} time */
  const at = (time) => (time - Date.parse(run.started_at) - pauses.reduce((sum, [from, to]) => sum + Math.max(0, Math.min(time, to) - from), 0)) / 1000;
  return { at, total: at(Date.parse(end)), pauses };
}

/**
 * @param {Brain.Run} run
 * @param {Brain.Details} details
 */
export function timeline(run, details) {
  const clock = workingClock(run, details);
  const total = Math.max(clock.total, 1);
  /** @param {number} part */
  const percent = (part) => `${Math.min(100, Math.max(0, (100 * part) / total)).toFixed(2)}%`;
  /**
   * @param {Span} span
   * @param {string} kind
   * @param {string} label
   */
  const bar = (span, kind, label) => {
    const length = seconds({ ...span, ended_at: span.ended_at ?? run.ended_at });
    const style = `left:${percent(clock.at(Date.parse(span.started_at)))};width:${percent(length)}`;
    const isLive = !span.ended_at && !run.ended_at;
    return h("span.bar", { class: `${kind}${isLive ? " live" : ""}`, style, title: `${label}, ${duration(length)}` }, h("span", {}, label));
  };

  const agents = [run.planner, ...run.agents, run.reviewer].filter((agent) => agent !== undefined);
  const lanes = agents.map((agent) => {
    const status = agentStatus(run, details, agent);
    const bars = agent.attempts.map((attempt) => {
      const isLast = attempt === agent.attempts.at(-1);
      const kind = isLast && agent.status === "failed" ? "bad" : attempt.reason === "task" ? "busy" : "warn";
      // Files are recorded per agent, not per attempt, so list them only if there was one attempt.
      const outcome = agent.starts === 1 && agent.files.length > 0 && `${attempt.reason} · ${agent.files.length > 4 ? count(agent.files.length, "file") : agent.files.join(", ")}`;
      return bar(attempt, kind, (attempt.ended_at ? outcome : agent.progress) || attempt.reason);
    });
    const name = rowLink({ view: "runs", id: run.id, agent: agent.address ?? agent.name }, agent.name);
    const note = (status === "done" && cost(agent)) || (agent.stale ? h("span.warn", {}, "stale") : status);
    return lane(`agent ${agent.name}`, [dot(status), name], bars, note);
  });

  const rounds = run.gates.map((gate) => {
    if (gate.conflict) return bar(gate, "warn", "conflict");
    return bar(gate, gate.passed ? "good" : "bad", gate.passed ? "passed" : count(gate.error_count, "error"));
  });
  if (run.stage === "gating") {
    const ends = [...agents.flatMap((agent) => agent.attempts), ...run.gates].map((span) => span.ended_at ?? run.started_at);
    rounds.push(bar({ started_at: ends.sort().at(-1) ?? run.started_at, ended_at: null }, "quiet", "checking"));
  }
  const marks = ticks(0, total, STEPS).map((at) => h("span.tick", { style: `left:${percent(at)}` }, h("span", {}, duration(at))));
  const legend = Object.entries({ busy: "task", warn: "repair or restart", good: "passed", bad: "failed" });
  const idle = clock.pauses.reduce((sum, [from, to]) => sum + to - from, 0) / 1000;
  return card(
    "Timeline",
    h("span.legend", {}, legend.map(([kind, label]) => h("span", { class: kind }, label)), idle >= 1 && h("em.faint", {}, `${duration(idle)} of waiting left out`)),
    h(
      "div.timeline",
      { class: agents.length >= DENSE_FROM && "dense" },
      lane("axis", null, marks, null),
      lanes,
      lane("gate", h("strong", {}, "Gate"), rounds, count(countRounds(run.gates), "round")),
    ),
  );
}

/**
 * @param {string} key
 * @param {Child} name
 * @param {Child} bars
 * @param {Child} note
 */
function lane(key, name, bars, note) {
  return h("div.lane", { "data-key": key }, h("div.who", {}, name), h("div.track", {}, bars), h("div.note", {}, note));
}
