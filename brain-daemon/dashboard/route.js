// The current route. It is stored in the URL fragment, so that links and the Back button work.

/**
 * @typedef {object} Route
 * @property {string} room
 * @property {string} view
 * @property {string} [id] A run, tournament or plan.
 * @property {string} [agent]
 * @property {string} [tab]
 * @property {string} [check] A gate's index and its check's, as `0.1`.
 * @property {string} [query]
 * @property {string} [filter]
 * @property {string} [scope] `all` for every project.
 * @property {string} [shown] How many items of a long list are shown.
 */

/** @returns {Route} */
export function here() {
  return { room: "", view: "needs", ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
}

/** @param {Partial<Route>} route Its room defaults to the current one. */
export function href(route) {
  const fields = Object.entries({ room: here().room, ...route }).filter(([, value]) => value);
  return `#${new URLSearchParams(fields)}`;
}

/** Asks for the page to be drawn again. */
export function redraw() {
  dispatchEvent(new Event("redraw"));
}

/** @type {(() => void)[]} */
const afterwards = [];

/**
 * For what needs the new elements, such as scrolling to one.
 * @param {() => void} act
 */
export function afterDraw(act) {
  afterwards.push(act);
}

export function finishDraw() {
  for (const act of afterwards.splice(0)) act();
}

/**
 * Changes the route without adding to the history.
 * @param {Partial<Route>} change
 */
export function replaceRoute(change) {
  history.replaceState(history.state, "", href({ ...here(), ...change }));
  redraw();
}

let visits = 0;
/** Rises whenever a link, Back or Forward changes the route. */
export const visit = () => visits;
addEventListener("hashchange", () => (visits += 1));

/**
 * The breadcrumbs for a run's page.
 * @param {Brain.Details} details
 * @returns {[string, Partial<Route>][]}
 */
export function breadcrumbs({ tournament: id }) {
  return id ? [["Tournaments", { view: "tournaments" }], [id, { view: "tournaments", id }]] : [["Runs", { view: "runs" }]];
}
