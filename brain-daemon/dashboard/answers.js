// What a run has to say to the person: what waits, questions, messages, agents' answers and reviews.

import { actionButton, composer } from "./actions.js";
import { call } from "./api.js";
import { h } from "./dom.js";
import { count, terminalText } from "./format.js";
import { card, chips, item, pill, when, words } from "./parts.js";
import { href } from "./route.js";

/**
 * @param {Brain.Run} run
 * @param {Brain.Pipeline} plan
 */
export function planList(run, plan) {
  const planned = [...(plan.agents ?? []), ...(plan.phases ?? []).flatMap(({ agents }) => agents)];
  const rows = planned.map(({ name, task, files, depends_on }) =>
    h("li", {}, h("strong", {}, name), Boolean(depends_on?.length) && h("span.faint", {}, ` after ${depends_on?.join(", ")}`), words(task ?? plan.task ?? run.task, { lines: 4 }), files && chips(files)),
  );
  return h("ul.notes", {}, rows);
}

/**
 * Brain keeps only the start and the end of a long answer.
 * @param {Brain.Run} run
 * @param {string} agent
 */
const logLink = ({ id, room }, agent) => h("a.link", { href: href({ room, view: "runs", id, agent }) }, "Its whole log");

/**
 * The plan's file may have been edited since the page was drawn, so the dialog asks for it afresh.
 * @param {Brain.Run} run
 * @param {string} key
 * @param {(edited: Brain.Pipeline | null) => Promise<string>} approve
 */
function approveButton(run, key, approve) {
  /** @type {Brain.Pipeline | null} */
  let edited = null;
  const confirm = async () => {
    edited = (await call("run_details", run.room, { run: run.id })).edited_plan;
    return [edited && h("p.warn", {}, "This is the plan as you edited it in its file."), edited?.task && words(edited.task, { lines: 4 }), planList(run, edited ?? run.proposed_plan ?? {})];
  };
  return actionButton("Approve and start", { key, primary: true, confirm }, () => approve(edited));
}

/**
 * Each thing that an answer settles, with a box for it.
 * @param {Brain.Run} run
 */
export function waitingItems(run) {
  const answerable = run.waiting_for.filter(({ takes_answer }) => takes_answer);
  const items = answerable.map(({ kind, agent, question, text }) => {
    const key = `answer ${run.id} ${kind} ${agent} ${question}`;
    const title = { question: `${agent} asks`, plan: "A plan to approve", review: "Open review findings" }[kind] ?? `${agent} has not finished`;
    /**
     * @param {string} reply
     * @param {Brain.Pipeline | null} [plan]
     */
    const answer = async (reply, plan) => (await call("answer", run.room, { run: run.id, text: reply, plan, ...(question === null ? { agent } : { question }) })).message;
    const placeholder = { plan: "What to change", review: "What the authors should do about them" }[kind] ?? "Your answer";
    const plan = kind === "plan" && [run.proposed_plan && planList(run, run.proposed_plan), h("div.actions", {}, approveButton(run, key, (edited) => answer("yes", edited)))];
    return item(key, h("strong", {}, title), words(text), kind === "unfinished" && logLink(run, agent ?? ""), plan, composer(key, { label: "Answer", placeholder, verb: "Answer" }, answer));
  });
  const changed = !run.landed && run.ended_at && run.changed_checks;
  if (!changed) return items;
  const failure = [h("p.faint", {}, "With the original checks:"), h("div.bad", {}, words(terminalText(changed.failure), { plain: true })), changed.log && h("a.link", { href: href({ room: run.room, view: "runs", id: run.id, tab: "checks", check: "original" }) }, "The whole log")];
  return [...items, item("checks", [h("strong", {}, "Changed checks to accept"), chips(changed.files)], failure, h("p.faint", {}, "Their change, which Changes shows whole:"), words(changed.diff, { lines: 14, plain: true }))];
}

/** @param {Brain.Run} run */
export function answers(run) {
  const said = run.agents.filter(({ answer }) => answer).map(({ name, address, phase, outcome, answer }) => item(`${phase} ${name}`, [h("strong", {}, name), outcome && outcome !== "done" && pill(outcome), h("span.end", {}, logLink(run, address ?? name))], words(terminalText(answer))));
  const messages = run.messages.map(({ id, agent, text, sent_at }) => item(`message ${id}`, [h("strong", {}, agent), h("span.faint", {}, "to you"), h("span.end", {}, when(sent_at))], words(text)));
  const answered = run.questions.filter(({ answer }) => answer !== null).map(({ id, agent, text, answer }) => item(`question ${id}`, [h("strong", {}, agent), h("span.faint", {}, "asked")], words(text), h("p.faint", {}, "You answered"), words(answer ?? "")));
  const items = [...said, ...messages, ...answered];
  return items.length > 0 && card("What the agents said", null, items);
}

/** @param {Brain.Run} run */
export function reviews(run) {
  const items = run.reviews.map(({ approved, findings, failure, summary }, index) => {
    const verdict = failure ? pill("failed", "no verdict") : approved ? pill("passed", "approved") : pill("failed", count(findings.length, "finding"));
    const listed = findings.map(({ file, line, message, agent }) =>
      h(
        "div.error",
        {},
        h("div", {}, file && h("code.place", {}, line ? `${file}:${line}` : file), words(message)),
        h("div.blame", {}, h("div.chips", {}, "Written by", h("a", { href: href({ view: "runs", id: run.id, agent }) }, agent))),
      ),
    );
    return item(index, [h("strong", {}, `Review ${index + 1}`), verdict], failure && words(`The reviewer ${failure}`), summary && words(summary), listed);
  });
  return items.length > 0 && card("Review", null, items);
}
