// One file's diff, unified or side by side. The daemon compares and colours the lines.

import { attempt } from "./actions.js";
import { call } from "./api.js";
import { beginComment, commentBox, isOn } from "./comments.js";
import { h, INVISIBLE, lazy, nameOfInvisible } from "./dom.js";
import { chunks, count, shortHash } from "./format.js";
import { notice } from "./parts.js";
import { redraw } from "./route.js";

/** @import { Failure } from "./api.js" */
/** @import { Review } from "./review.js" */
/** @typedef {{from: number, to: number}} Gap Unchanged lines that are not shown, by their new numbers. */
/** @typedef {Gap | (Brain.DiffLine | undefined)[]} Row One line, or the two sides of one. */
/** @typedef {{diff?: Brain.FileDiff, failure?: Failure, lines: Brain.DiffLine[], fetched: number, rows: Map<boolean, Row[]>}} Loaded */

/** The browser lays out a long file's chunks only when they are near the screen. */
const CHUNK_ROWS = 40;
const ROW_HEIGHT = 20;
const LOADS_AT_ONCE = 3;
const LEAST_GAP_LINES = 2000;
const SUBMODULE = "160000";

/** @type {{run: string, files: Map<string, Loaded>}} */
let loaded = { run: "", files: new Map() };
const lanes = Array.from({ length: LOADS_AT_ONCE }, () => Promise.resolve());

/**
 * @param {Brain.Run} run
 * @param {Brain.ChangedFile} file
 * @param {{offset: number, whole?: boolean, limit?: number}} part
 */
const fetchLines = (run, { path, old, new: next }, part) => call("file_diff", run.room, { run: run.id, path, old, new: next, ...part });

/**
 * @param {Brain.Run} run
 * @param {Brain.ChangedFile} file
 * @param {Loaded} state
 */
async function loadMore(run, file, state) {
  const diff = await fetchLines(run, file, { offset: state.fetched });
  Object.assign(state, { diff, failure: undefined, lines: state.lines.concat(diff.lines), fetched: state.fetched + diff.lines.length, rows: new Map() });
}

/**
 * Begins to load the file if it is new, and redraws once it is there.
 * @param {Brain.Run} run
 * @param {Brain.ChangedFile} file
 */
function stateOf(run, file) {
  if (loaded.run !== run.id) loaded = { run: run.id, files: new Map() };
  const [{ files }, key] = [loaded, `${file.old} ${file.new} ${file.path}`];
  const known = files.get(key);
  if (known) return known;
  /** @type {Loaded} */
  const state = { lines: [], fetched: 0, rows: new Map() };
  files.set(key, state);
  const lane = files.size % LOADS_AT_ONCE;
  lanes[lane] = lanes[lane].then(async () => {
    if (loaded.files !== files) return;
    await loadMore(run, file, state).catch((failure) => (state.failure = failure));
    redraw();
  });
  return state;
}

/**
 * @param {Brain.Run} run
 * @param {Brain.ChangedFile} file
 * @param {Loaded} state
 * @param {Gap} gap
 */
async function fillGap(run, file, state, { from, to }) {
  const found = [];
  // A line's place in the whole diff is never before its number.
  for (let offset = from - 1; found.length <= to - from; ) {
    const { lines } = await fetchLines(run, file, { offset, whole: true, limit: Math.max(to - from + 1, LEAST_GAP_LINES) });
    if (lines.length === 0) break;
    found.push(...lines.filter((line) => line.new && line.new >= from && line.new <= to));
    offset += lines.length;
  }
  const [first] = found;
  const at = state.lines.findIndex((line) => (line.new ?? 0) > from || (line.old ?? 0) > (first.old ?? 0));
  state.lines = at < 0 ? state.lines.concat(found) : state.lines.slice(0, at).concat(found, state.lines.slice(at));
  state.rows.clear();
}

/**
 * @param {Brain.DiffLine[]} lines
 * @param {number} lastLine The number of the new version's last line, if the diff is loaded to its end.
 * @param {boolean} isSplit
 */
function rowsOf(lines, lastLine, isSplit) {
  /** @type {Row[]} */
  const rows = [];
  /** @type {(Brain.DiffLine | undefined)[][]} Removed lines that have no added line beside them yet. */
  let unpaired = [];
  let [nextOld, nextNew, paired] = [1, 1, 0];
  for (const line of lines) {
    const skipped = line.new ? line.new - nextNew : (line.old ?? 0) - nextOld;
    if (skipped > 0) rows.push({ from: nextNew, to: nextNew + skipped - 1 });
    [nextOld, nextNew] = [nextOld + skipped + (line.old ? 1 : 0), nextNew + skipped + (line.new ? 1 : 0)];
    if (line.old && line.new) [unpaired, paired] = [[], 0];
    if (!isSplit) rows.push([line]);
    else if (!line.old && paired < unpaired.length) unpaired[paired++][1] = line;
    else {
      const row = [line.old ? line : undefined, line.new ? line : undefined];
      rows.push(row);
      if (!line.new) unpaired.push(row);
    }
  }
  if (lines.length > 0 && nextNew <= lastLine) rows.push({ from: nextNew, to: lastLine });
  return rows;
}

