// What every user action shares: dialogs, busy buttons, text boxes, and the toast that reports the result.

import { call, Failure, invalidate } from "./api.js";
import { h } from "./dom.js";
import { prose } from "./parts.js";
import { redraw } from "./route.js";

/** @import { Child } from "./dom.js" */
/** @typedef {string | {warning: string}} Outcome What the daemon did. A warning says that it was not what was asked. */

const TOAST_MS = 8000;
/** Keys of the actions in progress. Their buttons are shown as busy. */
const pending = new Set();
/** @type {Map<string, string>} What has been typed and not sent, so that it outlasts a visit to another page. */
const drafts = new Map();

/**
 * A failure or a warning stays until it is dismissed, another action is taken, or the page is left.
 * @param {string} text
 * @param {"quiet" | "warn" | "bad"} tone
 */
function toast(text, tone) {
  const note = h("div.toast", { class: tone }, h("span", {}, prose(text)), h("button", { type: "button", "aria-label": "Dismiss", onclick: () => note.remove() }, "×"));
  document.getElementById("toasts")?.append(note);
  if (tone === "quiet") setTimeout(() => note.remove(), TOAST_MS);
}

// A refusal is about the page that it was given on.
addEventListener("hashchange", () => {
  for (const note of document.querySelectorAll(".toast:not(.quiet)")) note.remove();
});

/**
 * @param {string} key
 * @param {() => Promise<Outcome | void>} work
 */
export async function attempt(key, work) {
  if (pending.has(key)) return;
  pending.add(key);
  document.getElementById("toasts")?.replaceChildren();
  redraw();
  try {
    const outcome = await work();
    if (typeof outcome === "string") toast(outcome, "quiet");
    else if (outcome) toast(outcome.warning, "warn");
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    toast(sentences(error.message, error.hint), "bad");
  } finally {
    pending.delete(key);
    invalidate();
    redraw();
  }
}

/** @param {string} key */
export const busy = (key) => pending.has(key) && "true";

/**
 * The daemon's messages begin in lower case and have no full stop.
 * @param {string} message
 * @param {string | null} [hint]
 */
export function sentences(message, hint) {
  const first = message.replace(/^(it|the|there|no|a|an|its|this|run|tournament|task)\b(?! (is blocked|did only|asks))/, (word) => word[0].toUpperCase() + word.slice(1));
  return [`${first.replace(/\.$/, "")}.`, hint].filter(Boolean).join(" ");
}

/**
 * Shows a dialog until it is closed.
 * @param {string} title
 * @param {Child} content
 * @param {string} [verb] The label of the confirm button. Without it, there is only "Close".
 * @returns {Promise<FormData | undefined>} Its fields, if it was confirmed.
 */
export function ask(title, content, verb) {
  const dialog = /** @type {HTMLDialogElement} */ (h("dialog", { "aria-label": title }));
  const buttons = [h("button", { type: "button", onclick: () => dialog.close() }, verb ? "Go back" : "Close"), verb && h("button.primary", {}, verb)];
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    dialog.close("yes");
  };
  const form = /** @type {HTMLFormElement} */ (h("form.stack", { onsubmit }, h("h2", {}, title), content, h("div.actions", {}, buttons)));
  dialog.append(form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes" ? new FormData(form) : undefined);
    };
  });
}

/**
 * @param {string} label
 * @param {{key: string, confirm?: () => Child | Promise<Child>, primary?: boolean}} options `confirm` gives the content of a dialog to show first.
 * @param {(fields: FormData) => Promise<Outcome | void>} work
 */
export function actionButton(label, { key, confirm, primary }, work) {
  const name = `${label} ${key}`;
  const onclick = () =>
    attempt(name, async () => {
      const fields = confirm ? await ask(`${label}?`, await confirm(), label) : new FormData();
      return fields && work(fields);
    });
  return h("button", { type: "button", onclick, "data-key": name, "aria-busy": busy(name), class: primary && "primary" }, label);
}

/**
 * A box whose text is kept as a draft under `key`. Ctrl+Enter sends its form.
 * @param {string} key
 * @param {import("./dom.js").Props} props
 * @param {boolean} [enterSends] If so, Shift+Enter begins a new line.
 */
export function textBox(key, props, enterSends = false) {
  /** @param {{target: HTMLTextAreaElement}} event */
  const oninput = ({ target }) => drafts.set(key, target.value);
  /** @param {KeyboardEvent & {target: HTMLTextAreaElement}} event */
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing || event.shiftKey || !(enterSends || event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    event.target.form?.requestSubmit();
  };
  return h("textarea", { name: "text", rows: 1, required: true, "data-key": key, oninput, onkeydown, ...props }, drafts.get(key));
}

/** @param {string} key */
export const draftOf = (key) => drafts.get(key);

/** @param {string} key */
export const clearDraft = (key) => drafts.delete(key);

/**
 * Takes text that has been accepted out of its box. What was typed meanwhile stays.
 * @param {string} key
 * @param {HTMLFormElement} form
 * @param {string} sent
 */
export function clearSent(key, form, sent) {
  const box = form.querySelector("textarea");
  if (!box?.value.startsWith(sent)) return;
  box.value = box.value.slice(sent.length);
  drafts.set(key, box.value);
}

/**
 * A text box with one button. The text stays if the daemon refuses it.
 * @param {string} key
 * @param {{label: string, placeholder: string, verb: string, before?: Child}} look
 * @param {(text: string) => Promise<Outcome>} send
 */
export function composer(key, { label, placeholder, verb, before }, send) {
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const form = event.target;
    return attempt(key, async () => {
      const text = String(new FormData(form).get("text"));
      const outcome = await send(text);
      clearSent(key, form, text);
      return outcome;
    });
  };
  return h("form.composer", { onsubmit, "data-key": key }, before, textBox(key, { placeholder, "aria-label": label }, true), h("button.primary", { "aria-busy": busy(key) }, verb));
}

/**
 * @param {string} room
 * @param {string} to An agent's id, name or `RUN/NAME`.
 * @param {string} content
 * @returns {Promise<Outcome>}
 */
export async function sendDirect(room, to, content) {
  const { toName, delivered, reason } = await call("dm", room, { to, content });
  if (reason) return { warning: delivered ? reason : `Not delivered: ${reason}` };
  return `Sent to ${toName}, who has not read it yet.`;
}
