// Rollback, undo and merge. Nothing changes before a dry run of the same request has been shown, and the
// daemon is told to refuse if it would then do anything else.

import { Failure, post } from "./api.js";
import { button, byId, el, fill, part, toast } from "./dom.js";
import { gitFolderOf, gitParts } from "./git.js";
import { chip, complaint, count, number, tallies } from "./words.js";

const dialog = byId("restore", HTMLDialogElement);
const confirm = byId("confirm", HTMLButtonElement);
const options = byId("options", HTMLFieldSetElement);
const force = byId("force", HTMLInputElement), merge = byId("merge", HTMLInputElement), filesOnly = byId("files-only", HTMLInputElement);
const maxListed = 200;

/**
 * How a kind of wish is put.
 * @typedef {object} Manner
 * @property {string} verb
 * @property {{forced: string, marked: string, overwrite: string, inTheWay: string, edit: string}} [keeping] if it keeps other work, and so can conflict
 * @property {Record<string, string>} [effects] its own words for some
 */

/** @type {Manner} */
const rollingBack = { verb: "Roll back" };

/** @type {Manner} */
const undoing = {
  verb: "Undo",
  keeping: {
    forced: "Takes this back, and overwrites any later work that is in the way, whoever did it.",
    marked: "Takes this back. Where the same lines were changed again, the file gets conflict markers.",
    overwrite: "Overwrite the later work",
    inTheWay: "Later work is in the way. Undo that first, or choose what becomes of it.",
    edit: "The edit that is taken back:",
  },
};

/** @type {Manner} */
const merging = {
  verb: "Merge",
  effects: { restored: "created", removed: "deleted" },
  keeping: {
    forced: "Brings this into the project, and overwrites any work there that is in the way, whoever did it.",
    marked: "Brings this into the project. Where both have changed the same lines, the file gets conflict markers.",
    overwrite: "Let the branch win",
    inTheWay: "The project and the branch have both changed these. Choose what becomes of them.",
    edit: "The edit that is merged:",
  },
};

/**
 * @typedef {object} Wish
 * @property {Manner} manner
 * @property {string} route
 * @property {object} body
 * @property {string} title
 * @property {string} about
 * @property {string} done
 * @property {Element} [excerpt] the lines that it is about
 */

/** @type {Wish | undefined} */
let wish;
/** @type {string | undefined} that of the preview on show */
let plan;
let previews = 0, working = false;

/**
 * @param {number} target
 * @param {string[]} [paths]
 */
export function previewRollback(target, paths) {
  const what = `${paths ? `${paths.join(" and ")} ` : ""}to before #${target}`;
  const about = `Takes back #${target} itself and all later work ${paths ? "on that file" : "in the project"}, whoever did it.`;
  open({ manner: rollingBack, route: "rollback", body: { target, paths }, title: `Roll back ${what}`, about, done: `Rolled back ${what}` });
}

/**
 * @param {Pick<Work, "name" | "undo">} work
 * @param {object} [only] the paths or hunks
 * @param {string} [named] what those are called
 * @param {Element} [excerpt]
 */
export function previewUndo(work, only, named, excerpt) {
  const what = named ? `${named} in ${work.name}` : work.name;
  open({ manner: undoing, route: "undo", body: { ...work.undo, ...only }, title: `Undo ${what}`, about: "Takes back only this, and keeps all other work.", done: `Undid ${what}`, excerpt });
}

/**
 * @param {Work} work a branch
 * @param {object} [only] the paths or hunks
 * @param {string} [named] what those are called
 * @param {Element} [excerpt]
 */
export function previewMerge(work, only = {}, named = undefined, excerpt = undefined) {
  const what = named ? `${named} of ${work.name}` : work.name, route = `branches/${encodeURIComponent(work.branch ?? "")}/merge`;
  open({ manner: merging, route, body: only, title: `Merge ${what}`, about: "Brings this into the project, and keeps all other work.", done: `Merged ${what}`, excerpt });
}

/**
 * @param {HTMLInputElement} option
 * @param {boolean} offered
 */
function offer(option, offered) {
  if (option.parentElement) option.parentElement.hidden = !offered;
}

/** @param {Wish} wanted */
function open(wanted) {
  if (working) return dialog.showModal(); // which says what is still going on
  wish = wanted;
  for (const option of [force, merge, filesOnly]) {
    option.checked = false;
    offer(option, false);
  }
  fill(part("restore-title"), wanted.title);
  fill(part("preview"), el("p", "muted", "Working out what would change…"));
  dialog.showModal();
  void preview();
}

/** Says what the options that are ticked make of the wish. */
function explain() {
  const { verb = "", keeping = undefined } = wish?.manner ?? {};
  const forced = keeping?.forced ?? `${wish?.about} It goes on despite what is in the way.`;
  fill(part("restore-about"), force.checked ? forced : merge.checked ? keeping?.marked : wish?.about, " You can undo this too.");
  fill(confirm, keeping && force.checked ? `Overwrite and ${verb.toLowerCase()}` : verb);
  confirm.classList.toggle("danger", force.checked);
}

const request = () => ({ ...wish?.body, force: force.checked, ...(wish?.manner.keeping && { merge: merge.checked, files_only: filesOnly.checked }) });

async function preview() {
  if (!wish) return;
  const turn = ++previews;
  confirm.disabled = true;
  explain();
  try {
    /** @type {Outcome} */
    const outcome = await post(wish.route, { ...request(), dry_run: true });
    if (turn === previews) present(outcome);
  } catch (error) {
    if (turn === previews) refused(error);
  }
}

/**
 * @param {Outcome} outcome
 * @param {Element} [notice]
 */
