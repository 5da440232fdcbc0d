import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { brainctl, call, commit, compete, run, until } from "../world.mjs";

const MARKUP = "<img src=x onerror=window.ran=1><script>window.ran=1</script>";

export async function markup_from_agents_stays_text({ page, open, see, all, follow, view }) {
  process.env.MARKUP = MARKUP;
  const body = `echo "$MARKUP" | tee '<b>.txt'
    printf '{"type":"assistant","message":{"content":[{"type":"text","text":"%s"},{"type":"tool_use","id":"1","name":"Bash","input":{"command":"%s"}}]}}\\n' "$MARKUP" "$MARKUP"
    brainctl pulse working "$MARKUP"; brainctl post "$MARKUP"; brainctl remember "$MARKUP" "$MARKUP"
    brainctl contract_set provides '<b>.txt' "$MARKUP" "$MARKUP"`;
  run(MARKUP, { "<b>a": body }, "--check", `if [ -e '<b>.txt' ]; then echo "<b>.txt:1:1: error: $MARKUP"; false; fi`, "--retries", "0");
  await call("<i>", "plan", { tasks: [{ name: MARKUP, description: MARKUP }] });
  await call("<i>", "dm", { to: "user", content: MARKUP });
  brainctl("queue", "pause");
  brainctl("queue", "add", MARKUP, "--agent-cmd", "true");
  const isText = async (selector) => {
    await see(selector, MARKUP);
    assert.equal(await page.locator("main :is(img, script, b, i)").count(), 0);
    assert.equal(await page.evaluate(() => window.ran), undefined);
  };
  await open();
  await isText(".need");
  await view("Runs");
  await isText("tbody a");
  await all("tr", "failed").locator("a").click();
  await isText("h1");
  await isText(".error");
  await follow("Checks");
  await isText(".output");
  await follow("Overview");
  await follow("<b>a");
  for (const selector of [".log pre", ".said", ".tool summary"]) await isText(selector);
  await follow("Changes");
  await isText(".patch");
  for (const [name, selector] of Object.entries({ Queue: ".board", Agents: "td", Plans: "td", Messages: ".item", Contracts: "td", Memory: ".item" })) {
    await view(name);
    await see("h1", name);
    await isText(selector);
  }
}

export async function each_view_passes_axe_in_both_themes_and_fits_a_phone({ page, open, see, gone, button }) {
  commit({ "shop/cart.py": 'class Cart:\n    # In cents.\n    def total(self):\n        return sum(self.prices) + 100, "ten euros"\n', "test_cart.py": "def test_total():\n    assert True\n" });
  const edits = `sed -i 's/100/250/; s/ten/six/; s/cents/pence/; s/sum/max/; s/Cart/Basket/; s/return/yield/' shop/cart.py; echo '# More' >> test_cart.py
    echo '{"type":"assistant","message":{"content":[{"type":"text","text":"I will look."},{"type":"tool_use","id":"1","name":"Bash","input":{"command":"ls"}}]}}'
    echo '{"brain":{"tokens":1200,"cost_usd":0.4}}'; brainctl post 'Done with the \`cart\`'; brainctl remember money 'Prices are in cents'; brainctl contract_set provides shop/cart.py total 'def total(self)'`;
  const check = "if [ -e broken ]; then echo 'broken:1:1: error: this file is not allowed'; false; fi";
  const { id } = run("Add coupons to the cart, and keep totals in cents", { api: edits, web: "touch broken" }, "--check", check, "--retries", "0");
  run("Paint the page", { web: "brainctl ask 'Red or blue?'; touch painted" });
  const hub = compete("run", 100, 2, "case $ME in *1) echo 50;; *) echo 130;; esac > ms.txt").id;
  await call("scout", "plan", { tasks: [{ name: "schema", description: "Add the table" }, { name: "routes", description: "Serve it", depends_on: ["schema"] }] });
  await call("scout", "claim", { resource: "shop/a_rather_long_folder_name/and_a_rather_long_file_name_too.py" });
  brainctl("queue", "pause");
  for (const task of ["Add a wish list", "Send receipts"]) brainctl("queue", "add", task, "--agent-cmd", "true");
  const views = [
    [{ view: "needs" }, ".need"],
    [{ view: "start" }, "form"],
    [{ view: "runs" }, "tbody"],
    [{ view: "runs", id }, ".error"],
    [{ view: "runs", id, tab: "diff" }, "mark"],
    [{ view: "runs", id, tab: "checks" }, ".first-error"],
    [{ view: "runs", id, agent: "api" }, ".said"],
    [{ view: "queue" }, ".board"],
    [{ view: "tournaments" }, "tbody"],
    [{ view: "tournaments", id: hub }, ".plot"],
    [{ view: "agents" }, "td code"],
    [{ view: "plans" }, ".graph"],
    [{ view: "messages" }, ".tail"],
    [{ view: "contracts" }, "tbody"],
    [{ view: "memory" }, ".item"],
    [{ view: "spend" }, ".amount"],
    [{ view: "rooms" }, "tbody"],
  ];

  const problems = [];
  const inspect = async (name, looks = [["light", 1280], ["dark", 375]]) => {
    for (const [colorScheme, width] of looks) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
      const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
      problems.push(...serious.flatMap(({ id: rule, nodes }) => nodes.map(({ html, failureSummary }) => `${name}, ${colorScheme}: ${rule}: ${html}: ${failureSummary}`)));
      // Only a drawing may scroll sideways.
      const outside = await page.evaluate(() => [...document.querySelectorAll("main *, aside *, dialog")].filter((it) => !it.closest(".scroll, .track") && it.checkVisibility() && it.getBoundingClientRect().right > innerWidth + 1).map((it) => it.outerHTML.slice(0, 120)));
      problems.push(...outside.slice(0, 3).map((html) => `${name}: past ${width} pixels: ${html}`));
    }
  };
  await open();
  await page.evaluate(createRequire(import.meta.url)("axe-core").source);
  for (const [route, selector] of views) {
    await open(route);
    await until(async () => JSON.parse(await page.locator("main > div").getAttribute("data-key"))[1] === route.view);
    await see(selector);
    await gone("[aria-busy]");
    await inspect(Object.values(route).join(" "));
  }
  await open({ view: "runs", id });
  await button("Land what passes").click();
  await see("dialog");
  await inspect("the dialog");
  await page.keyboard.press("Escape");
  await page.setViewportSize({ width: 1280, height: 800 });
  await open({ view: "runs", id, tab: "diff" });
  await button("Side by side").click();
  await page.locator(".pair button").first().click();
  await see("form.comment");
  await inspect("a comment, side by side", [["dark", 1280], ["light", 375]]);
  assert.deepEqual(problems, []);
}
