import assert from "node:assert/strict";
import { brainctl, commit, compete, read } from "../world.mjs";

export async function close_values_differ_and_a_worse_entry_is_merged_without_the_star({ page, open, see, all, texts, follow, button, agree }) {
  const body = "case $ME in *1) echo 1234551 > ms.txt;; *2) echo 1234590 > ms.txt;; *3) echo 1 > ms.txt; touch broken;; esac";
  const { id } = compete("run", 1234567, 4, body, "--check", "test ! -e broken", "--retries", "0");
  await open({ view: "tournaments", id });
  await see(".stats", "1,234,567");
  await see("tr", /agent-1 ★.*1,234,551/);
  await see("tr", /agent-2.*1,234,590/);
  const axis = await all(".plot text.detail").allTextContents();
  assert.equal(new Set(axis).size, axis.length);
  const places = (selector) => page.locator(selector).evaluateAll((marks) => marks.map((mark) => Number(mark.getAttribute("x1"))));
  const [entries, [baseline]] = [await places(".plot .spread"), await places(".plot .baseline")];
  assert.ok(entries[0] < baseline && baseline < entries.at(-1));
  assert.deepEqual(await texts("tr:has(button) a"), ["agent-1", "agent-2"]);

  await follow("agent-3");
  await see(".facts .pill", "failed the gate");
  await page.goBack();
  await button("Merge", all("tr", "agent-2")).click();
  await see("dialog", "It is not the winner");
  commit({ "other.txt": "mine\n" });
  await agree("Merge");
  await see(".toast", "main has moved");
  await all("tr", "agent-2").locator("button:not([aria-busy])").click();
  await agree("Merge");
  await see(".toast", "Merged agent-2 into main");
  await see(".stats", /Winneragent-1Mergedagent-2/);
  assert.deepEqual(await all(".plot .name", "★").allTextContents(), ["agent-1 ★"]);
  assert.equal(read("ms.txt"), "1234590\n");
}

export async function archiving_keeps_the_outcome_and_never_hides_a_merge({ open, see, all, view, button, agree }) {
  const judge = `cmd:printf '%s' '{"ranking": [{"entry": "A", "correct": true, "reason": "Tidy.\\nClear.\\nSmall.\\nTested.\\nThe last line."}]}'`;
  commit({ "readme.txt": "hello\n" });
  const first = brainctl("hub", "run", "--task", "Be tidy", "--agents", "1", "--agent-cmd", "touch tidy", "--judge", "--judge-with", judge).id;
  await open({ view: "tournaments", id: first });
  await all("td summary", "Show all").click();
  await see("td .text", "The last line.");
  await button("Archive").click();
  await agree("Archive");
  await see(".toast", "Archived");
  await see(".notice", "archived with nothing merged: agent-1 had won");
  await see(".stats", "Winneragent-1");
  await view("Tournaments");
  await see("tr", /archived.*agent-1/);

  const second = compete("run", 100, 1, "echo 50 > ms.txt").id;
  await open({ view: "tournaments", id: second });
  await button("Archive").click();
  await see("dialog");
  brainctl("hub", "merge", second);
  await agree("Archive");
  await see(".toast", "Already merged");
}

export async function agents_start_when_asked_and_an_archived_entry_can_be_merged({ open, see, button, agree }) {
  const idle = compete("init", 100, 1, "echo 50 > ms.txt").id;
  await open({ view: "tournaments", id: idle });
  await see(".empty", "start only when you start them");
  await button("Start the agents").click();
  await agree("Start the agents");
  await see("tr", "better");

  const archived = compete("run", 100, 1, "echo 130 > ms.txt", "--yes");
  assert.equal(archived.state, "archived");
  await open({ view: "tournaments", id: archived.id });
  await see("tr", "worse");
  await button("Merge").click();
  await agree("Merge");
  await see(".facts .pill", "merged");
  assert.equal(read("ms.txt"), "130\n");
}
