// The form that starts a run, or adds it to the queue.

import { attempt, busy, clearSent, textBox } from "./actions.js";
import { cached, call } from "./api.js";
import { h } from "./dom.js";
import { missingKeys } from "./missing-keys.js";
import { empty, heading, prose } from "./parts.js";
import { projectName } from "./projects.js";
import { href, redraw } from "./route.js";

/** @import { Child } from "./dom.js" */

/** The runner that is a shell command. No name in config.toml can have a space. */
const COMMAND = "a command";
const ENDINGS = { "": "Land it, unless the project asks for pull requests", land: "Land it in my checkout", keep: "Keep it on its branch, for me to review", pr: "Open a pull request" };
const REVIEWS = { "": "As the project's settings say", yes: "Another agent reviews it first", no: "No review" };
/** @type {Map<string, FormData>} Each project's form as it was left, so that a task does not outlast its budget. */
const filledIn = new Map();

/**
 * @param {string} label
 * @param {Child} control
 */
const field = (label, control) => h("label.field", { "data-key": label }, label, control);

/** @param {FormData} fields */
function requestOf(fields) {
  /** @param {string} name */
  const given = (name) => String(fields.get(name) ?? "").trim() || undefined;
  return {
    task: given("text"),
    cli: given("cli") === COMMAND ? undefined : given("cli"),
    agent_cmd: given("agent_cmd"),
    model: given("model"),
    budget: given("budget"),
    review: given("review") === "yes",
    no_review: given("review") === "no",
    no_land: given("ending") === "keep",
    pr: given("ending") === "pr",
    no_pr: given("ending") === "keep" || given("ending") === "land",
  };
}

/** @param {Brain.Runners} runners */
function keyNotice(runners) {
  if (runners.missing_keys.length > 0) return missingKeys(runners);
  if (runners.keys.length > 0) return h("p.faint", {}, prose(`Agents started here get the daemon's environment, not your shell's. It has ${runners.keys.map((name) => `\`${name}\``).join(", ")}.`));
  const text = "The daemon has no API key, and agents started here get its environment, not your shell's. A CLI that you have logged in to still works. To give it your keys, run `brainctl daemon restart` in a shell that has them.";
  return h("p.notice.warn", {}, prose(text));
}

/** @param {import("./route.js").Route} route */
export async function start({ room }) {
  if (!room) return [heading("Start work"), empty("No project yet", "Run this in the project's folder, and open the address that it prints.", "brainctl ui")];
  const runners = await cached("runners", room);
  const key = `start ${room}`;
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const [form, isQueued] = [event.target, event.submitter?.getAttribute("name") === "queue"];
    const fields = new FormData(form);
    const request = requestOf(fields);
    return attempt(key, async () => {
      const { id, notes } = await call(isQueued ? "queue_add" : "run", room, request);
      clearSent(key, form, String(fields.get("text")));
      location.hash = href(isQueued ? { room, view: "queue" } : { room, view: "runs", id: id ?? "" });
      return isQueued ? [`Queued as ${id}.`, ...notes].join(" ") : `Started run ${id}.`;
    });
  };
  /** @param {{currentTarget: HTMLFormElement}} event */
  const oninput = ({ currentTarget }) => filledIn.set(room, new FormData(currentTarget));
  /** @param {string} name */
  const earlier = (name) => String(filledIn.get(room)?.get(name) ?? "");
  /**
   * @param {string} name
   * @param {import("./dom.js").Props} props
   */
  const input = (name, props) => h("input", { name, value: earlier(name), ...props });
  /**
   * @param {string} name
   * @param {Record<string, string>} labels
   */
  const choice = (name, labels) => h("select", { name }, Object.entries(labels).map(([value, label]) => h("option", { value, selected: value === earlier(name) }, label)));
  const runner = earlier("cli");
  const choices = [{ name: "", problem: null }, ...runners.runners, { name: COMMAND, problem: null }].map(({ name, problem }) =>
    h("option", { value: name, "data-key": name, selected: name === runner, disabled: problem !== null }, problem ? `${name}: ${problem.replaceAll("`", "")}` : { "": "The project's usual one", [COMMAND]: "A shell command" }[name] ?? name),
  );
  const form = h(
    "form.card.stack.padded",
    { onsubmit, oninput, "data-key": key },
    field("Task", textBox(key, { rows: 5, placeholder: "What should the agents do?" })),
    h(
      "div.fields",
      {},
      field("Runner", h("select", { name: "cli", onchange: redraw }, choices)),
      runner === COMMAND ? field("Command", input("agent_cmd", { required: true, placeholder: "Gets the prompt on stdin" })) : field("Model", input("model", { placeholder: "The runner's usual one" })),
      field("Budget", input("budget", { placeholder: "$5 or 200k tokens" })),
    ),
    h("div.fields", {}, field("Review", choice("review", REVIEWS)), field("When it passes the checks", choice("ending", ENDINGS))),
    keyNotice(runners),
    h("div.actions", { "data-key": "buttons" }, h("button.primary", { "aria-busy": busy(key) }, "Start now"), h("button", { name: "queue", "aria-busy": busy(key) }, "Add to the queue")),
  );
  return [heading(`Start work in ${projectName(room)}`, { facts: h("span.faint.mono", {}, room) }), form];
}