/** @param {Brain.DiffLine} line */
function code({ parts, no_newline }) {
  const spans = parts.flatMap(({ text, syntax, changed }) => {
    const pieces = text.split(INVISIBLE).map((piece, index) => (index % 2 ? h("span.invisible", {}, nameOfInvisible(piece)) : piece));
    return syntax || changed ? h(changed ? "mark" : "span", { class: syntax }, pieces) : pieces;
  });
  return h("span.code", {}, spans, no_newline && h("span.invisible", {}, "no line break at the end"));
}

/**
 * @param {Review} view
 * @param {Brain.DiffLine | undefined} line
 * @param {("old" | "new")[]} sides The numbers to show.
 * @param {boolean} isFirst Only a file's first line is a tab stop. The arrow keys reach the others.
 */
function half({ mayComment }, line, sides, isFirst) {
  if (!line) return h("div.line.blank");
  // A button's text must be in its label, so an unchanged line's old number is drawn by the style sheet.
  const numbers = sides.map((side) => (side === "old" && line.new ? h("span", { "data-number": line.old }) : h("span", {}, line[side])));
  const [place, label] = line.new ? [`new ${line.new}`, `Comment on line ${line.new}`] : [`old ${line.old}`, `Comment on removed line ${line.old}`];
  const gutter = mayComment ? h("button.numbers", { type: "button", tabindex: isFirst ? 0 : -1, "data-line": place, "aria-label": label }, numbers) : h("span.numbers", {}, numbers);
  return h("div.line", { class: !line.old ? "added" : !line.new && "removed" }, gutter, code(line));
}

/** @param {KeyboardEvent & {target: HTMLElement, currentTarget: HTMLElement}} event */
function moveAmongLines(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || !event.target.dataset.line) return;
  event.preventDefault();
  const all = /** @type {HTMLElement[]} */ ([...event.currentTarget.querySelectorAll("[data-line]")]);
  all[all.indexOf(event.target) + step]?.focus();
}

/**
 * @param {Review} view
 * @param {Brain.ChangedFile} file
 */
export function fileDiff(view, file) {
  const { run, isSplit } = view;
  if ([file.old_mode, file.new_mode].includes(SUBMODULE)) return h("p.more", {}, `From ${shortHash(file.old)} to ${shortHash(file.new)}.`);
  if (file.old === file.new) return h("p.more", {}, "Its content is unchanged.");
  const state = stateOf(run, file);
  /**
   * @param {string} label
   * @param {() => Promise<void>} load
   */
  const loadButton = (label, load) => h("button", { type: "button", onclick: () => attempt(`lines ${file.path}`, load) }, label);
  if (state.failure) return notice("failed", state.failure.message, state.failure.hint, loadButton("Try again", () => loadMore(run, file, state)));
  if (!state.diff) return h("p.more", { "aria-busy": "true" }, "Loading…");
  const { total, new_lines, notes } = state.diff;
  const rows = state.rows.get(isSplit) ?? rowsOf(state.lines, state.fetched < total ? 0 : new_lines, isSplit);
  state.rows.set(isSplit, rows);
  const comments = view.comments.filter((comment) => isOn(comment, file));
  const firstRow = rows.find((row) => Array.isArray(row));
  /** @param {Row} row */
  const commentsIn = (row) => (Array.isArray(row) ? comments.filter(({ side, number }) => row.some((line) => line?.[side] === number)) : []);
  /** @param {Row} row */
  const draw = (row) => {
    if (!Array.isArray(row)) return [h("div.gap", { "data-key": `gap ${row.from}` }, loadButton(`Show ${count(row.to - row.from + 1, "unchanged line")}`, () => fillGap(run, file, state, row)))];
    const line = isSplit ? h("div.pair", {}, half(view, row[0], ["old"], row === firstRow), half(view, row[1], ["new"], row === firstRow)) : half(view, row[0], ["old", "new"], row === firstRow);
    line.setAttribute("data-key", `${row[0]?.old} ${row.at(-1)?.new}`);
    return [line, ...commentsIn(row).map((comment) => commentBox(run, comment))];
  };
  const blocks = chunks(rows, CHUNK_ROWS).map(({ first, items }) => {
    const version = [file.old, file.new, isSplit, view.mayComment, state.lines.length, comments.length > 0 && items.flatMap(commentsIn)];
    return lazy("div.chunk", { "data-key": `${isSplit} ${first}`, style: `contain-intrinsic-height:auto ${items.length * ROW_HEIGHT}px` }, version, () => items.flatMap(draw));
  });
  /** @param {{target: HTMLElement}} event */
  const onclick = ({ target }) => {
    const [side, number] = target.closest("[data-line]")?.getAttribute("data-line")?.split(" ") ?? [];
    const line = (side === "old" || side === "new") && state.lines.find((other) => other[side] === Number(number));
    if (line) beginComment(run, file, line);
  };
  return h(
    "div.patch",
    { onclick, onkeydown: moveAmongLines },
    notes.map((note) => h("p.more", {}, note)),
    total === 0 && notes.length === 0 && h("p.more", {}, "The file is empty."),
    blocks,
    state.fetched < total && h("div.more", {}, `${state.fetched.toLocaleString("en")} of ${count(total, "line")}`, loadButton("Show more", () => loadMore(run, file, state))),
  );
}
