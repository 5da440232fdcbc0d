// Browser notifications for what newly waits for the person. They are off until asked for.

import { actionButton } from "./actions.js";
import { headline } from "./format.js";
import { projectName } from "./projects.js";
import { href } from "./route.js";

/** @type {Set<string> | undefined} */
let known;

const isSupported = () => "Notification" in globalThis;
const isOn = () => isSupported() && Notification.permission === "granted" && localStorage.getItem("notify") === "yes";

/** @param {Brain.Todo} item */
const keyOf = ({ room, run, kind, agent, question, since }) => JSON.stringify([room, run, kind, agent, question, since]);

/**
 * What already waited when the page was opened is not news.
 * @param {Brain.Todo[]} todo
 */
export function announce(todo) {
  const news = todo.filter((item) => known && !known.has(keyOf(item)));
  known = new Set(todo.map(keyOf));
  if (!isOn()) return;
  for (const item of news) {
    // The tag keeps several open tabs from each showing it.
    const note = new Notification(`${projectName(item.room)}: ${item.agent ?? "a run"} needs you`, { body: headline(item.text), tag: keyOf(item) });
    note.onclick = () => {
      focus();
      location.hash = href({ view: "needs" });
    };
  }
}

export function notificationSwitch() {
  const wasOn = isOn();
  const button = actionButton(wasOn ? "Turn notifications off" : "Turn notifications on", { key: "notify" }, async () => {
    if (!wasOn && (await Notification.requestPermission()) !== "granted") return { warning: "The browser did not allow notifications for this page." };
    localStorage.setItem("notify", wasOn ? "no" : "yes");
    return wasOn ? "Notifications are off." : "You will be notified while this page is open.";
  });
  return isSupported() && button;
}
