// Comments on lines. They are kept in the browser until they are sent together to the files' authors.

import { actionButton, clearDraft, draftOf, sendDirect, textBox } from "./actions.js";
import { h } from "./dom.js";
import { followUp, followUpTerms } from "./follow-up.js";
import { count } from "./format.js";
import { card, item, words } from "./parts.js";
import { afterDraw, redraw } from "./route.js";

/**
 * @typedef {object} Comment
 * @property {string} path
 * @property {"old" | "new"} side
 * @property {number} number
 * @property {string | null} object The version of the file that it is about.
 * @property {string} quote The line.
 * @property {string[]} authors
 * @property {string} text Empty until it is saved.
 * @property {boolean} isEditing
 */

const MAX_QUOTE = 300;

/** @param {Comment} comment */
const keyOf = ({ path, side, number, object }) => `comment ${side} ${number} ${object} ${path}`;
/** @param {Comment} comment */
const placeOf = ({ path, side, number }) => (side === "new" ? `${path}:${number}` : `${path}, removed line ${number}`);

/**
 * @param {Brain.Run} run
 * @returns {Comment[]}
 */
export const stored = ({ id }) => JSON.parse(localStorage.getItem(`comments ${id}`) ?? "[]");

/**
 * @param {Brain.Run} run
 * @param {Comment} comment
 * @param {Partial<Comment> | null} change Null deletes it.
 */
function update(run, comment, change) {
  const all = [...stored(run).filter((other) => keyOf(other) !== keyOf(comment)), ...(change ? [{ ...comment, ...change }] : [])];
  if (all.length > 0) localStorage.setItem(`comments ${run.id}`, JSON.stringify(all.sort((a, b) => a.path.localeCompare(b.path) || a.number - b.number)));
  else localStorage.removeItem(`comments ${run.id}`);
  redraw();
}

/**
 * The comments that have been added, each with what is in its box if it is being edited.
 * @param {Brain.Run} run
 */
const toSend = (run) => stored(run).flatMap((comment) => (comment.text ? [{ ...comment, text: draftOf(keyOf(comment))?.trim() || comment.text }] : []));

/**
 * @param {Comment} comment
 * @param {Brain.ChangedFile} file
 */
export const isOn = ({ path, side, object }, file) => path === file.path && object === file[side];

/** @param {Comment} comment */
const boxOf = (comment) => document.querySelector(`.comment[data-key="${CSS.escape(keyOf(comment))}"]`);

/**
 * @param {Brain.Run} run
 * @param {Comment} comment
 */
function edit(run, comment) {
  afterDraw(() => {
    const box = boxOf(comment)?.querySelector("textarea");
    if (box) box.value ||= comment.text;
    box?.focus();
  });
  update(run, comment, { isEditing: true });
}

/**
 * @param {Brain.Run} run
 * @param {Brain.ChangedFile} file
 * @param {Brain.DiffLine} line
 */
export function beginComment(run, file, line) {
  const side = line.new ? "new" : "old";
  const quote = line.parts.map(({ text }) => text).join("").trim().slice(0, MAX_QUOTE).toWellFormed();
  /** @type {Comment} */
  const comment = { path: file.path, side, number: line[side] ?? 0, object: file[side], quote, authors: file.authors, text: "", isEditing: true };
  edit(run, stored(run).find((other) => keyOf(other) === keyOf(comment)) ?? comment);
}

/**
 * @param {Brain.Run} run
 * @param {Comment} comment
 */
