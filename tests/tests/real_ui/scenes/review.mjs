import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { brainctl, call, commit, compete, frameTime, mark, numbered, read, run, sh, until, WORLD } from "../world.mjs";

const lines = (count, line) => `${numbered(count, line).join("\n")}\n`;
const FILES = ".file header .place";

export async function renames_deletions_modes_and_large_files_are_all_shown({ open, see, all, texts, button }) {
  commit({ "old.py": `${lines(30, (n) => `value_${n} = ${n}`)}def price():\n    return "ten euros"\n`, "gone.txt": "bye\n", "tool.sh": "true\n", "big.txt": lines(3000, (n) => `old ${n}`) });
  const body = `mkdir -p src/shop; mv old.py src/shop/new.py; sed -i s/ten/six/ src/shop/new.py; rm gone.txt; chmod +x tool.sh
    sed -i s/old/new/ big.txt; for n in 1 2 3 4 5 6; do echo $n > z$n.txt; done; printf 'a\\0b' > logo.png; printf 'x\\342\\200\\256y\\n' > bidi.txt
    mv z2.txt "$(printf 'z\\376')"; mv z3.txt "$(printf 'z\\377')"; mv z1.txt "$(printf 'z\\n1')"
    mv z5.txt "$(printf 'z5\\033[0m.txt')"; { head -c 600000 /dev/zero | tr '\\0' x; echo; } > z4.txt`;
  const { id } = run("Tidy", { api: body }, "--no-land");
  await open({ view: "runs", id });
  await see(".stats div", /Files changed12$/);
  await open({ view: "runs", id, tab: "diff" });
  await see(".toolbar", "12 files, +3,008 −3,002");
  assert.deepEqual([await all(".tree button").count(), await all(".file").count()], [12, 12]);
  await see(".tree summary", "src/shop/");
  for (const [name, mark] of Object.entries({ "old.py → src/shop/new.py": "renamed", "gone.txt": "deleted", "tool.sh": "now executable", "z6.txt": "by api", "logo.png": "A binary file", "bidi.txt": "U+202E", "z5‹U+001B›[0m.txt": "by api", "z4.txt": "shown on request", "z\\xfe": "by api", "z‹U+000A›1": "by api" })) {
    await all(".file", name).getByText(mark).waitFor();
  }

  const renamed = all(".file", "new.py");
  assert.deepEqual(await renamed.locator("mark").allInnerTexts(), ["ten", "six"]);
  assert.deepEqual(await renamed.locator(".added .numbers span").allInnerTexts(), ["", "32"]);
  assert.equal(await renamed.locator(".added .keyword").innerText(), "return");
  await button("Show 28 unchanged lines", renamed).click();
  await see(".line", "value_1 = 1");
  assert.equal(await renamed.locator(".line").count(), 33);

  await button("Side by side").click();
  await renamed.locator(".pair:has(.removed):has(.added)").waitFor();
  assert.equal(await all(".file", "big.txt").locator(".line").count(), 0);
  await button("Show 6,000 changed lines").click();
  await all(".file", "big.txt").locator(".pair").nth(2999).waitFor({ state: "attached" });
  assert.ok((await texts(FILES)).includes("z6.txt"));
}

