import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { brainctl, commit, editDatabase, frameTime, mark, run, sh, WORLD } from "../world.mjs";

export async function the_page_follows_the_demo_from_nothing_to_its_end({ page, open, see, follow, view, button, agree }) {
  // The agents are held back until the page has shown the run as live.
  sh('mkdir -p -m 700 "$BRAIN_HOME"');
  writeFileSync(`${process.env.BRAIN_HOME}/config.toml`, `[run]\nsetup = 'until [ -e "$WORLD/seen" ]; do sleep 0.1; done'\n`);
  process.chdir(WORLD);
  await open();
  await see("h1", "Needs you");
  for (const name of ["Queue", "Tournaments", "Agents", "Plans", "Messages", "Contracts", "Memory", "Spend", "Runs"]) {
    await view(name);
    await see("h1", name);
    await see(".empty");
  }

  const demo = promisify(execFile)("brainctl", ["demo", "--pace", "0.2", "--keep", "shop", "--json"]);
  await see("tbody .pill", "running");
  await page.locator("tbody a").click();
  await button("Cancel run").waitFor();
  mark("seen");
  await see(".facts .pill", /^landed$/);
  const report = JSON.parse((await demo).stdout);
  const [error] = report.gates[0].errors;
  await see(".error", error.file);
  await see(".blame", error.why.replaceAll("`", ""));
  assert.equal(await page.locator(".lane").last().locator(".bar").count(), report.gates.length);
  assert.equal(await page.locator(".graph a").count(), report.agents.length);

  await page.locator(".blame a").first().click();
  await see("h1", error.agents[0]);
  await see(".log", "reading the compiler's error");
  await follow("Changes");
  await see(".patch .added");
  await view("Messages");
  await see(".item", "Done:");
  await view("Contracts");
  await see("td", "provides");

  await view("Memory");
  await page.getByRole("searchbox").fill("zebra");
  await see(".empty", "Nothing matches");
  await page.getByRole("searchbox").fill("discount in cents");
  const memory = page.locator(".item", { hasText: "total-takes-a-discount" });
  await button("Forget", memory).click();
  await agree("Forget");
  await memory.waitFor({ state: "detached" });
  assert.ok(brainctl("recall", "--room", "shop").memories.every(({ key }) => key !== "total-takes-a-discount"));
}

export async function a_run_is_messaged_cancelled_resumed_and_landed_over_a_restart({ page, open, see, button, agree, press }) {
  run("Do the work", { api: 'echo "at work: $WHY"; await end; touch made' }, "--detach", "--no-land", "--check", "ls made");
  await open();

  // As far as the message, by keyboard alone.
  await see("h1", "Needs you");
  await press("2");
  await see("tbody a");
  await press("j", "Enter");
  await see(".timeline a");
  await press("j", "Enter");
  await see(".log", "at work: task");
  await press("/");
  await page.keyboard.type("Use a token");

  // What is half typed outlasts a restart.
  process.kill(brainctl("daemon", "status").pid, "SIGKILL");
  await see("#side footer", "Offline");
  brainctl("daemon", "start");
  await see("#side footer", "Live");
  await page.keyboard.type(" bucket\n");
  await see(".toast", "Sent to api, who has not read it yet");
  assert.deepEqual(brainctl("dms").map(({ content }) => content), ["Use a token bucket"]);

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await press("Escape", "t", "u");
  assert.notEqual(await background(), light);

  await button("Cancel run").click();
  await agree("Go back");
  assert.equal(brainctl("show", "last").status, "running");
  await button("Cancel run").click();
  await agree("Cancel run");
  await see(".toast", "Cancelled");
  mark("end");
  await button("Resume").click();
  await agree("Resume");
  await see(".facts .pill", "not landed");
  await button("Land").click();
  await agree("Land");
  await see(".facts .pill", /^landed$/);
  await see(".toast", `Landed on main as ${sh("ls made >/dev/null; git rev-parse HEAD").slice(0, 8)}`);
}

export async function a_confirmation_says_that_the_run_had_landed({ open, see, button, agree }) {
  const { id } = run("Do the work", { api: "await end; touch made" }, "--detach");
  await open({ view: "runs", id });
  await button("Cancel run").click();
  await see("dialog");
  mark("end");
  assert.ok(brainctl("wait", id).landed);
  await agree("Cancel run");
  await see(".toast", "Already landed");
}

