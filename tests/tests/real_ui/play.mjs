// Plays one scene on the dashboard, and then holds the page to what must always be so.
// usage: play.mjs FILE SCENE

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { brainctl } from "./world.mjs";

const { chromium } = createRequire(import.meta.url)("playwright-core");
const [file, name] = process.argv.slice(2);
const scene = (await import(`./scenes/${file}.mjs`))[name];

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu"] });
const page = await browser.newPage();
page.setDefaultTimeout(90_000);
const [errors, requests, opened] = [[], [], []];
// The browser also logs each refusal and each outage, which scenes cause on purpose.
page.on("console", (message) => message.type() === "error" && !/net::ERR_|status of 4\d\d/.test(message.text()) && errors.push(message.text()));
page.on("pageerror", (error) => errors.push(error.stack));
page.on("request", (request) => requests.push(request.url()));

const button = (name, within = page) => within.getByRole("button", { name, exact: true });
const all = (selector, hasText) => page.locator(selector, { hasText }).filter({ visible: true });
const hands = {
  page,
  button,
  all,
  see: (selector, hasText) => all(selector, hasText).first().waitFor(),
  gone: (selector, hasText) => all(selector, hasText).first().waitFor({ state: "detached" }),
  texts: (selector) => all(selector).allInnerTexts(),
  follow: (name) => page.getByRole("link", { name, exact: true }).first().click(),
  view: (name) => page.locator("nav.views a", { hasText: name }).click(),
  agree: (name) => button(name, page.getByRole("dialog")).click(),
  press: async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  },
  /** Opens the dashboard as `brainctl ui` does, or goes to a route within it. */
  open: async (route = {}) => {
    const hash = `#${new URLSearchParams(route)}`;
    if (opened.length > 0) return page.evaluate((hash) => (location.hash = hash), hash);
    opened.push(brainctl("ui").url);
    await page.goto(opened[0] + hash);
  },
};
try {
  await scene(hands);
  assert.deepEqual(errors, []);
  assert.deepEqual(requests.filter((request) => new URL(request).origin !== new URL(opened[0]).origin), []);
  assert.deepEqual(requests.filter((request) => new URL(request).pathname === "/"), opened, "the page was reloaded");
  assert.ok(!page.url().includes("token"));
} catch (error) {
  console.error(errors, (await page.locator("body").innerText()).slice(0, 5000));
  throw error;
} finally {
  await browser.close();
}
