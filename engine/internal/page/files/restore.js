// Rollback and undo. Nothing changes before a dry run of the same request has been shown.

import { Failure, post } from "./api.js";
import { button, byId, el, fill, part, toast } from "./dom.js";
import { chip, complaint, count, number, tallies } from "./words.js";

const dialog = byId("restore", HTMLDialogElement);
const confirm = byId("confirm", HTMLButtonElement);
const force = byId("force", HTMLInputElement);
const maxListed = 200;

/** @typedef {{route: string, body: object, verb: string, done: string}} Plan */

/** @type {Plan | undefined} */
let plan;
let previews = 0, newest = 0, working = false;

/** @param {Snapshot} snapshot */
export const undoable = ({ kind }) => kind !== "mark";

/**
 * @param {number} target
 * @param {string[]} [paths]
 */
export function previewRollback(target, paths) {
  open({ route: "rollback", body: { target, paths }, verb: "Roll back", done: `Rolled back to #${target}` },
    `Roll back ${paths ? `${paths.join(" and ")} ` : ""}to #${target}`,
    `${paths ? "It returns" : "The whole project returns"} to the moment that snapshot began. A rollback can be taken back too.`);
}

/** @param {number} target */
export function previewUndo(target) {
  open({ route: "undo", body: { target }, verb: "Undo", done: `Undid #${target}` }, `Undo #${target}`, "Takes back only what it did, and keeps later work.");
}

/** @param {string} session */
export function previewUndoSession(session) {
  open({ route: "undo", body: { session }, verb: "Undo", done: `Undid ${session}` }, `Undo the session ${session}`, "Takes back all its work, and keeps that of others.");
}

/**
 * A preview is out of date once there is another snapshot.
 * @param {Status} status
 */
export function notePresent(status) {
  if (newest !== (newest = status.last_snapshot) && dialog.open && !working) void preview();
}

/**
 * @param {Plan} wanted
 * @param {string} title
 * @param {string} about
 */
function open(wanted, title, about) {
  if (working) return;
  plan = wanted;
  fill(part("restore-title"), title);
  fill(part("restore-about"), about);
  fill(confirm, wanted.verb);
  fill(part("preview"), el("p", "muted", "Working out what would change…"));
  force.checked = false;
  part("force-label").hidden = true;
  dialog.showModal();
  void preview();
}

async function preview() {
  if (!plan) return;
  const request = ++previews;
  confirm.disabled = true;
  try {
    /** @type {Outcome} */
    const outcome = await post(plan.route, { ...plan.body, dry_run: true, force: force.checked });
    if (request !== previews) return;
    fill(part("preview"), ...describe(outcome));
    confirm.disabled = outcome.restored + outcome.removed + outcome.modified === 0;
  } catch (error) {
    if (request === previews) refused(error);
  }
}

/** @param {unknown} error */
function refused(error) {
  const failure = error instanceof Failure ? error : undefined;
  if (failure?.hint?.includes("--force")) part("force-label").hidden = false;
  if (!failure?.outcome) return fill(part("preview"), complaint(error));
  fill(part("preview"), el("p", "notice bad", "Later work is in the way. Undo that first, or override it."), remarks("conflict", failure.outcome.conflicts));
}

async function carryOut() {
  if (!plan) return;
  const { route, body, done } = plan;
  working = confirm.disabled = true;
  previews++;
  fill(part("preview"), el("p", "muted", "Working. It goes on if you close this."));
  try {
    /** @type {Outcome} */
    const outcome = await post(route, { ...body, force: force.checked });
    const takeBack = () => { fill(part("toast")); previewUndo(outcome.id); };
    const lost = outcome.problems.length;
    const said = lost > 0 ? `Not done in full: ${count(lost, "path")} could not be brought back` : `${done}: ${sum(outcome) || "no file differed"}`;
    toast(el("span", "", `${said}.`), outcome.id > 0 && button("", takeBack, "Take it back"));
    if (lost === 0) return dialog.close();
    fill(part("preview"), el("p", "notice warn", "The rest is done, but history cannot vouch for these paths."), remarks("problem", outcome.problems));
  } catch (error) {
    refused(error);
  } finally {
    working = false;
  }
  if (!dialog.open) dialog.showModal();
}

/** @param {Outcome} outcome */
const sum = ({ restored, removed, modified }) => tallies({ restored, removed, modified }).map(({ text }) => text).join(", ");

/** @param {Outcome} outcome */
function describe(outcome) {
  const authors = outcome.takes_back.map((work) => `${count(work.count, "snapshot")} ${work.session ? `of ${work.session}` : "outside any session"}`);
  return [
    el("h3", "", sum(outcome) || (outcome.problems.length > 0 ? "What differs cannot be brought back." : "No file would change.")),
    remarks("conflict", outcome.conflicts), remarks("problem", outcome.problems),
    rows(outcome.changes, ({ effect, path, directory, entries }) => [
      chip(effect), el("code", "", path + (directory ? "/" : "")), !!entries && el("span", "muted", count(entries, "entry", "entries")),
    ]),
    remarks("note", outcome.notes),
    authors.length > 0 && el("p", "muted", `This takes back ${authors.join(", ")}.`),
  ];
}

/**
 * @param {string} kind
 * @param {Problem[]} problems
 */
function remarks(kind, problems) {
  return rows(problems, ({ path, reason, snapshot }) => [chip(kind), el("code", "", path), el("span", "muted", reason + (snapshot ? ` in #${snapshot}` : ""))]);
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => import("./dom.js").Child[]} draw
 */
function rows(items, draw) {
  const left = items.length - maxListed;
  return items.length > 0 && el("ul", "", ...items.slice(0, maxListed).map((item) => el("li", "", ...draw(item))), left > 0 && el("li", "muted", `and ${number(left)} more`));
}

confirm.addEventListener("click", carryOut);
force.addEventListener("change", () => working || preview());
part("cancel").addEventListener("click", () => dialog.close());
