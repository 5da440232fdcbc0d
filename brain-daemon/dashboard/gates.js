// Renders the gate's rounds: the checks, their errors, and who was blamed and why.

import { h } from "./dom.js";
import { count, duration, headline, seconds, terminalText } from "./format.js";
import { card, prose, tone, words } from "./parts.js";
import { href } from "./route.js";

/**
 * A merge conflict is listed among the rounds, but is not one.
 * @param {Brain.Gate[]} listed
 */
export function countRounds(listed) {
  return listed.filter(({ conflict }) => !conflict).length;
}

/**
 * @param {Brain.Run} run
 * @param {number} index
 */
export function roundTitle({ gates: rounds }, index) {
  return rounds[index].conflict ? "Merge conflict" : `Round ${countRounds(rounds.slice(0, index + 1))}`;
}

/**
 * @param {Brain.Run} run
 * @param {number} gate
 * @param {number} check
 */
const logOf = ({ id, room }, gate, check) => href({ room, view: "runs", id, tab: "checks", check: `${gate}.${check}` });

/**
 * A check's outcome, which links to its log.
 * @param {Brain.Run} run
 * @param {number} gate
 * @param {number} check
 * @param {boolean} [isCurrent]
 */
export function checkLink(run, gate, check, isCurrent) {
  const { name, outcome } = run.gates[gate].checks[check];
  return h("a.pill", { class: tone(outcome), href: logOf(run, gate, check), title: name, "aria-current": isCurrent && "true" }, `${headline(name, 60)}: ${outcome.replaceAll("_", " ")}`);
}

/**
 * An agent's own word is "done" even when the gate then failed its work, or a landing left it out.
 * @param {Brain.Run} run
 * @param {Brain.Details} details
 * @param {Brain.Agent} agent
 */
export function agentStatus(run, { left_out }, { name, status, outcome }) {
  if (left_out.includes(name)) return "left out";
  if (status !== "done") return status;
  const last = run.gates.at(-1);
  const isBlamed = last && !last.passed && (run.agents.length === 1 || last.errors.some(({ agents }) => agents.includes(name)));
  if (run.ended_at && !run.landed && isBlamed) return last.conflict ? "conflict" : "failed the gate";
  return outcome ?? status;
}

/** @param {Brain.Run} run */
export function gates(run) {
  const lastFailed = run.gates.findLast((gate) => !gate.passed);
  const rounds = run.gates.map((gate, index) => {
    const verdict = gate.passed ? "passed" : count(gate.error_count, gate.conflict ? "file" : "error");
    const links = gate.checks.map((_, check) => checkLink(run, index, check));
    const summary = h("div.facts", {}, h("strong", {}, roundTitle(run, index)), h("span", {}, verdict), h("span.chips", {}, links), h("span.faint.end", {}, duration(seconds(gate))));
    const unlisted = gate.error_count - gate.errors.length;
    const errors = h(
      "details",
      { open: gate === lastFailed },
      h("summary.link", {}, gate.conflict ? "The files" : "The errors, and who got them"),
      gate.errors.map((error) => blamed(run, index, error)),
      unlisted > 0 && h("p.faint", {}, gate.conflict ? `${count(unlisted, "more file")} conflicted. The agent's own Changes show all that it resolved.` : `${count(unlisted, "more error")} in the checks' logs, which are linked above.`),
    );
    return h("div.item.round", { "data-key": index }, summary, gate.errors.length > 0 && errors);
  });
  const none = run.ended_at ? "No check ran." : "The checks run once the agents have finished.";
  return card("Gate", null, rounds.length ? rounds : h("p.faint.padded", {}, none));
}

/**
 * @param {Brain.Run} run
 * @param {number} gate
 * @param {Brain.GateError} error
 */
function blamed(run, gate, { file, line, test, check, message, agents, cause, why }) {
  const place = [test, file && (line ? `${file}:${line}` : file)].filter(Boolean).join(" · ") || check;
  const links = agents.map((agent) => h("a", { href: href({ view: "runs", id: run.id, agent }) }, agent));
  const others = cause.filter((name) => !agents.includes(name) && !why.includes(name));
  const index = run.gates[gate].checks.findIndex(({ name }) => name === check);
  return h(
    "div.error",
    {},
    h("div", {}, h("code.place", {}, place), h("div.bad", {}, words(terminalText(message), { lines: 16, plain: true })), index >= 0 && h("a.link", { href: logOf(run, gate, index) }, "The whole log")),
    h(
      "div.blame",
      {},
      h("div.chips", {}, links.length ? ["Sent to", ...links] : "Sent to nobody"),
      why && h("p.faint", {}, prose(why)),
      others.length > 0 && h("p.faint", {}, `caused by the changes of ${cause.join(" and ")}`),
    ),
  );
}
