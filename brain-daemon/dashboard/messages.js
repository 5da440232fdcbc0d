// A room's channels and direct messages.

import { composer, sendDirect } from "./actions.js";
import { cached, call } from "./api.js";
import { h } from "./dom.js";
import { rest, search } from "./paging.js";
import { empty, heading, messageList, tabs } from "./parts.js";
import { redraw } from "./route.js";

/** @typedef {{label: string, channel?: string, agent?: string}} Recipient */

/** As many as the daemon lists. */
const MAX_CHANNELS = 1000;

/** @type {Map<string, Recipient>} Whom the person chose on each tab. Only they change it, even if that agent leaves. */
const chosen = new Map();

/** @param {Recipient} recipient */
const keyOf = ({ channel, agent }) => (agent ? `agent ${agent}` : `channel ${channel}`);
/**
 * @param {string} channel
 * @returns {Recipient}
 */
const ofChannel = (channel) => ({ label: `#${channel}`, channel });

/**
 * @param {string} room
 * @param {string} tab
 * @param {Recipient[]} offered The first is the default.
 */
function form(room, tab, offered) {
  const key = `message ${room} ${tab}`;
  if (!chosen.has(key) && offered.length > 0) chosen.set(key, offered[0]);
  const to = chosen.get(key);
  if (!to) return h("p.faint", {}, "No agent is here to write to.");
  const all = offered.some((other) => keyOf(other) === keyOf(to)) ? offered : [{ ...to, label: `${to.label} (has left)` }, ...offered];
  /** @param {{target: HTMLSelectElement}} event */
  const onchange = ({ target }) => {
    chosen.set(key, offered.find((other) => keyOf(other) === target.value) ?? to);
    redraw();
  };
  const options = all.map((other) => h("option", { value: keyOf(other), selected: keyOf(other) === keyOf(to) }, other.label));
  // A menu whose options change is replaced, since a browser would move the selection by itself.
  const menu = all.length > 1 && h("select", { "aria-label": "Recipient", "data-key": all.map(keyOf).join(), onchange }, options);
  return composer(key, { label: "Message", placeholder: `Write to ${all.find((other) => keyOf(other) === keyOf(to))?.label}`, verb: "Send", before: menu }, async (content) => {
    const { channel, agent } = chosen.get(key) ?? to;
    if (agent) return sendDirect(room, agent, content);
    await call("post", room, { channel, content });
    return `Posted to #${channel}.`;
  });
}

/** @param {import("./route.js").Route} route */
export async function messages(route) {
  const { room, tab = "all" } = route;
  const channel = tab.startsWith("#") ? tab.slice(1) : undefined;
  const [channels, present, { items, total }] = await Promise.all([cached("channels", room), cached("agents", room), search("search_messages", route, { channel, direct: tab === "direct" })]);
  const sorted = channels.toSorted((a, b) => a.channel.localeCompare(b.channel, "en", { numeric: true }));
  const agents = present.agents.map(({ id, run, name, gone }) => ({ label: `${run ? `${run}/` : ""}${name}${gone && !run ? " (has left)" : ""}`, agent: id }));
  const everywhere = [...new Set(["general", ...sorted.map((it) => it.channel)])].map(ofChannel);
  const listed = items.toReversed().map((message) => ({ ...message, key: `${message.channel} ${message.id}`, to: message.to ?? `#${message.channel}` }));
  return [
    heading("Messages"),
    tabs(route, [["all", "All"], ["direct", "Direct"], ...sorted.map((it) => /** @type {[string, string]} */ ([`#${it.channel}`, `#${it.channel} · ${it.messages}`]))]),
    channels.length >= MAX_CHANNELS && h("p.faint", {}, `Only the ${MAX_CHANNELS.toLocaleString("en")} most recently used channels have tabs. All has every message.`),
    total > 0 ? messageList(listed, rest(items.length, total, "message")) : empty("No messages yet", "What agents post and send each other appears here."),
    form(room, tab, channel ? [ofChannel(channel)] : tab === "direct" ? agents : [...everywhere, ...agents]),
  ];
}
