// Calls to the daemon, and a cache for their replies.

const MAX_CACHED = 200;

// Remove the token from the URL, so that it stays out of bookmarks and screenshots.
const given = new URLSearchParams(location.search).get("token");
if (given) {
  localStorage.setItem("token", given);
  history.replaceState(null, "", location.pathname + location.hash);
}

export const hasToken = () => localStorage.getItem("token") !== null;
export const headers = () => ({ authorization: `Bearer ${localStorage.getItem("token")}` });

export class Failure extends Error {
  /** @param {{code: string, message: string, hint?: string | null}} error */
  constructor({ code, message, hint }) {
    super(message);
    this.code = code;
    this.hint = hint;
  }
}

/**
 * For `catch`, where a refusal is shown in place of the data.
 * @param {unknown} error
 */
export function asFailure(error) {
  if (error instanceof Failure && error.code !== "offline" && error.code !== "unauthorized") return error;
  throw error;
}

/**
 * @template {keyof Brain.Replies} Name
 * @param {Name} operation
 * @param {string} room
 * @param {object} [request]
 * @returns {Promise<Brain.Replies[Name]>}
 */
export async function call(operation, room, request = {}) {
  const options = { method: "POST", headers: headers(), body: JSON.stringify(request) };
  const reply = await fetch(`/v1/${operation}?${new URLSearchParams({ room })}`, options)
    .then(async (response) => ({ ok: response.ok, body: await response.json() }))
    .catch(() => {
      throw new Failure({ code: "offline", message: "The daemon did not answer.", hint: "`brainctl ui` starts it, and prints its address." });
    });
  if (!reply.ok) throw new Failure(reply.body.error);
  return reply.body;
}

/** @type {Map<string, {version: string, reply: Promise<any>}>} */
const cache = new Map();
let revision = 0;

/** Says that anything in the daemon may have changed. */
export function invalidate() {
  revision += 1;
}

/**
 * Like `call`, but repeats the last reply until `version` changes. By default that is at any event.
 * @template {keyof Brain.Replies} Name
 * @param {Name} operation
 * @param {string} room
 * @param {object} [request]
 * @param {unknown} [version]
 * @returns {Promise<Brain.Replies[Name]>}
 */
export function cached(operation, room, request = {}, version = revision) {
  const [key, wanted] = [JSON.stringify([operation, room, request]), JSON.stringify(version)];
  const old = cache.get(key);
  const entry = old?.version === wanted ? old : { version: wanted, reply: call(operation, room, request) };
  cache.delete(key);
  cache.set(key, entry);
  if (cache.size > MAX_CACHED) cache.delete(cache.keys().next().value ?? "");
  entry.reply.catch((error) => error.code === "offline" && cache.delete(key));
  return entry.reply;
}
