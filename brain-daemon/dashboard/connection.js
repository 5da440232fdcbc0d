// Follows the daemon's events, and knows whether what the page shows is current.

import { hasToken, headers } from "./api.js";

/** @typedef {"live" | "frozen" | "offline" | "revoked"} Connection */

const RETRY_MS = 1000;
const PROBE_MS = 2000;
const SILENCE_MS = 4000;

/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @type {Connection} */
let state = hasToken() ? "live" : "revoked";
export const connection = () => state;

/** @param {Connection} next */
function enter(next) {
  if (state === next || state === "revoked") return;
  state = next;
  dispatchEvent(new Event("connection"));
}

/**
 * Calls `onChange` whenever anything may have changed: at an event, and at each new connection, since
 * missed events are not replayed. A hidden tab closes its stream, because a browser allows only six
 * connections to a host across all tabs.
 * @param {() => void} onChange
 */
export async function follow(onChange) {
  probe();
  while (connection() !== "revoked") {
    while (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    const stream = new AbortController();
    const { signal } = stream;
    document.addEventListener("visibilitychange", () => stream.abort(), { signal });
    const response = await fetch("/v1/events", { headers: headers(), signal }).catch(() => undefined);
    if (response?.ok && response.body) {
      enter("live");
      onChange();
      await readEvents(response.body, ({ kind }) => (kind === "listener.closed" ? enter("revoked") : onChange())).catch(() => undefined);
    }
    if (signal.aborted) continue;
    stream.abort();
    enter(response?.status === 401 ? "revoked" : "offline");
    await sleep(RETRY_MS);
  }
}

/** A frozen daemon keeps its streams open, so only a request that goes unanswered shows it. */
async function probe() {
  for (await sleep(PROBE_MS); connection() !== "revoked"; await sleep(PROBE_MS)) {
    if (document.hidden || state === "offline") continue;
    const timer = setTimeout(() => state === "live" && enter("frozen"), SILENCE_MS);
    const answered = await fetch("/v1/health", { headers: headers() }).then((response) => response.text(), () => undefined);
    clearTimeout(timer);
    if (answered && state === "frozen") enter("live");
  }
}

/**
 * @param {ReadableStream<BufferSource>} body
 * @param {(event: Brain.Event) => void} onEvent
 */
async function readEvents(body, onEvent) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines) if (line.startsWith("data: ")) onEvent(JSON.parse(line.slice("data: ".length)));
  }
}