export async function what_lands_is_the_commit_that_was_read({ open, see, gone, texts, button, agree }) {
  const { id, branch } = run("Add one", { api: "touch one" }, "--no-land");
  const add = (name) => sh(`git checkout -q ${branch}; touch ${name}; git add -A; git commit -qm Mine; git rev-parse HEAD; git checkout -q main`).slice(0, 8);
  const [second, main] = [add("two"), sh("git rev-parse main")];
  await open({ view: "runs", id, tab: "diff" });
  await see(".notice", "commits that were added");
  assert.deepEqual(await texts(FILES), ["one", "two"]);
  assert.match(brainctl("diff", id).diff, /b\/two/);

  await button("Land").click();
  await see("dialog", new RegExp(`${second} 2 files.*main at ${main.slice(0, 8)}`));
  const third = add("three");
  await agree("Land");
  await see(".toast", `work has moved from ${second} to ${third}`);

  // The new commit does not slip in, even once the page knows of it.
  await see(".notice", "branch has moved");
  await see(".terms", second);
  await button("Show the new changes").click();
  await see(FILES, "three");
  await gone(".notice", "branch has moved");

  await button("Land").click();
  await see("dialog", third);
  const moved = commit({ "other.txt": "mine\n" });
  await agree("Land");
  await see(".toast", `main has moved from ${main.slice(0, 8)} to ${moved.slice(0, 8)}`);
  assert.equal(sh("git rev-parse main"), moved);

  await see(".heading button:not([aria-busy])", "Land");
  await button("Land").click();
  await see("dialog", moved.slice(0, 8));
  await agree("Land");
  await see(".toolbar", "What landed");
  assert.deepEqual(await texts(FILES), sh(`git diff --name-only ${moved} main`).split("\n"));

  // A conflict would otherwise go back to the agent, and land what nobody has read.
  const other = run("Edit the notes", { api: "echo theirs > notes.txt" }, "--no-land").id;
  commit({ "notes.txt": "mine\n" });
  await open({ view: "runs", id: other });
  await button("Land").click();
  await agree("Land");
  await see(".toast", /Not landed.*conflicts/);
  assert.equal(brainctl("show", other).agents[0].starts, 1);
}

export async function landing_what_passes_shows_what_was_left_out({ open, see, texts, follow, button, agree }) {
  const failures = { gate: "touch broken", crash: "touch broken; await saved; exit 1" };
  for (const [name, bad] of Object.entries(failures)) {
    const { id } = run(`Fail by ${name}`, { good: `touch good-${name}`, bad }, "--detach", "--check", "test ! -e broken", "--retries", "0");
    await until(() => brainctl("show", id).agents[0].status === "done");
    if (name === "crash") mark("saved");
    assert.equal(brainctl("wait", id).status, "failed");
    await open({ view: "runs", id });
    await see(".lane", name === "gate" ? "failed the gate" : "failed");
    await button("Land what passes").click();
    await agree("Land what passes");
    await see(".toast", "Left out: bad");
    await see(".facts .pill", "landed in part");
    assert.deepEqual(await texts(".heading button"), ["Follow up"]);
    await follow("Changes");
    await see(".toolbar", "What landed");
    assert.deepEqual(await texts(FILES), [`good-${name}`]);
    assert.doesNotMatch(brainctl("diff", id).diff, /broken/);
    await follow("The changes of bad");
    await see(".facts .pill", "left out");
    await see(FILES, "broken");
  }
}

export async function each_agent_has_its_own_changes_while_others_work({ open, see, texts }) {
  const agents = { parent: "echo parent >> notes.txt; touch early", slow: "await end; touch late", child: ["echo child >> notes.txt", { depends_on: ["parent"] }] };
  const { id } = run("Build", agents, "--detach");
  await open({ view: "runs", id, tab: "diff" });
  await see(".toolbar", "Finished so far");
  await see(FILES, "early");
  mark("end");
  await see(".toolbar", "What landed");
  await see(".file header", "by child, parent");

  await open({ view: "runs", id, agent: "child", tab: "diff" });
  await see(".toolbar", "1 file, +1 −0");
  await see(".patch .added");
  assert.deepEqual(await texts(".added .code"), ["child"]);
  assert.doesNotMatch(brainctl("diff", id, "child").diff, /^\+parent/m);

  const pair = run("Two at once", { done: "touch finished", busy: "await never" }, "--detach").id;
  await open({ view: "runs", id: pair, tab: "diff" });
  await see(FILES, "finished");
}

