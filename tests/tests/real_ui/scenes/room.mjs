import assert from "node:assert/strict";
import { brainctl, call, join, numbered, run, until } from "../world.mjs";

export async function long_lists_have_true_counts_and_offer_the_rest({ open, see, all, view, follow, button }) {
  brainctl("daemon", "start");
  for (const channel of numbered(13, (n) => `topic${n}`)) await call("api", "post", { channel, content: `In ${channel}` });
  for (const content of numbered(300, (n) => `Post ${n}.`)) await call("api", "post", { channel: "busy", content });
  for (const key of numbered(250, (n) => `note${n}.`)) await call("api", "remember", { key, content: `About ${key}` });
  for (const resource of numbered(82, (n) => `src/file${n}.rs`)) await call("api", "claim", { resource });
  await open({ view: "messages" });
  await see(".more", "100 of 313 messages");
  await follow("#topic1 · 1");
  await see(".more", /^1 message$/);
  await see(".item", "In topic1");
  await follow("#busy · 300");
  await see(".more", "100 of 300 messages");
  await button("Show 100 more").click();
  await see(".more", "200 of 300 messages");
  await button("Show all").click();
  await see(".item", "Post 1.");

  await view("Memory");
  await see(".more", "100 of 250 memories");
  await button("Show all").click();
  await see(".item", "About note1.");

  await view("Agents");
  await all("summary", "and 77 more").click();
  assert.equal(await all("td code").count(), 82);

  // A note that only changes the text is no event.
  await call("api", "pulse", { status: "working", progress: "Reading" });
  await see("td", "Reading");
  await call("api", "pulse", { status: "working", progress: "Now `writing`" });
  await all("td code", "writing").waitFor({ timeout: 8000 });
}

export async function a_message_goes_where_the_page_says({ page, open, see, follow, view, press }) {
  const leave = await join("scout");
  const { messageId } = await call("api", "post", { channel: "design", content: "Which colour?" });
  await call("web", "post", { reply_to: messageId, content: "Use `teal`" });
  await open({ view: "messages" });
  await see(".item blockquote", /In reply to api.*Which colour\?/);
  await see(".item code", /^teal$/);

  await follow("#design · 2");
  await page.getByPlaceholder("Write to #design").fill("Agreed");
  await press("Enter");
  await see(".toast", "Posted to #design");

  await follow("All");
  await page.getByLabel("Recipient").selectOption({ label: "scout" });
  await page.getByPlaceholder("Write to scout").fill("A secret");
  await leave();
  await page.getByPlaceholder("Write to scout (has left)").press("Enter");
  await see(".toast", "scout has left");
  assert.deepEqual(brainctl("dms").map(({ to_name, content }) => [to_name, content]), [["scout", "A secret"]]);
  assert.deepEqual(brainctl("channels").map(({ channel, messages }) => [channel, messages]), [["design", 3]]);

  await view("Agents");
  await see("tr", /scout.*left/);
  assert.equal(await page.locator("tr", { hasText: "scout" }).locator(".good").count(), 0);
}

export async function a_message_that_will_not_be_read_gets_a_warning({ page, open, see }) {
  const { id } = run("Chat", { api: "true", slow: "await end" }, "--detach");
  const isDone = (starts) => until(() => brainctl("show", id).agents.some((agent) => agent.status === "done" && agent.starts === starts));
  for (let starts = 1; starts <= 5; starts += 1) {
    await isDone(starts);
    assert.equal(brainctl("dm", "api", "Again").state, "unread");
  }
  await isDone(6);
  await open({ view: "runs", id, agent: "api" });
  await page.getByPlaceholder("Message api").fill("Once more");
  await page.keyboard.press("Enter");
  await see(".toast.warn", /Not delivered: api has finished.*5 times/);
  assert.equal(brainctl("dm", "api", "And again").delivered, false);
}

export async function the_memory_box_and_its_results_agree({ page, open, see, view }) {
  brainctl("remember", "money", "Prices are in cents");
  brainctl("remember", "login", "Authentication uses tokens");
  const shows = async (query, total) => {
    await see(".more", total);
    assert.equal(await page.getByRole("searchbox").inputValue(), query);
  };
  await open({ view: "memory" });
  await page.getByRole("searchbox").fill("authen");
  await shows("authen", "1 memory");
  await see(".item", "Authentication");
  await view("Memory");
  await shows("", "2 memories");
  await page.goBack();
  await shows("authen", "1 memory");
}

export async function plans_and_contracts_are_read_whole({ open, see, all, view }) {
  brainctl("daemon", "start");
  const names = ["users", "orders", "prices", "search"].map((end) => `implement-the-${end}`);
  const after = [[], [names[0]], [], [names[2]]];
  const tasks = names.map((name, index) => ({ name, description: `Write the ${name} part`, depends_on: after[index] }));
  const { plan_id } = await call("api", "plan", { tasks });
  const [first] = (await call("api", "plan_status", { plan_id })).tasks;
  const long = `${numbered(900, (n) => `Finding ${n}.`).join("\n")}\nThe last line.`;
  await call("api", "plan_update", { task_id: first.id, status: "failed", result: long });
  await call("api", "contract_set", { entries: [{ kind: "provides", module: "api.ts", name: "User", signature: `{\n${numbered(9, (n) => `field${n}: string;`).join("\n")}\n}` }] });

  await open({ view: "plans" });
  await see("tr", /orders part.*skipped.*implement-the-users/);
  assert.deepEqual((await all(".graph .name").allTextContents()).sort(), names.toSorted());
  const colours = await Promise.all(["ready", "pending", "skipped"].map((status) => all(".pill", status).evaluate((pill) => getComputedStyle(pill).backgroundColor)));
  assert.equal(new Set(colours).size, 3);
  await all("summary", "Show all 901 lines").click();
  await see("td .text", "The last line.");

  await call("api", "plan", { tasks: [{ name: "newer", description: "Another plan" }] });
  await see(".tabs a", "Plan 2");
  await see(".tabs [aria-current]", "Plan 1");
  await see("td .text", "The last line.");

  await view("Contracts");
  await see("h1", "Contracts");
  await all("summary", "Show all").click();
  await see("td .text", "field9");
}
