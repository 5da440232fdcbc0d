// The main loop: on any event, refetch the current view's data and patch the page.

import { asFailure, cached, Failure, invalidate } from "./api.js";
import { connection, follow } from "./connection.js";
import { contracts } from "./contracts.js";
import { h, patch } from "./dom.js";
import { onKey } from "./keys.js";
import { memory } from "./memory.js";
import { messages } from "./messages.js";
import { needs } from "./needs.js";
import { announce } from "./notifications.js";
import { empty, heading, notice } from "./parts.js";
import { plans } from "./plans.js";
import { loadProjects, projects } from "./projects.js";
import { queue } from "./queue.js";
import { agents, rooms } from "./room.js";
import { finishDraw, here, replaceRoute, visit } from "./route.js";
import { runs } from "./runs.js";
import { banner, sidebar } from "./sidebar.js";
import { spend } from "./spend.js";
import { start } from "./start.js";
import { tournaments } from "./tournaments.js";

/** @import { Leaf } from "./dom.js" */
/** @import { Route } from "./route.js" */

/** @type {Map<string, (route: Route) => Promise<Leaf[]>>} */
const VIEWS = new Map(Object.entries({ needs, start, runs, queue, tournaments, agents, plans, messages, contracts, memory, spend, rooms }));
/** Debounce, so that a burst of events causes one redraw. */
const DEBOUNCE_MS = 250;
/** Logs, durations and progress notes change without events, so a room where anyone works is redrawn this often. */
const TICK_MS = 1000;
/** Branches move without events too, and a hidden tab gets none. */
const IDLE_TICK_MS = 10_000;

const [side, warning, view] = ["side", "connection", "view"].map((id) => /** @type {HTMLElement} */ (document.getElementById(id)));
/** @type {Map<number, number>} How far each entry of the history was scrolled. */
const scrolled = new Map();
let waiting = 0;
let drawing = false;
let outdated = false;
let shown = { page: "", visit: -1 };
let due = { at: Infinity, timer: setTimeout(() => undefined) };

/** @param {number} delay */
function schedule(delay) {
  if (Date.now() + delay >= due.at) return;
  clearTimeout(due.timer);
  due = { at: Date.now() + delay, timer: setTimeout(redraw, delay) };
}

async function redraw() {
  due.at = Infinity;
  outdated = true;
  if (drawing) return;
  drawing = true;
  try {
    while (outdated) {
      outdated = false;
      await draw();
    }
  } finally {
    drawing = false;
    const { room, view: name } = here();
    const isLive = projects().some((project) => project.room === room && (project.live_runs > 0 || (name === "agents" && project.agents > 0)));
    if (isLive && !document.hidden) schedule(TICK_MS);
  }
}

function drawFrame() {
  patch(side, sidebar(here(), waiting));
  patch(warning, banner());
  const title = [view.querySelector("h1")?.textContent, "Brain"].filter(Boolean).join(" · ");
  document.title = waiting > 0 ? `(${waiting}) ${title}` : title;
}

/** @param {Route} route */
async function load(route) {
  if (connection() === "revoked") throw new Failure({ code: "unauthorized", message: "" });
  const [todo, first] = await Promise.all([cached("todo", ""), loadProjects()]);
  waiting = todo.length;
  announce(todo);
  if (!route.room && first) return replaceRoute({ room: first });
  const content = await (VIEWS.get(route.view) ?? needs)(route).catch(asFailure);
  return content instanceof Failure ? [heading("This cannot be shown"), notice("failed", content.message, content.hint)] : content;
}

async function draw() {
  const [address, route] = [location.hash, here()];
  const page = JSON.stringify([route.room, route.view, route.id, route.agent]);
  let content;
  try {
    content = await load(route);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    // Keep showing the last data. The banner says that it may be out of date.
    if (page === shown.page) return drawFrame();
    const noToken = [heading("This page needs its token"), empty("The address has no valid token", "Open the one that this command prints.", "brainctl ui")];
    content = error.code === "unauthorized" ? noToken : [heading("This cannot be shown"), notice("failed", error.message, error.hint)];
  }
  if (!content || address !== location.hash) return;
  const focused = document.activeElement;
  patch(view, [h("div.stack", { "data-key": page }, content)]);
  drawFrame();
  // An element loses the focus when it is moved.
  if (focused instanceof HTMLElement && document.activeElement !== focused) (focused.isConnected ? focused : view).focus({ preventScroll: true });
  if (shown.visit !== visit()) arrive(page !== shown.page);
  shown = { page, visit: visit() };
  finishDraw();
}

/**
 * Back and Forward return to where the page was scrolled. A link to another page starts at its top.
 * @param {boolean} isOtherPage
 */
function arrive(isOtherPage) {
  if (typeof history.state !== "number") history.replaceState(Math.random(), "");
  const top = scrolled.get(history.state) ?? (isOtherPage ? 0 : scrollY);
  scrolled.set(history.state, top);
  scrollTo(0, top);
  if (document.activeElement === document.body) view.focus({ preventScroll: true });
}

function refresh() {
  invalidate();
  schedule(DEBOUNCE_MS);
}

history.scrollRestoration = "manual";
addEventListener("scroll", () => shown.visit === visit() && scrolled.set(history.state, scrollY));
addEventListener("hashchange", () => {
  invalidate();
  redraw();
});
addEventListener("redraw", redraw);
addEventListener("focus", refresh);
addEventListener("connection", () => {
  drawFrame();
  refresh();
});
addEventListener("keydown", onKey);
document.getElementById("skip")?.addEventListener("click", () => view.focus());
setInterval(refresh, IDLE_TICK_MS);

redraw();
follow(refresh);
