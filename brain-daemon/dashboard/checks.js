// The Checks tab: each check of each round, and the whole log of one, opened at its first error.

import { asFailure, cached, Failure } from "./api.js";
import { h, lazy } from "./dom.js";
import { chunks, count, duration, terminalText } from "./format.js";
import { checkLink, roundTitle } from "./gates.js";
import { card, empty, notice, pill } from "./parts.js";
import { afterDraw, href, redraw, visit } from "./route.js";

/** How many lines are drawn on each side of the one in view. Search covers the others too. */
const REACH = 1500;
const ORIGINAL = "With the original checks";
const STEP = 10_000;
const CHUNK_LINES = 250;

/** @type {{key: string, lines: string[], error: number, from: number, until: number, query: string, matches: number[], current: number}} */
let log = { key: "", lines: [], error: -1, from: 0, until: 0, query: "", matches: [], current: -1 };

/** @param {number} index */
function goTo(index) {
  log.current = index;
  if (index < log.from || index >= log.until) [log.from, log.until] = [Math.max(0, index - REACH), index + REACH];
  afterDraw(() => {
    const [box, line] = [document.querySelector(".output"), document.querySelector(".output .current")];
    if (box && line) box.scrollTop += line.getBoundingClientRect().top - box.getBoundingClientRect().top - box.clientHeight / 3;
  });
}

/** @param {number} step */
function nextMatch(step) {
  const { matches, current } = log;
  const next = step > 0 ? (matches.find((index) => index > current) ?? matches.at(0)) : (matches.findLast((index) => index < current) ?? matches.at(-1));
  if (next !== undefined) goTo(next);
  redraw();
}

/** @param {string} query */
const pattern = (query) => new RegExp(`(${query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");

/** @param {{target: HTMLInputElement}} event */
function find({ target: { value: query } }) {
  const wanted = pattern(query);
  Object.assign(log, { query, current: -1, matches: query ? log.lines.flatMap((line, index) => (wanted.test(line) ? index : [])) : [] });
  nextMatch(1);
}

/**
 * @param {import("./route.js").Route} route
 * @param {Brain.Run} run
 */
export async function checks(route, run) {
  const all = run.gates.flatMap((round, gate) => round.checks.map((report, check) => ({ gate, check, report })));
  if (all.length === 0) return [empty("No check has run", run.ended_at ? "This run had no checks, or ended before them." : "The checks run once the agents have finished.")];
  const latest = all.filter(({ gate }) => gate === all.at(-1)?.gate);
  const { gate, check, report } = all.find((it) => `${it.gate}.${it.check}` === route.check) ?? latest.find((it) => it.report.outcome !== "clean") ?? latest[0];
  const original = route.check === "original" && Boolean(run.changed_checks?.log);
  const rounds = run.gates.map((round, index) => {
    const links = round.checks.map((_, place) => checkLink(run, index, place, !original && index === gate && place === check));
    return links.length > 0 && h("div.summary", { "data-key": index }, h("strong", {}, roundTitle(run, index)), h("span.chips", {}, links));
  });
  const originalLink = run.changed_checks?.log && h("div.summary", {}, h("a.pill.bad", { href: href({ ...route, check: "original" }), "aria-current": original && "true" }, ORIGINAL));
  const reply = await cached("check_log", run.room, { run: run.id, gate, check, original }, original ? run.changed_checks?.log : "once").catch(asFailure);
  const facts = original ? pill("failed") : h("span.facts", {}, pill(report.outcome), h("span.faint", {}, duration(report.seconds)));
  const body = reply instanceof Failure ? notice("paused", reply.message, reply.hint) : output(`${run.id} ${gate} ${check} ${original} ${visit()}`, reply);
  return [h("nav.card.rounds", { "aria-label": "Checks" }, rounds, originalLink), card(original ? ORIGINAL : report.name, facts, body)];
}

/**
 * @param {string} key
 * @param {Brain.Replies["check_log"]} reply
 */
function output(key, { text, first_error }) {
  if (log.key !== key) {
    const lines = terminalText(text).replace(/\n$/, "").split("\n");
    log = { key, lines, error: (first_error ?? 0) - 1, from: 0, until: REACH, query: "", matches: [], current: -1 };
    if (first_error) goTo(log.error);
  }
  const { lines, error, query, matches, current } = log;
  const [from, until] = [log.from - (log.from % CHUNK_LINES), Math.min(lines.length, log.until)];
  /**
   * @param {string} line
   * @param {number} index
   */
  const draw = (line, index) => {
    const marked = query ? line.split(pattern(query)).map((piece, place) => (place % 2 ? h("mark", {}, piece) : piece)) : line;
    return h("div.line", { class: [index === error && "first-error", index === current && "current"].filter(Boolean).join(" ") }, h("span.numbers", {}, h("span", {}, index + 1)), h("span.code", {}, marked));
  };
  const blocks = chunks(lines.slice(from, until), CHUNK_LINES).map(({ first, items }) => {
    const start = from + first;
    const version = [query, items.length, current >= start && current < start + CHUNK_LINES && current];
    return lazy("div", { "data-key": start }, version, () => items.map((line, index) => draw(line, start + index)));
  });
  /**
   * @param {string} label
   * @param {() => void} act
   */
  const button = (label, act) => {
    const onclick = () => {
      act();
      redraw();
    };
    return h("button", { type: "button", onclick }, label);
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => event.key !== "Enter" || nextMatch(event.shiftKey ? -1 : 1);
  const found = matches.length > 0 ? `${matches.includes(current) ? `${matches.indexOf(current) + 1} of ` : ""}${count(matches.length, "matching line")}` : "No match";
  const tools = [
    h("input", { type: "search", placeholder: "Search this log", "aria-label": "Search this log", oninput: find, onkeydown }),
    h("span.faint", { role: "status" }, query ? found : count(lines.length, "line")),
    matches.length > 1 && [button("Previous", () => nextMatch(-1)), button("Next", () => nextMatch(1))],
    error >= 0 && button("First error", () => goTo(error)),
  ];
  return h(
    "div",
    { "data-key": key },
    h("div.toolbar.padded", {}, tools),
    h(
      "div.output",
      { tabindex: 0, role: "region", "aria-label": "The check's log" },
      from > 0 && h("div.more", { "data-key": "earlier" }, count(from, "earlier line"), button("Show earlier lines", () => (log.from = Math.max(0, from - STEP)))),
      blocks,
      until < lines.length && h("div.more", { "data-key": "later" }, count(lines.length - until, "later line"), button("Show later lines", () => (log.until += STEP))),
    ),
  );
}
