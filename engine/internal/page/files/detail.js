// The selected session, step or branch: what it is, and below that the review of its changes.

import { drop, madeAt, readBranches, restore } from "./branches.js";
import { block, button, changes, el, facts, fill, keyed, part, prose, refill } from "./dom.js";
import { here, href, link } from "./place.js";
import { previewMerge, previewRollback, previewUndo } from "./restore.js";
import { Review } from "./review.js";
import { findSession, standing } from "./sessions.js";
import { filter, placesOf, stepAt } from "./timeline.js";
import { chip, clock, complaint, count, day, extent, fate, isUndone, origin, period, sessionName, size, title, verdict } from "./words.js";

const pane = part("detail"), about = part("about");
const differs = changes();
const judges = ["the policy", "the rules", "the model", "you"];

/**
 * @typedef {object} Subject
 * @property {string} key
 * @property {unknown} data all that the heading is made from
 * @property {() => import("./dom.js").Child[]} heading
 * @property {Work} [work] if it can have changes
 * @property {boolean} [running]
 * @property {() => void} [undo]
 * @property {() => void} [rollBack]
 * @property {() => void} [merge]
 */

/** What is on show, for the keyboard. */
export const shown = { subject: /** @type {Subject | undefined} */ (undefined), review: /** @type {Review | undefined} */ (undefined) };

/**
 * @param {Place} place
 * @param {boolean} grown whether history has, since the last call
 */
export async function showDetail(place, grown) {
  const subject = await subjectAt(place).catch((error) => blank(complaint(error)));
  if (href(place) !== href(here())) return;
  const other = subject.key !== shown.subject?.key || !!subject.work !== !!shown.review;
  const changed = differs([subject.key, subject.data, place.session]);
  if (changed) refill(about, !place.branch && back(place), ...subject.heading());
  shown.subject = subject;
  if (other) {
    shown.review?.close();
    shown.review = subject.work && new Review(subject.work, filter.search);
    fill(part("changes"), shown.review?.element);
    pane.scrollTop = 0;
  } else if (changed || (grown && (subject.running || shown.review?.cheap))) {
    void shown.review?.refresh();
  }
  shown.review?.select(place.file);
}

export function closeDetail() {
  shown.review?.close();
  [shown.subject, shown.review] = [undefined, undefined];
  differs(undefined);
  fill(about);
  fill(part("changes"));
}

/**
 * The way to the list, which a narrow window has in the place of this pane.
 * @param {Place} place
 */
const back = ({ session, step, intent, by }) => link("back", { session, view: "steps", step, intent, by }, session ? "‹ Prompts and commands" : "‹ Timeline");

/**
 * @param {Place} place
 * @returns {Promise<Subject>}
 */
async function subjectAt(place) {
  if (place.branch) {
    const branch = (await readBranches()).find(({ name }) => name === place.branch);
    if (!branch) throw new Error(`there is no branch ${place.branch}`);
    return ofBranch(branch);
  }
  if (place.step || place.intent) {
    const { step, prompt } = await stepAt(place);
    return ofStep(step, prompt);
  }
  if (!place.session) return blank(el("p", "nothing", "Select a step to see what it did."));
  const author = await findSession(place.session);
  if (!author) throw new Error(`history has no session ${place.session}`);
  return ofSession(author);
}

/**
 * @param {Element} message
 * @returns {Subject}
 */
const blank = (message) => ({ key: "", data: message.textContent, heading: () => [message] });

/**
 * @param {string} label
 * @param {string} key
 * @param {(() => void) | undefined} act
 */
const command = (label, key, act) => act && keyed(key, button("", act, label, el("kbd", "", key)));

/**
 * A branch has a history of its own, whose growth the page does not hear of.
 * @param {Branch} branch
 * @returns {Subject}
 */
