// An agent's log as a conversation, with its tool calls folded.

import { attempt } from "./actions.js";
import { call } from "./api.js";
import { h, lazy } from "./dom.js";
import { terminalText } from "./format.js";
import { empty, pill, prose } from "./parts.js";

/** @typedef {Brain.LogEntry & {key: string, result?: Brain.LogEntry}} Entry */
/** @typedef {{request: object, entries: Entry[], start: number, end?: number, unfinished: string, removed: boolean, isComplete: boolean}} Stream */

const STREAMS = ["prompt", "records", "stdout", "stderr"];

/** @type {{key: string, streams: Map<string, Stream>}} */
let read = { key: "", streams: new Map() };

/**
 * Puts each result into its call, and joins neighbouring output.
 * @param {Entry[]} entries
 * @param {Entry[]} more
 */
function append(entries, more) {
  for (const entry of more) {
    const last = entries.at(-1);
    const tool = entry.kind === "result" && entries.findLast(({ kind, id }) => kind === "tool" && id === entry.id);
    if (tool) tool.result = entry;
    else if (entry.kind === "output" && last?.kind === "output") last.text += entry.text;
    else entries.push(entry);
  }
  return entries;
}

/** @param {Brain.Replies["conversation"]} page */
const keyed = ({ entries, start }) => entries.map((entry, index) => ({ ...entry, key: `${start} ${index}` }));

/**
 * Fetches only what has been added since the last call.
 * @param {Brain.Run} run
 * @param {Brain.Agent} agent
 * @param {number} index
 * @param {string} name
 */
async function follow(run, agent, index, name) {
  const request = { run: run.id, agent: agent.address ?? agent.name, attempt: index + 1, stream: name };
  const stream = read.streams.get(`${index} ${name}`) ?? { request, entries: [], start: 0, unfinished: "", removed: false, isComplete: false };
  read.streams.set(`${index} ${name}`, stream);
  const hasEnded = Boolean(agent.attempts[index].ended_at ?? run.ended_at);
  for (let more = !stream.isComplete; more; ) {
    const page = await call("conversation", run.room, { ...request, from: stream.end });
    if (stream.end === undefined) stream.start = page.start;
    append(stream.entries, keyed(page));
    Object.assign(stream, { end: page.end, unfinished: page.unfinished, removed: page.removed, isComplete: hasEnded && !page.more });
    more = page.more;
  }
  return stream;
}

/** @param {Entry} entry */
function draw({ key, kind, title, text, failed, result }) {
  if (kind === "said") return lazy("div.said", { "data-key": key }, 0, () => [h("span.text", {}, prose(terminalText(text).trim()))]);
  if (kind === "output") return lazy("pre", { "data-key": key }, text.length, () => [terminalText(text)]);
  if (kind === "error" || kind === "note") return h("p.text", { "data-key": key, class: kind === "error" ? "bad" : "faint" }, terminalText(text));
  const [input, outcome] = kind === "tool" ? [text, result] : ["", { text, failed }];
  const name = [h("span.mono", {}, title || "The result of an earlier call"), outcome?.failed && pill("failed")];
  if (!input && !outcome?.text) return h("div.tool", { "data-key": key }, h("div.summary", {}, name));
  const body = () => [h("summary.summary", {}, name), input && h("pre", {}, input), outcome && h("pre.result", {}, terminalText(outcome.text) || "No output.")];
  return lazy("details.tool", { "data-key": key }, Boolean(outcome), body);
}

/**
 * @param {Brain.Run} run
 * @param {Stream} stream
 * @param {string} name
 */
function entriesOf(run, stream, name) {
  const onclick = () =>
    attempt(`earlier ${name}`, async () => {
      const page = await call("conversation", run.room, { ...stream.request, until: stream.start });
      Object.assign(stream, { start: page.start, entries: append([], [...keyed(page), ...stream.entries]) });
    });
  const earlier = stream.start > 0 && h("div.more", {}, `${Math.ceil(stream.start / 1024).toLocaleString("en")} KiB of earlier output`, h("button", { type: "button", onclick }, "Show earlier output"));
  return h("div.entries", { "data-key": name }, earlier, stream.entries.map(draw), stream.unfinished && h("pre", { "data-key": "unfinished" }, terminalText(stream.unfinished)));
}

/**
 * @param {Brain.Run} run
 * @param {Brain.Agent} agent
 */
export async function conversation(run, agent) {
  const key = `${run.id}/${agent.address ?? agent.name}`;
  if (read.key !== key) read = { key, streams: new Map() };
  if (agent.attempts.length === 0) return empty("Not started", "What this agent says and does will appear here.");
  const attempts = agent.attempts.map(async ({ reason }, index) => {
    const [prompt, records, stdout, stderr] = await Promise.all(STREAMS.map((name) => follow(run, agent, index, name)));
    /** @param {Stream} stream */
    const hasText = ({ entries, unfinished, start }) => entries.length > 0 || unfinished !== "" || start > 0;
    const silence = stdout.removed ? "Its log is no longer kept: `brainctl gc` removes the logs of old runs." : "Nothing printed.";
    return h(
      "section",
      { "data-key": index },
      h("h2", {}, `Attempt ${index + 1} · ${reason}`),
      hasText(prompt) && h("details.tool.prompt", {}, h("summary.summary", {}, "Its prompt"), entriesOf(run, prompt, "prompt")),
      entriesOf(run, records, "records"),
      entriesOf(run, stdout, "stdout"),
      hasText(stderr) && [h("h3", {}, "Standard error"), entriesOf(run, stderr, "stderr")],
      ![records, stdout, stderr].some(hasText) && h("p.faint", {}, prose(silence)),
    );
  });
  return h("div.card.log.tail", { "data-key": "log", tabindex: 0, role: "region", "aria-label": `Log of ${agent.name}` }, h("div", {}, await Promise.all(attempts)));
}
