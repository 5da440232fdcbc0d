// The Changes tab: a tree of the files, and each file's diff with its marks.

import { asFailure, cached, Failure } from "./api.js";
import { totals } from "./changes.js";
import { commentsButton, outdatedComments, stored } from "./comments.js";
import { fileDiff } from "./diff.js";
import { h, lazy } from "./dom.js";
import { count, fileName, shortHash } from "./format.js";
import { rest, shownOf } from "./paging.js";
import { chips, empty, narrow, notice, pill, prose } from "./parts.js";
import { afterDraw, here, redraw, replaceRoute } from "./route.js";

/** @import { Child } from "./dom.js" */
/** @typedef {{run: Brain.Run, details: Brain.Details, isSplit: boolean, mayComment: boolean, comments: import("./comments.js").Comment[]}} Review */

/** A file with more changed lines or more bytes is shown on request, as are all files past the other two limits. */
const LARGE_FILE_LINES = 500;
const LARGE_FILE_BYTES = 512 << 10;
const UNFOLDED_LINES = 5000;
const UNFOLDED_FILES = 60;
/** @type {Record<string, string>} */
const MODES = { 100644: "a plain file", 100755: "executable", 120000: "a symbolic link", 160000: "a submodule" };
/** @type {Record<string, string>} */
const KINDS = { landed: "What landed", result: "What is on the branch", so_far: "Finished so far", entry: "The entry as it was scored", agent: "This agent's own changes" };

/** @type {Map<string, boolean>} The files that the person has opened or folded. */
const toggled = new Map();
/** @type {Set<string>} */
const mergesShown = new Set();

/**
 * @param {Brain.Run} run
 * @param {Brain.ChangedFile} file
 */
const keyOf = (run, { path }) => `${run.id} ${path}`;
/** @param {Brain.ChangedFile} file */
const sizeOf = ({ added, removed }) => (added ?? 0) + (removed ?? 0);
/** @param {Brain.ChangedFile} file */
const isLarge = (file) => sizeOf(file) > LARGE_FILE_LINES || (file.bytes > LARGE_FILE_BYTES && sizeOf(file) > 0);

/**
 * @param {Brain.Run} run
 * @param {Brain.Details} details
 * @param {Brain.Changes | Failure} changes
 */
export async function review(run, details, changes) {
  if (changes instanceof Failure) return notice("failed", changes.message, changes.hint);
  const { files, notes, kind, commit } = changes;
  const remarks = notes.map((note) => notice("paused", note));
  if (files.length === 0) {
    const why = details.dry_run ? "A dry run only makes a plan." : run.ended_at ? "Nothing was changed." : "Work appears here once an agent has finished an attempt.";
    return h("div.stack", {}, remarks, empty("No changes", why));
  }
  const isSplit = localStorage.getItem("diff") === "split" && !narrow.matches;
  const mayComment = !details.tournament && (!run.ended_at || details.actions.some((action) => action.kind === "follow_up"));
  const view = { run, details, isSplit, mayComment, comments: stored(run) };
  let [lines, unfolded] = [0, 0];
  const sections = files.slice(0, shownOf(here())).map((file, index) => {
    const fits = !isLarge(file) && lines < UNFOLDED_LINES && unfolded < UNFOLDED_FILES;
    if (fits) [lines, unfolded] = [lines + sizeOf(file), unfolded + 1];
    return section(view, file, index, toggled.get(keyOf(run, file)) ?? fits);
  });
  /** @param {boolean} isOpen */
  const setAll = (isOpen) => () => {
    for (const file of files) toggled.set(keyOf(run, file), isOpen);
    redraw();
  };
  const summary = [h("strong", {}, totals(files)), h("span.faint", {}, kind === "landed" && run.pull_request ? "What was pushed" : KINDS[kind], commit && [" · ", h("code", {}, shortHash(commit))])];
  const tools = [layoutSwitch(isSplit), h("button", { type: "button", onclick: setAll(true) }, "Open all"), h("button", { type: "button", onclick: setAll(false) }, "Fold all"), mayComment && commentsButton(view)];
  const list = lazy("nav.card.tree", { "aria-label": "Changed files" }, [run.id, files.map((file) => [file.path, file.old, file.new])], () => [tree(run, files.map((file, index) => ({ file, index, parts: fileName(file.path).split("/") })))]);
  return h(
    "div.stack.wide",
    { "data-key": "review" },
    remarks,
    run.changed_tests.length > 0 && notice("paused", `${count(run.changed_tests.length, "existing test")} changed`, "These were removed or skipped, or pass only as they were edited.", chips(run.changed_tests)),
    await settledConflicts(run),
    mayComment && outdatedComments(view, files),
    h("div.toolbar", {}, h("div.facts", {}, summary), h("div.actions.end", {}, tools)),
    h("div.review", {}, list, h("div.stack", {}, sections, sections.length < files.length && rest(sections.length, files.length, "file"))),
  );
}