export async function a_dry_run_a_refused_landing_and_a_late_one_are_told_apart({ page, open, see, all, texts, button, agree }) {
  const late = run("Late", { api: "sleep 1; touch late" }, "--no-land", "--check", "true").id;
  const resumed = run("Resumed", { api: 'touch resumed; test -e "$WORLD/end"' }, "--no-land").id;
  const dry = run("Dry", { api: "true" }, "--dry-run").id;
  const refused = run("Refused", { api: "await end; echo theirs > notes.txt" }, "--detach", "--retries", "0").id;
  commit({ "notes.txt": "mine\n" });
  mark("end");
  brainctl("wait", refused);
  await editDatabase((database) => {
    const dayBefore = (text) => text.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => new Date(Date.parse(time) - 86_400_000).toISOString());
    database.function("day_before", dayBefore);
    database.exec(`UPDATE runs SET state = day_before(state) WHERE id IN ('${late}', '${resumed}'); UPDATE run_gates SET report = day_before(report) WHERE run = '${late}'`);
  });
  await open({ view: "runs" });
  for (const [task, pill] of Object.entries({ Late: "not landed", Dry: "dry run", Refused: "landing refused" })) await all("tr", task).locator(".pill", { hasText: pill }).waitFor();

  await open({ view: "runs", id: dry });
  await see("h2", "The plan");
  assert.deepEqual(await texts(".heading button"), []);

  await open({ view: "runs", id: late });
  await button("Land").click();
  await see("dialog", "main has 1 newer commit");
  await agree("Land");
  await see(".facts .pill", /^landed$/);
  await see(".legend", "of waiting left out");
  assert.match(await all(".stats div", "Working time").innerText(), /\n([\d.]+s|\dm.*)$/);
  const [bar, track] = [await page.locator(".bar").first().boundingBox(), await page.locator(".track").first().boundingBox()];
  assert.ok(bar.width > track.width / 100);

  await open({ view: "runs", id: resumed });
  await button("Resume").click();
  await agree("Resume");
  await see(".facts .pill", /^passed$/);
  assert.match(await all(".stats div", "Working time").innerText(), /\n([\d.]+s|\dm.*)$/);
}

export async function a_thousand_runs_are_searched_and_back_keeps_the_place({ page, open, see, all, button, press }) {
  run("Task NUMBER", { api: "touch made" });
  await editDatabase((database) => {
    const copy = database.prepare(`INSERT INTO runs (id, room, lineage, created_at, status, ended_at, state)
      SELECT :id, room, :id, created_at - :age, status, ended_at, replace(replace(state, id, :id), 'NUMBER', :id) FROM runs WHERE id NOT LIKE 'copy%'`);
    for (let age = 1; age < 1000; age += 1) copy.run({ id: `copy${age}x`, age });
  });
  run("Ärger with coupons", { web: "touch broken" }, "--check", "test ! -e broken", "--retries", "0");
  await open({ view: "runs" });
  await see(".more", "100 of 1,001 runs");
  await button("Show all").click();
  await see(".more", /^1,001 runs$/);
  assert.equal(await all("tbody tr").count(), 1001);
  const frame = await frameTime(page);
  console.log(`1,001 runs: ${frame} ms a frame`);
  assert.ok(frame < 100);

  const link = all("tbody a", "Task copy700x");
  await link.scrollIntoViewIfNeeded();
  await link.focus();
  const top = await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => resolve(scrollY))));
  await press("Enter");
  await see("h1", "copy700x");
  await page.goBack();
  await see("h1", "Runs");
  assert.ok(top > 0 && Math.abs((await page.evaluate(() => scrollY)) - top) < 2);

  await press("/");
  await page.keyboard.type("ärger COUP");
  await see(".more", /^1 run$/);
  await page.getByRole("searchbox").fill("");
  await page.getByLabel("Status").selectOption("landed");
  await see(".more", "100 of 1,000 runs");
  await page.getByLabel("Status").selectOption("failed");
  await see(".more", /^1 run$/);
  await see("tbody a", "coupons");
}

export async function the_current_project_opens_and_namesakes_differ({ open, see, texts, view }) {
  for (const parent of ["shop", "blog"]) {
    sh(`git clone -q "$WORLD/project" "$WORLD/${parent}/app"`);
    process.chdir(`${WORLD}/${parent}/app`);
    run(`Work on the ${parent}`, { api: "touch made" });
  }
  process.chdir(`${WORLD}/shop/app`);
  await open();
  await see("nav.rooms [aria-current]", "shop/app");
  assert.deepEqual(await texts("nav.rooms a"), ["blog/app", "shop/app", "All projects"]);
  await view("Runs");
  await see("tbody a", "Work on the shop");
}

export async function a_frozen_daemon_and_a_void_token_are_named({ open, see }) {
  await open();
  await see("h1", "Needs you");
  const { pid } = brainctl("daemon", "status");
  process.kill(pid, "SIGSTOP");
  try {
    await see("#side footer", "Not answering");
    await see("#connection", "stopped answering");
  } finally {
    process.kill(pid, "SIGCONT");
  }
  await see("#side footer", "Live");
  brainctl("ui", "--close");
  await see("#connection", "token is no longer valid");
}
