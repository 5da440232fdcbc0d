// Sets scenes with the real programs, in the test's scratch project.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { dirname } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

export const { WORLD } = process.env;
export const ROOM = process.cwd();

export const sh = (script) => execFileSync("sh", ["-ec", script], { encoding: "utf8" }).trim();
export const read = (path) => readFileSync(path, "utf8");
export const mark = (name) => writeFileSync(`${WORLD}/${name}`, "");
export const numbered = (count, line) => Array.from({ length: count }, (_, index) => line(index + 1));

/** Commits these files, and returns the commit. */
export function commit(files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  return sh("git add -A; git commit -qm More; git rev-parse HEAD");
}

/** A run that fails or waits still prints its report, so only an error throws. */
export function brainctl(...words) {
  const { stdout, stderr } = spawnSync("brainctl", ["--json", ...words], { encoding: "utf8", maxBuffer: 1 << 28 });
  assert.ok(stdout && !JSON.parse(stdout).error, `${words.join(" ")}: ${stdout}${stderr}`);
  return JSON.parse(stdout);
}

/** Calls the daemon, which must be running, as an outside agent. */
export async function call(agent, operation, body = {}) {
  const sent = request({ socketPath: process.env.SOCKET, agent: false, method: "POST", path: `/v1/${operation}?${new URLSearchParams({ room: ROOM, agent })}` });
  const [response] = await once(sent.end(JSON.stringify(body)), "response");
  const reply = await json(response);
  assert.equal(response.statusCode, 200, JSON.stringify(reply));
  return reply;
}

export async function until(holds) {
  for (const deadline = Date.now() + 90_000; !(await holds()); await setTimeout(100)) assert.ok(Date.now() < deadline, `never held: ${holds}`);
}

/** The command of a scripted agent: see tests/src/runs.rs. */
export const script = (body) => process.env.AGENT_PRELUDE + body;

/** `agents` gives each name a script, or a script and more fields. */
export function run(task, agents, ...flags) {
  const listed = Object.entries(agents).map(([name, given]) => {
    const [body, fields] = [given].flat();
    return { name, cmd: script(body), ...fields };
  });
  writeFileSync(`${WORLD}/pipeline.json`, JSON.stringify({ task, phases: [{ agents: listed }] }));
  return brainctl("run", "--config", `${WORLD}/pipeline.json`, ...flags);
}

/** A tournament for the lowest number in ms.txt. */
export function compete(verb, baseline, count, body, ...flags) {
  commit({ "ms.txt": `${baseline}\n`, "bench.sh": "echo ms: $(cat ms.txt)\n", "stamp.txt": String(Math.random()) });
  return brainctl("hub", verb, "--task", "Be quick", "--agents", String(count), "--agent-cmd", script(body), "--eval", "sh bench.sh", "--metric", "ms", "--direction", "lower", ...flags);
}

/** An outside agent behind a real shim. It leaves when the returned function is called. */
export async function join(name) {
  const shim = spawn("brain-mcp-shim", { env: { ...process.env, BRAIN_SESSION_NAME: name }, stdio: ["pipe", "ignore", "inherit"] });
  const messages = [
    { id: 1, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } } },
    { method: "notifications/initialized" },
    { id: 2, method: "tools/call", params: { name: "pulse", arguments: { status: "done" } } },
  ];
  for (const message of messages) shim.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const find = () => brainctl("agents").agents.find((agent) => agent.name === name);
  await until(() => find()?.status === "done");
  shim.unref();
  shim.stdin.unref();
  return async () => {
    shim.stdin.end();
    await until(() => find()?.gone !== false);
  };
}

/** For scenes that would otherwise take a day, or a thousand runs. */
export async function editDatabase(edit) {
  const { DatabaseSync } = await import("node:sqlite");
  brainctl("daemon", "stop");
  const database = new DatabaseSync(`${process.env.BRAIN_HOME}/brain.db`);
  database.exec("BEGIN");
  edit(database);
  database.exec("COMMIT");
  database.close();
}

/** Scrolls from top to bottom, and returns the page's processor time for each frame in milliseconds. That holds on a busy machine too. */
export async function frameTime(page) {
  const tools = await page.context().newCDPSession(page);
  await tools.send("Performance.enable", { timeDomain: "threadTicks" });
  const spent = async () => (await tools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
  const [before, frames] = [await spent(), 40];
  await page.evaluate(async (frames) => {
    for (let step = 1; step <= frames; step += 1) {
      scrollTo(0, (step / frames) * document.body.scrollHeight);
      await new Promise(requestAnimationFrame);
    }
  }, frames);
  return Math.round((1000 * ((await spent()) - before)) / frames);
}
