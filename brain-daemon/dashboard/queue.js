// The queue as a board. Waiting tasks can be reordered, by dragging or with buttons.

import { actionButton, attempt, sentences } from "./actions.js";
import { cached, call } from "./api.js";
import { h } from "./dom.js";
import { cost, shortHash } from "./format.js";
import { empty, heading, notice, pill, prose, rowLink } from "./parts.js";
import { href } from "./route.js";

const COLUMNS = { Waiting: ["waiting", "held"], "In progress": ["working", "landing"], "Needs you": ["needs_person", "failed", "cancelled"], Done: [] };
/** @type {string | undefined} */
let dragged;

/** @param {Brain.QueuedTask} task */
const columnOf = ({ state }) => Object.entries(COLUMNS).find(([, states]) => states.some((other) => other === state))?.[0] ?? "Done";

/**
 * @param {string} room
 * @param {string} id
 * @param {string} [before] Without it, the task goes last.
 */
function move(room, id, before) {
  return attempt(`move ${id}`, async () => {
    const waiting = (await call("queue_move", room, { id, before })).tasks.filter((task) => columnOf(task) === "Waiting");
    return `It is now number ${waiting.findIndex((task) => task.id === id) + 1} of ${waiting.length} that wait.`;
  });
}

/**
 * @param {string} room
 * @param {string} id
 */
export function releaseButton(room, id) {
  return actionButton("Release", { key: id, confirm: () => h("p", {}, "It starts without the tasks that hold it up.") }, async () => {
    const released = (await call("queue_release", room, { id })).tasks.find((other) => other.id === id);
    return released?.state === "held" ? { warning: sentences(`it ${released.waits_for}`) } : "Released.";
  });
}

/**
 * @param {string} room
 * @param {Brain.QueuedTask} task
 * @param {Brain.QueuedTask[]} column
 * @param {Brain.QueuedTask[]} tasks
 */
function taskCard(room, task, column, tasks) {
  const { id, state, after, waits_for, commit } = task;
  const [index, waits] = [column.indexOf(task), columnOf(task) === "Waiting"];
  /**
   * @param {string} label
   * @param {string} face
   * @param {boolean} isPossible
   * @param {Brain.QueuedTask} [before]
   */
  const mover = (label, face, isPossible, before) => h("button", { type: "button", "aria-label": label, title: label, "aria-disabled": !isPossible && "true", onclick: () => isPossible && move(room, id, before?.id) }, face);
  const movers = waits && column.length > 1 && [mover("First in the queue", "First", index > 0, column[0]), mover("Move up", "↑", index > 0, column[index - 1]), mover("Move down", "↓", index + 1 < column.length, column[index + 2])];
  const warning = columnOf(task) === "In progress" ? "Its agents are stopped, and their work is kept." : waits ? "It will not start. If it has started meanwhile, it is cancelled." : "It leaves the board. Its run and its work are kept.";
  const confirm = () => {
    const held = columnOf(task) === "Done" ? [] : tasks.filter((other) => other.after.includes(id) && columnOf(other) === "Waiting");
    return [h("p", {}, h("strong", {}, prose(task.task))), h("p", {}, warning), held.length > 0 && h("p.warn", {}, `These come after it, and are held until you release them: ${held.map((other) => other.task).join("; ")}.`)];
  };
  const remove = actionButton("Remove", { key: id, confirm }, async () => {
    await call("queue_remove", room, { id });
    const run = await call("show", room, { run: id });
    return run.landed && columnOf(task) !== "Done" ? { warning: "Already landed. It was only taken off the board." } : `Removed from the queue. Its run is ${run.landed ? "landed" : run.status}.`;
  });
  const dragging = waits && {
    draggable: "true",
    ondragstart: () => void (dragged = id),
    ondragover: (/** @type {DragEvent} */ event) => event.preventDefault(),
    ondrop: (/** @type {DragEvent} */ event) => {
      event.preventDefault();
      const from = column.findIndex((other) => other.id === dragged);
      if (from >= 0 && from !== index) move(room, column[from].id, column[from < index ? index + 1 : index]?.id);
      dragged = undefined;
    },
  };
  const facts = [state === "needs_person" ? pill("needs you") : pill(state), commit && h("code", {}, shortHash(commit)), h("span.faint", {}, cost(task))];
  return h(
    "li.card.item",
    { "data-key": id, ...dragging },
    rowLink({ view: "runs", id }, prose(task.task)),
    h("div.faint.mono", {}, id, after.length > 0 && ` after ${after.join(", ")}`),
    h("div.facts", {}, facts),
    waits_for && h("p.faint", {}, prose(waits_for)),
    h("div.actions", {}, movers, state === "held" && releaseButton(room, id), h("span.end", {}, remove)),
  );
}

/** @param {import("./route.js").Route} route */
export async function queue({ room }) {
  const report = await cached("queue_list", room);
  const { tasks, paused, stopped_by } = report;
  /** @param {"queue_pause" | "queue_resume"} operation */
  const change = (operation) => async () => {
    const after = await call(operation, room);
    if (after.paused) return "Paused. Tasks in progress go on, and no more start.";
    return after.stopped_by ? { warning: `Resumed, but no task starts: ${after.stopped_by}.` } : "Resumed.";
  };
  const buttons = [
    !paused && actionButton("Pause the queue", { key: room }, change("queue_pause")),
    (paused || stopped_by) && actionButton("Resume the queue", { key: room, primary: true }, change("queue_resume")),
    h("a.button", { href: href({ view: "start" }) }, "Add a task"),
  ];
  const groups = Map.groupBy(tasks, columnOf);
  const columns = Object.keys(COLUMNS).map((title) => {
    const column = groups.get(title) ?? [];
    return h("section", { "data-key": title, "aria-label": title }, h("h2", {}, title, h("span.faint", {}, ` ${column.length}`)), h("ol", {}, column.map((task) => taskCard(room, task, column, tasks))));
  });
  return [
    heading("Queue", { facts: [paused && pill("paused"), h("span.faint", {}, cost(report))], actions: buttons }),
    stopped_by && notice("paused", sentences(stopped_by)),
    tasks.length > 0 ? h("div.board", {}, columns) : empty("The queue is empty", "Queued tasks start as places become free, and land one after another.", 'brainctl queue add "Add rate limiting to the API"'),
  ];
}
