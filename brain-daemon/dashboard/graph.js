// Draws tasks and their dependencies as a left-to-right graph.

import { h, svg } from "./dom.js";
import { headline } from "./format.js";
import { tone } from "./parts.js";

/**
 * @typedef {object} Task
 * @property {string} id
 * @property {string} label
 * @property {string} [name] The label before it was shortened.
 * @property {string} detail
 * @property {string} status
 * @property {string[]} after The ids that it waits for.
 * @property {string} [href]
 * @property {boolean} [isLane] A placeholder that reserves space for an arrow crossing a column.
 */

/** @typedef {{tasks: Task[], x: number, y: number, width: number, height: number, rows: number}} Block */

const MIN_WIDTH = 140;
const MAX_LABEL = 40;
const LETTER_WIDTH = 8;
const HEIGHT = 44;
const GAP = 10;
const COLUMN_GAP = 44;
const MARGIN = 4;
/** More tasks than this with the same neighbours are packed into a grid that shares their arrows. */
const MAX_STACK = 6;

/**
 * Groups tasks into columns by dependency depth. Plans have no cycles.
 * @param {Task[]} tasks
 */
function columns(tasks) {
  const placed = new Set();
  const known = new Set(tasks.map((task) => task.id));
  const result = [];
  for (;;) {
    const ready = tasks.filter((task) => !placed.has(task.id) && task.after.every((id) => placed.has(id) || !known.has(id)));
    if (ready.length === 0) return result;
    for (const task of ready) placed.add(task.id);
    result.push(ready);
  }
}

/**
 * Adds a placeholder wherever an arrow skips a column, so that no arrow passes behind a task.
 * @param {Task[]} tasks
 */
function withLanes(tasks) {
  const depths = new Map(columns(tasks).flatMap((column, depth) => column.map(({ id }) => [id, depth])));
  /** @type {Map<string, Task>} */
  const lanes = new Map();
  /**
   * @param {string} source
   * @param {number} depth
   */
  const lead = (source, depth) => {
    let last = source;
    for (let at = (depths.get(source) ?? depth) + 1; at < depth; at += 1) {
      const id = `lane ${at} ${source}`;
      lanes.set(id, { id, label: "", detail: "", status: "", after: [last], isLane: true });
      last = id;
    }
    return last;
  };
  const led = tasks.map((task) => ({ ...task, after: task.after.map((id) => lead(id, depths.get(task.id) ?? 0)) }));
  return [...led, ...lanes.values()];
}

/** @param {Task[]} tasks */
function widthOf(tasks) {
  return Math.max(MIN_WIDTH, ...tasks.map(({ label, detail }) => 38 + LETTER_WIDTH * Math.max(label.length, 0.8 * Math.min(detail.length, MAX_LABEL))));
}

/**
 * A long name keeps its end, and a number if that still does not tell it from another.
 * @param {Task[]} tasks
 */
function withShortLabels(tasks) {
  /** @param {string} name */
  const short = (name) => {
    const letters = [...name];
    return letters.length > MAX_LABEL ? `${letters.slice(0, MAX_LABEL / 2).join("")}…${letters.slice(1 - MAX_LABEL / 2).join("")}` : name;
  };
  const alike = Map.groupBy(new Set(tasks.map(({ label }) => label)), short);
  return tasks.map((task, index) => {
    const label = short(task.label);
    return { ...task, name: task.label, label: (alike.get(label) ?? []).length > 1 ? `${index + 1}. ${label}` : label };
  });
}

/**
 * @param {Task[]} tasks
 * @returns {Block}
 */
function block(tasks) {
  const each = widthOf(tasks);
  if (tasks[0].isLane) return { tasks, rows: 1, x: 0, y: 0, width: 0, height: GAP };
  const across = Math.min(3, Math.ceil(tasks.length / MAX_STACK));
  const rows = Math.ceil(tasks.length / across);
  const rim = tasks.length > 1 ? GAP : -GAP;
  return { tasks, rows, x: 0, y: 0, width: across * (each + GAP) + rim, height: rows * (HEIGHT + GAP) + rim };
}