function present(outcome, notice) {
  plan = outcome.plan;
  fill(part("preview"), notice, ...describe(outcome));
  confirm.disabled = !plan || outcome.restored + outcome.removed + outcome.modified + outcome.changes.length === 0;
  offerFilesOnly(outcome);
}

/** @param {Outcome} outcome */
function offerFilesOnly({ changes, conflicts }) {
  if (wish?.manner.keeping && [...changes, ...conflicts].some(({ path }) => path.split("/").includes(".git"))) offer(filesOnly, true);
}

/** @param {unknown} error */
function refused(error) {
  const failure = error instanceof Failure ? error : undefined, outcome = failure?.outcome;
  if (outcome && outcome.conflicts.length > 0) {
    const keeping = wish?.manner.keeping;
    fill(part("force-text"), keeping?.overwrite);
    offer(force, true);
    offer(merge, !!keeping);
    offerFilesOnly(outcome);
    fill(part("preview"), el("p", "notice bad", keeping?.inTheWay), remarks("conflict", outcome.conflicts));
    return;
  }
  if (failure?.hint?.includes("--force")) {
    fill(part("force-text"), "Go on regardless");
    offer(force, true);
  }
  fill(part("preview"), complaint(error));
}

async function carryOut() {
  if (!wish) return;
  const expect = plan;
  working = confirm.disabled = options.disabled = true; // a new preview must be of the options that are ticked
  previews++;
  part("cancel").focus(); // a key that is held must not confirm the next preview
  fill(part("preview"), el("p", "muted", "Working. It goes on if you close this."));
  try {
    if (finish(wish, await post(wish.route, { ...request(), expect }))) return dialog.close();
  } catch (error) {
    const fresh = error instanceof Failure ? error.outcome : undefined;
    const stale = fresh && fresh.plan !== expect && (force.checked || fresh.conflicts.length === 0);
    if (stale) present(fresh, el("p", "notice warn", "The project has changed since the preview, so nothing was done. This is what would happen now."));
    else refused(error);
  } finally {
    working = options.disabled = false;
  }
  if (!dialog.open) dialog.showModal();
}

/**
 * Tells how it went, and reports whether that needs no more than a glance.
 * @param {Wish} done
 * @param {Outcome} outcome
 */
function finish({ done }, outcome) {
  const takeBack = () => {
    fill(part("toast"));
    previewUndo({ name: `#${outcome.id}`, undo: { target: outcome.id } });
  };
  const lost = outcome.problems.length, marked = outcome.marked.length;
  const said = lost > 0 ? `Not done in full: ${count(lost, "path")} could not be brought back` : `${done}: ${sum(outcome) || "no file differed"}`;
  toast(el("span", "", `${said}.`, marked > 0 && ` Conflict markers are in ${count(marked, "file")}.`), outcome.id > 0 && button("", takeBack, "Take it back"));
  dispatchEvent(new Event("restored"));
  if (lost > 0) fill(part("preview"), el("p", "notice warn", "The rest is done, but history cannot vouch for these paths."), remarks("problem", outcome.problems));
  return lost === 0;
}

/** @param {string} effect */
const wordFor = (effect) => wish?.manner.effects?.[effect] ?? effect;

/** @param {Outcome} outcome */
const sum = ({ restored, removed, modified }) => tallies({ [wordFor("restored")]: restored, [wordFor("removed")]: removed, modified }).map(({ text }) => text).join(", ");

/** @param {Outcome} outcome */
function describe(outcome) {
  const authors = outcome.takes_back.map((work) => `${count(work.count, "step")} ${work.session ? `of ${work.session}` : "outside any session"}`);
  // Git's own files get one line, or they would crowd out those that a person knows.
  const byRepository = Map.groupBy(outcome.changes, ({ path }) => gitFolderOf(path));
  return [
    el("h3", "", sum(outcome) || (outcome.problems.length > 0 ? "What differs cannot be brought back." : "No file would change.")),
    remarks("overwritten", outcome.conflicts), remarks("markers", outcome.marked), remarks("problem", outcome.problems),
    changeRows(byRepository.get("") ?? []),
    ...[...byRepository].map(([folder, changes]) => !!folder && el("details", "", el("summary", "", el("code", "", folder), gitParts(folder, changes)), changeRows(changes))),
    wish?.excerpt && el("div", "", el("p", "muted", wish.manner.keeping?.edit), el("div", "contents", wish.excerpt)),
    remarks("note", outcome.notes),
    authors.length > 0 && el("p", "muted", `This takes back work from ${authors.join(", ")}.`),
  ];
}

/** @param {Outcome["changes"]} changes */
function changeRows(changes) {
  return rows(changes, ({ effect, path, directory, entries }) => [
    chip(wordFor(effect)), el("code", "", path + (directory ? "/" : "")), !!entries && el("span", "muted", count(entries, "entry", "entries")),
  ]);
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
  const list = el("ul", "");
  const drawFrom = (/** @type {number} */ from) => {
    const left = items.length - from - maxListed;
    const more = el("li", "", button("quiet", () => { more.remove(); drawFrom(from + maxListed); }, `Show more of the other ${number(left)}`));
    list.append(...items.slice(from, from + maxListed).map((item) => el("li", "", ...draw(item))), ...(left > 0 ? [more] : []));
  };
  drawFrom(0);
  return items.length > 0 && list;
}

// The second click of a double one would confirm a preview that nobody has read.
confirm.addEventListener("click", ({ detail }) => detail > 1 || carryOut());
options.addEventListener("change", ({ target }) => {
  if (target === force) merge.checked = false;
  if (target === merge) force.checked = false;
  void preview();
});
part("cancel").addEventListener("click", () => dialog.close());