export async function comments_go_to_their_authors_as_one_follow_up({ page, open, see, all, texts, button, agree, press }) {
  const writes = "printf 'first\\nsecond\\n' > $ME.txt; if prompt | grep -q 'review comments'; then echo fixed >> $ME.txt; fi";
  const { id } = run("Write", { api: writes, web: writes, docs: writes }, "--no-land");
  await open({ view: "runs", id, tab: "diff" });
  await button("Comment on line 1", all(".file", "api.txt")).click();
  await page.getByLabel("Comment on api.txt:1").fill("Rename this");
  await button("Add comment").click();
  await see("div.comment", "Rename this");

  await button("Comment on line 1", all(".file", "web.txt")).focus();
  await press("ArrowDown", "Enter");
  await see("textarea:focus");
  await page.keyboard.type("Drop this");
  await press("Control+Enter");
  await button("Send 2 comments").click();
  await see("dialog", "starts api, web again");
  await agree("Send 2 comments");
  await see(".facts a", `Follows up ${id}`);

  const followUp = brainctl("wait", "last");
  assert.deepEqual([followUp.agents.map(({ name }) => name), followUp.landed], [["api", "web"], false]);
  assert.match(read(`${WORLD}/prompt-web-task`), /web\.txt:2 \(for web\)\n> second\nDrop this/);
  await open({ view: "runs", id: followUp.id, tab: "diff" });
  await see(".notice", "run that it follows up");
  await see(".added", "fixed");
  assert.deepEqual(await texts(FILES), ["api.txt", "docs.txt", "web.txt"]);

  brainctl("land", followUp.id);
  assert.match(sh("git log -1 --format=%B"), /^Write\n\nThen: Address 2 review comments\n/);
  await open({ view: "runs", id });
  await see(".facts .pill", "landed with its follow-up");
  assert.deepEqual(await texts(".heading button"), []);
  assert.equal(brainctl("land", id).id, followUp.id);
}

export async function settled_conflicts_and_changed_tests_are_marked({ open, see, all }) {
  commit({ "shop.py": "def one():\n    return 1\n", "test_shop.py": "import shop\ndef test_one(): assert shop.one() == 1\n\n\ndef test_old():\n    assert True\n" });
  const adds = "printf '\\n\\ndef %s():\\n    return 2\\n' $ME >> shop.py";
  const trims = ["head -2 test_shop.py > t; mv t test_shop.py", { depends_on: ["api", "web"] }];
  const { id, auto_merged } = run("Add", { api: adds, web: adds, qa: trims }, "--no-land", "--check", "pytest -q");
  assert.deepEqual(auto_merged, ["shop.py"]);
  await open({ view: "runs", id, tab: "diff" });
  await see(".file header", /^shop\.py.*merged automatically.*by api, web/);
  await see(".file header", /^test_shop\.py.*changed test.*by qa/);
  await see(".notice", "test_old");
  await all("summary", "Brain settled conflicts in 1 file").click();
  await see("details pre", "<<<<<<<");
}

