// The list of branches and sessions, on which the page opens.

import { get } from "./api.js";
import { branchList, readBranches } from "./branches.js";
import { button, changes, el, keyed, part, prose, refill } from "./dom.js";
import { link } from "./place.js";
import { chip, count, extent, hue, origin, period, sessionName } from "./words.js";

const list = part("sessions");
const differs = changes();
const pageSize = 100;
let wanted = pageSize;

/**
 * Reads pages of sessions until there are enough.
 * @param {(sessions: Author[]) => boolean} enough
 * @param {number} limit
 */
async function readSessions(enough, limit) {
  /** @type {Author[]} */
  const all = [];
  for (let offset = 0; ; ) {
    /** @type {{sessions: Author[], total: number, next?: number}} */
    const { sessions, total, next } = await get("timeline/sessions", { offset, limit });
    all.push(...sessions);
    if (!next || enough(all)) return { all, total };
    offset = next;
  }
}

/** @param {string} name */
export async function findSession(name) {
  const named = (/** @type {Author} */ author) => author.name === name;
  return (await readSessions((all) => all.some(named), pageSize)).all.find(named);
}

/** Returns the name that "last" stands for, if the session has done anything. */
export async function newestSession() {
  /** @type {TimelinePage} */
  const { steps: [step] } = await get("timeline", { session: "last", reads: true, limit: 1 });
  return step && origin(step).session;
}

export async function loadSessions() {
  /** @type {[{all: Author[], total: number}, {sessions: Session[]}, Branch[]]} */
  const [{ all, total }, { sessions: open }, branches] = await Promise.all([
    readSessions(({ length }) => length >= wanted, pageSize), get("sessions"), readBranches(),
  ]);
  // Open sessions keep their places, or two at work would keep swapping under the pointer.
  const place = (/** @type {Author} */ { name }) => open.findIndex((session) => session.name === name) + 1 || open.length + 1;
  all.sort((a, b) => place(a) - place(b));
  const offRecord = open.filter(({ otr }) => otr).map(({ name }) => name);
  if (!differs([all, offRecord, total, branches])) return;
  const more = () => {
    wanted += pageSize;
    void loadSessions();
  };
  refill(list, ...branchList(branches), el("h2", "", "Sessions"),
    all.length === 0 && el("p", "nothing", "Nothing has changed yet. Each agent or terminal that changes the project will show up here."),
    all.length > 0 && el("div", "rows", ...all.map((author) => row(author, offRecord.includes(author.name)))),
    total > all.length && keyed(" more", button("", more, `Show more of the other ${count(total - all.length, "session")}`)));
}

/** @param {Author} author */
export const standing = ({ open, undone, blocked }) => [
  open && chip("at work"), undone !== "no" && chip(undone === "yes" ? "undone" : "partly undone"), blocked > 0 && el("span", "chip bad", `${blocked} blocked`),
];

/**
 * @param {Author} author
 * @param {boolean} offRecord
 */
function row(author, offRecord) {
  const { name, agent, prompt, first, last, snapshots, undone } = author;
  return keyed(name, link(`author ${hue(name)} ${undone === "yes" ? "undone" : ""}`, { session: name },
    el("span", "gist", sessionName(name), agent, ...standing(author), offRecord && chip("off the record")),
    el("time", "", period(first, last)),
    prompt ? prose(prompt) : el("span", "muted", "No prompt"),
    el("span", "gist", el("span", "", count(snapshots, "step")), ...extent(author))));
}