export function commentBox(run, comment) {
  const key = keyOf(comment);
  /** @param {Partial<Comment> | null} change */
  const close = (change) => {
    const line = boxOf(comment)?.previousElementSibling?.querySelector("button");
    afterDraw(() => line?.focus());
    clearDraft(key);
    update(run, comment, change);
  };
  if (!comment.isEditing) {
    const buttons = [h("button", { type: "button", onclick: () => edit(run, comment) }, "Edit"), h("button", { type: "button", onclick: () => close(null) }, "Delete")];
    return h("div.comment", { "data-key": key }, words(comment.text), h("div.actions", {}, h("span.faint", {}, "Not sent yet"), buttons));
  }
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const text = String(new FormData(event.target).get("text")).trim();
    close(text ? { text, isEditing: false } : null);
  };
  const buttons = [h("button", { type: "button", onclick: () => close(comment.text ? { isEditing: false } : null) }, "Discard"), h("button.primary", {}, "Add comment")];
  return h("form.comment", { "data-key": key, onsubmit }, textBox(key, { rows: 2, "aria-label": `Comment on ${placeOf(comment)}` }), h("div.actions", {}, buttons));
}

/**
 * The comments whose lines are not among these changes, because the file has changed since.
 * @param {import("./review.js").Review} view
 * @param {Brain.ChangedFile[]} files
 */
export function outdatedComments({ run, comments }, files) {
  const outdated = comments.filter((comment) => !files.some((file) => isOn(comment, file)));
  const items = outdated.map((comment) => item(keyOf(comment), h("code.place", {}, placeOf(comment)), h("blockquote.mono", {}, comment.quote), commentBox(run, comment)));
  return items.length > 0 && card("Comments on other versions of the files", h("span.faint", {}, "They are sent with the rest"), items);
}

/**
 * @param {Comment[]} comments
 * @param {(comment: Comment) => string[]} recipients
 */
function request(comments, recipients) {
  const listed = comments.map((comment) => `${placeOf(comment)} (for ${recipients(comment).join(", ")})\n> ${comment.quote}\n${comment.text}`);
  return [`Address ${count(comments.length, "review comment")}`, "Act on those that are for you. Each quotes the line that it is about.", ...listed].join("\n\n");
}

/**
 * A run that has ended gets a follow-up. In one that is still going, each author gets a message.
 * @param {import("./review.js").Review} view
 */
export function commentsButton({ run, details }) {
  let comments = toSend(run);
  if (comments.length === 0) return h("span.faint.tip", {}, "Click a line number to comment");
  const everyone = [...new Set(run.agents.filter(({ starts }) => starts > 0).map(({ name }) => name))];
  /** @param {Comment} comment */
  const recipients = ({ authors }) => (authors.length > 0 ? authors : everyone);
  const agents = [...new Set(comments.flatMap(recipients))];
  const confirm = async () => {
    comments = toSend(run);
    return terms();
  };
  const forget = () => {
    for (const comment of comments) {
      clearDraft(keyOf(comment));
      update(run, comment, null);
    }
  };
  const terms = async () => [
    h("p", {}, run.ended_at ? `A follow-up starts ${agents.join(", ")} again, with these comments.` : `The run is still going, so ${agents.join(", ")} will get these as a message.`),
    stored(run).some((comment) => !comment.text && draftOf(keyOf(comment))) && h("p.warn", {}, "A comment that you began is not among these. Go back and press Add comment to send it too."),
    comments.map((comment) => h("div.comment", {}, h("div.facts", {}, h("code.place", {}, placeOf(comment)), h("span.faint", {}, `for ${recipients(comment).join(", ")}`)), words(comment.text))),
    ...(run.ended_at ? await followUpTerms(run.room, details) : []),
  ];
  return actionButton(`Send ${count(comments.length, "comment")}`, { key: run.id, primary: true, confirm }, async (fields) => {
    if (run.ended_at) {
      const started = await followUp(run, { task: request(comments, recipients), agents, no_land: fields.has("no_land") });
      forget();
      return `Run ${started.id} has begun, with ${count(comments.length, "comment")} for ${agents.join(", ")}.`;
    }
    const warnings = [];
    for (const agent of agents) {
      const outcome = await sendDirect(run.room, `${run.id}/${agent}`, request(comments.filter((comment) => recipients(comment).includes(agent)), recipients));
      if (typeof outcome !== "string") warnings.push(outcome.warning);
    }
    if (warnings.length > 0) return { warning: `${warnings.join(" ")} The comments are kept.` };
    forget();
    return `Sent to ${agents.join(", ")}.`;
  });
}