/** @param {Task[]} tasks */
function layOut(tasks) {
  const followers = Map.groupBy(tasks.flatMap((task) => task.after.map((id) => [id, task.id])), ([id]) => id);
  /** @param {Task} task */
  const neighbours = (task) => JSON.stringify([task.isLane, task.after, followers.get(task.id)?.map(([, id]) => id)]);
  const stacks = columns(tasks).map((column) =>
    [...Map.groupBy(column, neighbours).values()].flatMap((alike) => (alike.length > MAX_STACK ? [block(alike)] : alike.map((task) => block([task])))),
  );
  const heights = stacks.map((stack) => stack.reduce((sum, { height }) => sum + height + GAP, -GAP));
  const height = Math.max(0, ...heights) + 2 * MARGIN;
  /** @type {Map<string, Block>} */
  const blockOf = new Map();
  /** @param {Block} item Sorting by this keeps arrows from crossing. */
  const pull = ({ tasks: [task] }) => task.after.reduce((sum, id) => sum + (blockOf.get(id)?.y ?? 0), 0) / (task.after.length || 1);
  let x = MARGIN;
  stacks.forEach((stack, index) => {
    let y = (height - heights[index]) / 2;
    for (const item of stack.sort((a, b) => pull(a) - pull(b))) {
      Object.assign(item, { x, y });
      for (const task of item.tasks) blockOf.set(task.id, item);
      y += item.height + GAP;
    }
    x += Math.max(...stack.map(({ width }) => width)) + COLUMN_GAP;
  });
  return { blocks: stacks.flat(), blockOf, width: x - COLUMN_GAP + MARGIN, height };
}

/**
 * @param {Block} from
 * @param {Block} to
 */
function arrow(from, to) {
  const [x1, y1, x2, y2] = [from.x + from.width, from.y + from.height / 2, to.x - 2, to.y + to.height / 2];
  const start = x2 - COLUMN_GAP + 2;
  const middle = x2 - COLUMN_GAP / 2;
  const end = to.tasks[0].isLane ? "h2" : "m-5 -4l5 4l-5 4";
  return svg("path.edge", { d: `M${x1} ${y1}H${start}C${middle} ${y1} ${middle} ${y2} ${x2 - 6} ${y2}H${x2}${end}` });
}

/** @param {Block} item */
function draw({ tasks, rows, x, y, width, height }) {
  const [rim, each] = [tasks.length > 1 ? GAP : 0, widthOf(tasks)];
  const nodes = tasks.filter(({ isLane }) => !isLane).map((task, index) => {
    const at = [x + rim + Math.floor(index / rows) * (each + GAP), y + rim + (index % rows) * (HEIGHT + GAP)];
    const node = svg(
      "g.node",
      { class: tone(task.status), transform: `translate(${at.join(" ")})` },
      svg("title", {}, `${task.name}: ${task.detail}`),
      svg("rect", { width: each, height: HEIGHT, rx: 8 }),
      svg("circle", { cx: 15, cy: HEIGHT / 2, r: 4 }),
      svg("svg", { x: 27, width: each - 33, height: HEIGHT }, svg("text.name", { y: 19 }, task.label), svg("text.detail", { y: 34 }, headline(task.detail, MAX_LABEL))),
    );
    return task.href ? svg("a", { href: task.href }, node) : node;
  });
  return nodes.length > 1 ? [svg("rect.pack", { x, y, width, height, rx: 12 }), ...nodes] : nodes;
}

/** @param {Task[]} tasks */
export function graph(tasks) {
  const { blocks, blockOf, width, height } = layOut(withLanes(withShortLabels(tasks)));
  const arrows = blocks.flatMap((to) =>
    [...new Set(to.tasks[0].after.map((id) => blockOf.get(id)))].map((from) => from && arrow(from, to)),
  );
  const picture = svg("svg.graph", { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Task graph" }, arrows, blocks.map(draw));
  // The graph shrinks to 75% to fit, and scrolls beyond that.
  return h("div.scroll.padded", { tabindex: 0 }, h("div.picture", { style: `max-width:${width}px;min-width:${width * 0.75}px` }, picture));
}
