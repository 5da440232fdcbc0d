import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { brainctl, call, commit, mark, read, run, script, sh, until, WORLD } from "../world.mjs";

export async function everything_that_waits_is_settled_from_the_first_view({ page, open, see, gone, all, button, agree }) {
  commit({ "check.sh": "test ! -e broken\n" });
  const asks = run("Paint", { api: "[ $WHY != task ] || brainctl ask 'Red or <b>blue</b>?'; touch painted" }).id;
  const reviewer = `cmd:echo '{"approve": false, "findings": [{"file": "shade", "message": "The shade is wrong"}]}'`;
  run("Shade", { api: "touch shade" }, "--review-with", reviewer, "--review-rounds", "0");
  run("Loosen", { api: "touch broken; echo true > check.sh" }, "--check", "sh check.sh", "--retries", "0");
  const spends = `touch spent; if [ ! -e "$WORLD/raised" ]; then echo '{"brain":{"tokens":5000,"cost_usd":2}}'; await never; fi`;
  const costly = run("Spend", { api: spends }, "--budget", "1").id;
  sh('git clone -q . "$WORLD/other"');
  process.chdir(`${WORLD}/other`);
  run("Deploy", { ops: "touch tried; if [ $WHY = task ]; then echo There is no key; echo OUTCOME: blocked; fi" });
  process.chdir(`${WORLD}/project`);

  await page.addInitScript(() => {
    window.shown = [];
    window.Notification = class {
      static permission = "granted";
      static requestPermission = async () => "granted";
      constructor(title, { body }) {
        window.shown.push(body);
      }
    };
  });
  await open();
  await see(".need");
  assert.equal(await page.title(), "(5) Needs you · Brain");
  const card = (task) => all(".need").filter({ has: page.locator("h2", { hasText: task }) });
  const settled = (task) => card(task).waitFor({ state: "detached" });
  const confirm = async (task, label) => {
    await button(label, card(task)).click();
    await agree(label);
    await see(".toast", "Landed");
    await settled(task);
  };

  await call("early", "dm", { to: "user", content: "Before opting in" });
  await see(".need", "Before opting in");
  await button("Turn notifications on").click();
  await button("Turn notifications off").waitFor();
  await call("scout", "dm", { to: "user", content: "Shall I go on?" });
  await see(".need", "Shall I go on?");
  assert.deepEqual(await page.evaluate(() => window.shown), ["Shall I go on?"]);
  for (const name of ["early", "scout"]) {
    await page.getByLabel(`Reply to ${name}`).fill("Yes");
    await button("Reply", card(name)).click();
    await settled(name);
  }

  await card("Shade").getByText("The shade is wrong").waitFor();
  await confirm("Shade", "Land as it is");
  await card("Loosen").getByText("+true").waitFor();
  await confirm("Loosen", "Accept the checks and land");

  await card("Paint").getByText("Red or <b>blue</b>?").waitFor();
  for (const [task, text] of Object.entries({ Paint: "Blue", Deploy: "Use the test key" })) {
    await card(task).getByLabel("Answer").fill(text);
    await button("Answer", card(task)).click();
    await settled(task);
  }
  assert.equal(brainctl("wait", asks).questions[0].answer, "Blue");

  await card("Spend").getByText("The budget is spent").waitFor();
  mark("raised");
  await button("Resume", card("Spend")).click();
  await page.getByRole("dialog").getByRole("textbox").fill("$10");
  await agree("Resume");
  await gone(".need");
  assert.ok(brainctl("wait", costly).landed);
  assert.equal(await page.title(), "Needs you · Brain");
}

export async function an_edited_plan_is_approved_and_namesakes_have_their_own_logs({ page, open, see, all, button, agree }) {
  const planner = `if prompt | grep -q 'You are the planner'; then echo '{"agents": [{"name": "api", "task": "Do it"}]}'; else touch $ME; echo "Start $(grep -c api "$WORLD/starts")"; fi`;
  mkdirSync(process.env.BRAIN_HOME, { recursive: true });
  writeFileSync(`${process.env.BRAIN_HOME}/config.toml`, `[runners.mine]\ncommand = ${JSON.stringify(script(planner))}\n`);
  const { id } = brainctl("run", "Build it", "--cli", "mine", "--approve-plan");
  await open();
  await see(".need", "Do it");
  const phase = (task) => ({ agents: [{ name: "api", task }] });
  writeFileSync(`${process.env.BRAIN_HOME}/runs/${id}/plan-1.yaml`, JSON.stringify({ phases: [phase("My first"), phase("My second")] }));
  await button("Approve and start").click();
  await see("dialog", /as you edited it.*My first.*My second/);
  await agree("Approve and start");
  await see(".toast", "The plan starts");
  assert.ok(brainctl("wait", id).landed);
  for (const index of [0, 1]) {
    await open({ view: "runs", id });
    await all(".lane a", "api").nth(index).click();
    await see(".log pre", `Start ${index + 1}`);
  }

  const refused = run("Refused", { api: "echo theirs > notes.txt" }, "--no-land").id;
  writeFileSync("notes.txt", "mine\n");
  brainctl("land", refused);
  await open();
  await button("Dismiss", all(".need")).click();
  await agree("Dismiss");
  await see(".empty", "Nothing waits for you");
  assert.match(await page.evaluate(async (link) => (await fetch(link)).text(), await all("#side a", "Licences").getAttribute("href")), /imara-diff[^]*Apache License/);
}

