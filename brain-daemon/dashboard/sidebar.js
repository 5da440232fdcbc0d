// The sidebar, and the banner that says when the page is not current.

import { hasToken } from "./api.js";
import { connection } from "./connection.js";
import { h } from "./dom.js";
import { showShortcuts } from "./keys.js";
import { dot, notice } from "./parts.js";
import { projectName, projects } from "./projects.js";
import { href } from "./route.js";
import { switchTheme } from "./theme.js";

const VIEWS = { needs: "Needs you", runs: "Runs", queue: "Queue", tournaments: "Tournaments", agents: "Agents", plans: "Plans", messages: "Messages", contracts: "Contracts", memory: "Memory", spend: "Spend" };
const PROJECTS_SHOWN = 8;
const CONNECTIONS = {
  live: ["Live"],
  frozen: ["Not answering", "The daemon has stopped answering, so this may be out of date.", "`brainctl daemon status` checks it, and `brainctl daemon restart` restarts it."],
  offline: ["Offline", "The daemon cannot be reached, so this may be out of date.", "If it has stopped, `brainctl daemon start` brings this page back. After `brainctl ui --close` you need a new address from `brainctl ui`."],
  revoked: ["Closed", "This page's token is no longer valid, so it will not update again.", "`brainctl ui` prints a new address."],
};

export function banner() {
  const [, text, hint] = CONNECTIONS[connection()];
  return text && hasToken() ? [notice("failed", text, hint)] : [];
}

/**
 * @param {import("./route.js").Route} route
 * @param {number} waiting
 */
export function sidebar(route, waiting) {
  const views = Object.entries(VIEWS).map(([name, label], index) => {
    const mark = name === "needs" && waiting > 0 ? h("span.count", {}, waiting) : h("kbd", { "aria-hidden": "true" }, (index + 1) % 10);
    return h("a", { href: href({ view: name }), "aria-current": name === route.view && "page" }, h("span", {}, label), mark);
  });
  const near = projects().filter(({ room }, index) => index < PROJECTS_SHOWN || room === route.room);
  const view = ["rooms", "needs"].includes(route.view) ? "runs" : route.view;
  const places = near
    .toSorted((a, b) => projectName(a.room).localeCompare(projectName(b.room)))
    .map(({ room, live_runs }) => h("a", { href: href({ room, view }), title: room, "data-key": room, "aria-current": room === route.room && "true" }, h("span", {}, projectName(room)), live_runs > 0 && dot("running")));
  const all = h("a.faint", { href: href({ view: "rooms" }), "aria-current": route.view === "rooms" && "page" }, near.length < projects().length ? `All ${projects().length} projects` : "All projects");
  return [
    h("a.brand", { href: href({ view: "needs" }) }, h("img", { src: "/dashboard/icon.svg", alt: "", width: 26, height: 26 }), "Brain"),
    h("a.button.primary", { id: "start", href: href({ view: "start" }) }, "Start work"),
    h("nav.views", { "aria-label": "Views" }, views),
    h("nav.rooms", { "aria-label": "Projects" }, h("h2", {}, "Projects"), places, all),
    h(
      "footer",
      {},
      h("span.pill", { class: connection() === "live" ? "good" : "bad" }, CONNECTIONS[connection()][0]),
      h("button.end", { type: "button", onclick: switchTheme }, "Theme"),
      h("button", { type: "button", onclick: showShortcuts }, "Keys"),
      h("a.faint", { href: "/dashboard/licences.txt", target: "_blank" }, "Licences"),
    ),
  ];
}