function ofBranch(branch) {
  const { name, path, dropped, snapshot } = branch;
  const work = dropped ? undefined : { name: `the branch ${name}`, selection: { branch: name }, branch: name };
  const merge = work && (() => previewMerge(work));
  const heading = () => [
    el("header", "", el("h2", "", `Branch ${name}`), !!dropped && chip("dropped"),
      work && keyed("refresh", button("quiet", () => shown.review?.refresh(), "Refresh")), command("Merge", "m", merge),
      keyed("fate", dropped ? button("", () => restore(name), "Restore") : button("", () => drop(name), "Drop"))),
    el("p", "muted", `${madeAt(branch)} · `, el("code", "", path)),
  ];
  return { key: `branch-${name}-${snapshot}`, data: branch, heading, work, merge };
}

/**
 * @param {Author} author
 * @returns {Subject}
 */
function ofSession(author) {
  const { name, agent, prompt, first, last, snapshots, undone } = author;
  const work = snapshots > 0 ? { name: `the session ${name}`, selection: { session: name }, undo: { session: name } } : undefined;
  const undo = work && undone !== "yes" ? () => previewUndo(work) : undefined;
  const heading = () => [
    el("header", "", el("h2", "", sessionName(name)), ...standing(author), command("Undo session", "u", undo)),
    !!prompt && el("blockquote", "", prose(prompt)),
    el("p", "muted", [agent, period(first, last), count(snapshots, "step")].filter(Boolean).join(" · ")),
    !work && el("p", "nothing", "It has changed nothing."),
  ];
  return { key: `session-${name}`, data: author, heading, work, running: author.open, undo };
}

/**
 * @param {Step} step
 * @param {string | undefined} prompt
 * @returns {Subject}
 */
function ofStep(step, prompt) {
  const { snapshot, actions } = step;
  const { key, time, session } = origin(step);
  const id = snapshot?.id, isMark = snapshot?.kind === "mark";
  const work = id && !isMark ? { name: `#${id}`, selection: { first: id, last: id }, undo: { target: id }, step: id } : undefined;
  const undo = work && snapshot && !isUndone(snapshot) ? () => previewUndo(work) : undefined;
  const rollBack = id ? () => previewRollback(id) : undefined;
  const heading = () => [
    el("header", "", el("h2", "", snapshot ? `${isMark ? "Mark" : "Step"} #${id}` : "Intent"), snapshot && fate(snapshot),
      command("Undo", "u", undo), command(isMark ? "Roll back to here" : "Roll back to before", "r", rollBack)),
    block(title(step)),
    facts([
      ["Session", session ? link("", { session }, sessionName(session)) : sessionName(session), el("span", "muted", ` · ${day(time)}, ${clock(time)}`)],
      ["Prompt", !!prompt && prose(prompt)],
      ...actions.flatMap((one) => story(one, actions.length > 1)),
      ["Verdict", snapshot?.kind === "command" && actions.length === 0 && el("span", "muted", "None: it was captured without being announced")],
      ["Changes", snapshot && snapshot.places.length > 0 && el("span", "extent", ...extent(snapshot), el("span", "muted", placesOf(snapshot)))],
      ["Taken back", !!snapshot?.undone_by && link("", { step: String(snapshot.undone_by) }, `${snapshot.partly_undone ? "In part, by" : "By"} #${snapshot.undone_by}`)],
    ]),
    snapshot?.kind === "outside" && el("p", "notice warn", "These changes did not pass the mount. The baseline has what they replaced."),
  ];
  return { key, data: [step, prompt], heading, work, running: snapshot?.open, undo, rollBack };
}

/**
 * @param {Action} action
 * @param {boolean} several
 * @returns {[string, ...import("./dom.js").Child[]][]}
 */
function story(action, several) {
  const { intent, state, answer, tier, rule, severity } = action;
  const decided = !["judging", "waiting"].includes(state) && (!answer || ["approved", "denied"].includes(answer));
  const grounds = [decided && `by ${judges[tier]}`, rule, severity && `${severity} severity`].filter(Boolean).join(" · ");
  const contents = intent.content ?? intent.body;
  return [
    ["Intent", el("code", "", several ? title({ actions: [action] }) : intent.type), el("span", "muted", `${contents ? ` · ${size(contents.size)}` : ""} · ${action.id}`)],
    ["Subject", intent.subject],
    ["Verdict", ...verdict(action).map(chip), el("span", "muted", grounds)],
    ["Reason", action.reason],
    ["Error", action.error],
  ];
}