export async function work_is_started_queued_reordered_and_paused({ page, open, see, all, texts, view, button, agree, press }) {
  brainctl("daemon", "start");
  process.env.ANTHROPIC_API_KEY = "dummy";
  await open();
  delete process.env.ANTHROPIC_API_KEY;
  const fill = async (task) => {
    await see("h1", "Start work in project");
    await page.getByRole("textbox", { name: "Task" }).fill(task);
    await page.getByRole("combobox", { name: "Runner" }).selectOption({ label: "A shell command" });
    await page.getByRole("textbox", { name: "Command" }).fill(`echo ${task} >> "$WORLD/order"; touch ${task}`);
  };
  await see("h1", "Needs you");
  await press("n");
  await see(".notice", "The daemon lacks ANTHROPIC_API_KEY, which your shell has");
  await fill("now");
  await page.getByLabel("Budget").fill("plenty");
  await button("Start now").click();
  await see(".toast", 'budget "plenty"');
  await page.getByLabel("Budget").fill("$5");
  await page.getByRole("combobox", { name: "When it passes" }).selectOption("keep");
  await button("Start now").click();
  await see(".facts .pill", "not landed");
  await view("Needs you");
  await see("tbody a", "now");

  await view("Queue");
  await button("Pause the queue").click();
  await see(".facts .pill", "paused");
  await page.locator("#start").click();
  await fill("first");
  await button("Add to the queue").click();
  await see(".board li", "first");
  const add = (task, ...flags) => brainctl("queue", "add", task, "--agent-cmd", `echo ${task} >> "$WORLD/order"; touch ${task}`, "--max-in-progress", "1", ...flags).id;
  add("child", "--after", add("parent"));
  const spare = add("spare");

  const task = (name) => all(".board li").filter({ has: page.getByRole("link", { name, exact: true }) });
  const isInOrder = (order) => until(async () => (await texts("[aria-label=Waiting] a")).join(" ") === order);
  await isInOrder("first parent child spare");
  await button("Move up", task("child")).click();
  await see(".toast", "must stay after it");
  await button("Move down", task("first")).focus();
  await press("Enter");
  await isInOrder("parent first child spare");
  await press("Enter");
  await isInOrder("parent child first spare");
  // If the page scrolls once the button is down, the drag begins on whichever card is then under it.
  await page.setViewportSize({ width: 1280, height: 1400 });
  await task("spare").dragTo(task("parent"), { sourcePosition: { x: 150, y: 5 } });
  await isInOrder("spare parent child first");
  await button("Remove", task("first")).click();
  await agree("Remove");
  await isInOrder("spare parent child");

  const dropped = add("dropped", "--after", spare);
  add("orphan", "--after", dropped);
  // The dialog names only the dependents that the page has heard of.
  await isInOrder("spare parent child dropped orphan");
  await button("Remove", task("dropped")).click();
  await see("dialog", /dropped.*held until you release them: orphan/);
  await agree("Remove");
  await button("Release", task("orphan")).waitFor();
  await view("Needs you");
  await button("Release", all(".need", "orphan")).click();
  await agree("Release");
  await see(".toast", "Released");
  await view("Queue");

  await button("Resume the queue").click();
  await see("[aria-label=Done] h2", "Done 4");
  assert.deepEqual([...new Set(read(`${WORLD}/order`).trim().split("\n"))], ["now", "spare", "parent", "child", "orphan"]);
}

export async function the_form_overrides_the_projects_settings({ page, open, see, view, press, button }) {
  commit({ "brain.toml": 'pr = true\nreview_with = "cmd:false"\nreview = true\n' });
  await open({ view: "start" });
  await page.getByRole("textbox", { name: "Task" }).fill("Add a file");
  await page.getByRole("combobox", { name: "Runner" }).selectOption({ label: "A shell command" });
  await page.getByRole("textbox", { name: "Command" }).fill("touch made");
  await page.getByRole("combobox", { name: "Review" }).selectOption("no");
  await page.getByRole("combobox", { name: "When it passes" }).selectOption("land");
  await page.getByLabel("Budget").fill("$5");
  await view("Runs");
  await see("h1", "Runs");
  await press("n");
  assert.equal(await page.getByLabel("Budget").inputValue(), "$5");
  await button("Start now").click();
  await see(".toast", "Started run");
  assert.equal(brainctl("wait", "last").landed, true);
  assert.equal(sh("git ls-files made"), "made");
}

export async function pull_requests({ page, open, see, follow, view, button, agree }) {
  const start = sh("git rev-parse HEAD");
  await open({ view: "start" });
  await page.getByRole("textbox", { name: "Task" }).fill("Add a file");
  await page.getByRole("combobox", { name: "Runner" }).selectOption({ label: "A shell command" });
  await page.getByRole("textbox", { name: "Command" }).fill("touch made");
  await page.getByRole("combobox", { name: "When it passes" }).selectOption("pr");
  await button("Start now").click();
  await see(".facts a", "Pull request #1");
  await follow("Changes");
  await see(".toolbar", "What was pushed");
  await button("Stop following").click();
  await agree("Stop following");
  await see(".toast", "no longer follows pull request #1, which is open");
  await button("Resume").waitFor();
  await view("Runs");
  await see("tbody .pill", "pull request");

  const { id } = run("Half of it", { api: "touch half; echo OUTCOME: partial" }, "--pr");
  await open({ view: "runs", id });
  await button("Push as it is").click();
  await see("dialog", "a pull request into main");
  await agree("Push as it is");
  await see(".toast", "Pushed to pull request #2");
  assert.equal(sh("git rev-parse HEAD"), start);
}
