import assert from "node:assert/strict";
import { brainctl, commit, mark, run, sh } from "../world.mjs";

export async function a_failed_check_opens_at_its_error_and_is_searched({ page, open, see, all, follow, button, press }) {
  const cases = 'for n in $(seq 25); do if [ $n = 3 ]; then echo "case 3 FAILED"; else echo "case $n ok"; fi; done';
  commit({ "cases.sh": `[ -e broken ] || exit 0\nseq -f 'setting up %g' 4000\n${cases}\nseq -f 'clearing %g' 4000\nexit 1\n` });
  const { id, gates } = run("Break", { api: "touch broken" }, "--check", "sh cases.sh", "--retries", "0");
  assert.ok(sh(`brainctl show ${id} || true`).includes(gates[0].checks[0].log));
  await open({ view: "runs", id });
  await see(".error", "case 3 FAILED");
  await follow("The whole log");
  await see(".first-error", "case 3 FAILED");
  const isInView = async (selector) => {
    const [line, box] = [await all(selector).boundingBox(), await all(".output").boundingBox()];
    return line.y >= box.y && line.y + line.height <= box.y + box.height;
  };
  assert.ok(await isInView(".first-error"));
  await see(".line", "case 25 ok");

  await press("/");
  await page.keyboard.type("CLEARING 399");
  await see(".toolbar", "1 of 11 matching lines");
  await press("Enter");
  await see(".current", "clearing 3990");
  assert.ok(await isInView(".current"));
  await button("Show earlier lines").click();
  await see(".line", /setting up 1$/);
}

export async function a_live_log_keeps_the_selection_and_offers_its_start({ page, open, see, all, button }) {
  const body = `echo the very start; yes $(printf '%01000d' 0) | head -1200; echo pick me; printf '10%%\\r50%%\\r'; await more; printf '100%%\\n'; echo oops >&2; await end`;
  const { id } = run("Print", { api: body }, "--detach");
  await open({ view: "runs", id, agent: "api" });
  await see(".log pre", /^50%$/);
  await all(".log pre", "pick me").evaluate(({ firstChild: text }) => getSelection().setBaseAndExtent(text, text.data.indexOf("pick me"), text, text.data.indexOf("pick me") + 7));
  mark("more");
  await see(".log pre", "100%");
  assert.ok((await all(".log pre", "pick me").textContent()).endsWith("pick me\n100%\n"));
  assert.equal(await page.evaluate(() => getSelection().toString()), "pick me");
  await see(".log pre", "oops");
  await button("Show earlier output").click();
  await see(".log pre", "the very start");
}

export async function real_conversations({ open, see, all, view }) {
  const { id, agents, cost_usd } = brainctl("show", "last");
  for (const { name } of agents) {
    await open({ view: "runs", id, agent: name });
    await see("h1", name);
    await see(".said code", "my file");
    await see(".stats", `${process.env.TOKENS_EACH} tokens`);
    const call = all("details.tool:not(.prompt)", "cat notes.txt");
    assert.equal(await call.locator("pre").filter({ visible: true }).count(), 0, name);
    await call.locator("summary").click();
    assert.match(await call.locator(".result").innerText(), /one\s+two\s+three/, name);
    assert.doesNotMatch(await all(".log").innerText(), /\{"(type|brain)"/, name);
  }
  assert.ok(cost_usd > 0);
  await view("Spend");
  await see(".stats", (agents.length * process.env.TOKENS_EACH).toLocaleString("en"));
  await see("tr", /claude-sonnet-4-5\$0\.\d*[1-9]/);
  await see("tr", /builtin-scriptedunknown/);
  await see("tr", /^\d{4}-\d\d-\d\dat least \$/);
}