export async function ten_thousand_lines_scroll_quickly({ page, open, button }) {
  commit({ "big.py": `def prices():\n${lines(5000, (n) => `    yield total("old", ${n})  # in cents`)}` });
  const { id } = run("Rewrite", { api: "sed -i s/old/new/ big.py" }, "--no-land");
  await open({ view: "runs", id, tab: "diff" });
  await button("Show 10,000 changed lines").click();
  const began = Date.now();
  await page.waitForFunction(() => document.querySelector(".line .function"));
  console.log(`10,000 lines: shown in ${Date.now() - began} ms`);
  assert.equal(await page.locator(".line.added, .line.removed").count(), 10_000);
  const frame = await frameTime(page);
  console.log(`10,000 lines: ${frame} ms a frame`);
  assert.ok(frame < 100);

  // A redraw builds no line again.
  const created = await page.evaluate(async () => {
    const [create, calls] = [document.createElement.bind(document), []];
    document.createElement = (tag) => calls.push(tag) && create(tag);
    dispatchEvent(new Event("redraw"));
    while (calls.length < 50) await new Promise(requestAnimationFrame);
    return calls.length;
  });
  assert.ok(created < 2000, `${created} elements`);
}

export async function a_later_winner_is_shown_from_the_base({ open, see, texts, follow }) {
  const body = 'now=$(($(cat ms.txt) - 10)); echo $now > ms.txt; touch step-$now; echo "# edited" >> bench.sh';
  const { id } = compete("run", 100, 1, body, "--rounds", "3");
  await open({ view: "tournaments", id });
  await see(".plot", "agent-1, winner of round 2: 80");
  await see(".plot .score", "70 (-12.5%)");
  await follow("agent-1");
  await see(".notice", /put back.*bench\.sh/);
  await see(".removed", "100");
  assert.deepEqual(await texts(FILES), ["ms.txt", "step-70", "step-80", "step-90"]);
  await see(".file header", /^step-90.*by agent-1/);
}

export async function a_landing_is_refused_if_another_moves_its_target_first({ open, see, button, agree }) {
  const check = `if [ -e first ] && [ -e other ]; then touch "$WORLD/gating"; until [ -e "$WORLD/go" ]; do sleep 0.05; done; fi`;
  const [first, second] = ["first", "second"].map((name) => run(name, { api: `touch ${name}` }, "--no-land", "--check", check).id);
  const seen = commit({ other: "" });
  await call("", "land", { run: first });
  await until(() => existsSync(`${WORLD}/gating`));
  await open({ view: "runs", id: second });
  await button("Land").click();
  await see("dialog", seen.slice(0, 8));
  await agree("Land");
  await until(() => brainctl("show", second).status === "running");
  mark("go");
  await see(".toast", `main has moved from ${seen.slice(0, 8)}`);
  assert.equal(sh("ls | xargs"), "first notes.txt other");
}

export async function a_dialog_names_all_that_its_button_does({ page, open, see, button, agree, press }) {
  const dialogSays = async (id, label, text) => {
    await open({ view: "runs", id });
    await see(".heading code", id);
    await button(label).click();
    await see("dialog", text);
  };
  commit({ "check.sh": "test ! -e broken\n" });
  const loose = run("Loosen", { api: "touch broken; echo true > check.sh; echo OUTCOME: partial" }, "--check", "sh check.sh", "--retries", "0").id;
  await dialogSays(loose, "Accept the checks and land", "also unfinished");
  await press("Escape");
  await page.getByRole("link", { name: "The whole log" }).first().click();
  await see("h2", "With the original checks");
  await see(".output", "exited with 1");

  const failed = run("Fail", { good: "touch good", bad: "touch broken" }, "--check", "sh check.sh", "--retries", "0");
  sh(`git checkout -q ${failed.branch}; touch mine; git add -A; git commit -qm Mine; git checkout -q main`);
  await dialogSays(failed.id, "Resume", "it lands on main without asking again");
  await press("Escape");
  await dialogSays(failed.id, "Land what passes", "commits that were added");
  await agree("Land what passes");
  await see(".notes", "were left out too");

  sh("touch untracked");
  await dialogSays(run("Squash", { api: "touch squashed" }, "--squash", "--no-land").id, "Land", "without your untracked files");
  assert.doesNotMatch(await page.getByRole("dialog").innerText(), /as uncommitted changes/);
  await agree("Land");
  await see(".toast", "Landed on main");

  await dialogSays(run("Share", { api: "echo more >> shared" }, "--shared").id, "Follow up", "edit your checkout directly");
  await page.getByRole("dialog").getByRole("textbox").fill("Again");
  await agree("Follow up");
  await see(".facts a", "Follows up");
  assert.deepEqual([brainctl("wait", "last").status, read("shared")], ["passed", "more\nmore\n"]);
}

export async function comments_reach_a_live_agent_and_outlast_a_change_of_their_file({ page, open, see, gone, all, button, agree }) {
  const agents = { api: "echo one > a.txt; echo one > b.txt", web: ["await edit; echo two > a.txt", { depends_on: ["api"] }], slow: "await end" };
  const { id } = run("Write", agents, "--detach");
  await open({ view: "runs", id, tab: "diff" });
  for (const name of ["a.txt", "b.txt"]) {
    await button("Comment on line 1", all(".file", name)).click();
    await page.getByLabel(`Comment on ${name}:1`).fill(`About ${name}`);
    await button("Add comment").click();
    await see("div.comment", `About ${name}`);
  }
  mark("edit");
  await button("Delete", all(".card", "Comments on other versions")).click();
  await gone("div.comment", "About a.txt");

  await button("Edit").click();
  await see("textarea:focus");
  await page.getByLabel("Comment on b.txt:1").fill("As it is being typed");
  await button("Send 1 comment").click();
  await see("dialog", /still going.*As it is being typed/);
  await agree("Send 1 comment");
  await see(".toast", "Sent to api");
  assert.match(brainctl("view", "messages").items[0].content, /b\.txt:1 \(for api\)\n> one\nAs it is being typed/);
}