/** @param {boolean} isSplit */
function layoutSwitch(isSplit) {
  const buttons = Object.entries({ unified: "Unified", split: "Side by side" }).map(([name, label]) => {
    const onclick = () => {
      localStorage.setItem("diff", name);
      redraw();
    };
    return h("button", { type: "button", "aria-pressed": String((name === "split") === isSplit), onclick }, label);
  });
  return !narrow.matches && h("div.switch", { role: "group", "aria-label": "Layout" }, buttons);
}

/** @param {Brain.Run} run */
async function settledConflicts(run) {
  if (run.auto_merged.length === 0) return null;
  const patch = mergesShown.has(run.id) && (await cached("diff", run.room, { run: run.id, auto_merged: true }, run.auto_merged).catch(asFailure));
  const ontoggle = () => {
    mergesShown.add(run.id);
    redraw();
  };
  const shown = patch instanceof Failure ? patch.message : patch && patch.diff + (patch.truncated ? "\nThis stops at 8 MiB. The result for each file is below." : "");
  const title = `Brain settled conflicts in ${count(run.auto_merged.length, "file")} without an agent`;
  return h("details.card", { "data-key": "settled", ontoggle }, h("summary.summary", {}, h("strong", {}, title), h("span.faint", {}, "From the markers to the result")), h("pre.padded.text", {}, shown));
}

/** @param {Brain.ChangedFile} file */
function counts({ added, removed }) {
  return h("span.counts.end", {}, added === null ? h("span.faint", {}, "binary") : [h("span.good", {}, `+${added.toLocaleString("en")}`), " ", h("span.bad", {}, `−${removed?.toLocaleString("en")}`)]);
}

/**
 * @param {Brain.Run} run
 * @param {{file: Brain.ChangedFile, index: number, parts: string[]}[]} entries Each with what remains of its path.
 * @returns {Element}
 */
function tree(run, entries) {
  const groups = Map.groupBy(entries, ({ parts }) => (parts.length > 1 ? `${parts[0]}/` : parts[0]));
  const items = [...groups].map(([name, inside]) => {
    if (!name.endsWith("/")) return leaf(run, inside[0].file, inside[0].index, name);
    // A folder that holds only another folder shares its line.
    const [{ parts: first }] = inside;
    let depth = 1;
    while (inside.every(({ parts }) => parts.length > depth + 1 && parts[depth] === first[depth])) depth += 1;
    const below = inside.map((entry) => ({ ...entry, parts: entry.parts.slice(depth) }));
    return h("details", { open: true, "data-key": name }, h("summary", {}, `${first.slice(0, depth).join("/")}/`), tree(run, below));
  });
  return h("ul", {}, items.map((entry) => h("li", {}, entry)));
}

/**
 * @param {Brain.Run} run
 * @param {Brain.ChangedFile} file
 * @param {number} index
 * @param {string} name
 */
function leaf(run, file, index, name) {
  const onclick = () => {
    toggled.set(keyOf(run, file), true);
    afterDraw(() => {
      const target = document.getElementById(`file-${index}`);
      target?.scrollIntoView();
      target?.querySelector("button")?.focus({ preventScroll: true });
    });
    if (index < shownOf(here())) redraw();
    else replaceRoute({ shown: String(index + 1) });
  };
  const letter = h("span.letter", { class: file.status, role: "img", "aria-label": file.status, title: file.status }, file.status[0].toUpperCase());
  return h("button", { type: "button", onclick }, letter, h("span", {}, name), counts(file));
}

/**
 * @param {Brain.ChangedFile} file
 * @returns {Child}
 */
function marks({ status, old_mode, new_mode, is_test, auto_merged, changes_check, authors }) {
  const mode = new_mode && new_mode !== (old_mode ?? "100644") && (old_mode ? `${old_mode} → ${new_mode}, now ${MODES[new_mode]}` : MODES[new_mode]);
  return [
    status !== "modified" && pill({ added: "passed", deleted: "failed" }[status] ?? "ready", status),
    mode && pill("paused", mode),
    is_test && (status === "added" ? pill("", "new test") : pill("paused", "changed test")),
    changes_check && pill("failed", "changes a check"),
    auto_merged && pill("running", "merged automatically"),
    h("span.faint.authors", {}, authors.length > 0 ? `by ${authors.join(", ")}` : "not by an agent"),
  ];
}

/**
 * @param {Review} view
 * @param {Brain.ChangedFile} file
 * @param {number} index
 * @param {boolean} isOpen
 */
function section(view, file, index, isOpen) {
  const onclick = () => {
    toggled.set(keyOf(view.run, file), !isOpen);
    redraw();
  };
  const notes = view.comments.filter(({ path, text }) => text && path === file.path).length;
  const name = h("button.summary.stop", { type: "button", "aria-expanded": String(isOpen), onclick }, h("code.place", {}, file.old_path && `${fileName(file.old_path)} → `, fileName(file.path)));
  const header = lazy("header", {}, [file, isOpen, notes], () => [name, marks(file), notes > 0 && pill("running", count(notes, "comment")), counts(file)]);
  const offer = isLarge(file) && h("div.more", {}, prose("A large change is shown on request."), h("button", { type: "button", onclick }, `Show ${count(sizeOf(file), "changed line")}`));
  return h("section.card.file", { id: `file-${index}`, "data-key": file.path }, header, isOpen ? fileDiff(view, file) : offer);
}
