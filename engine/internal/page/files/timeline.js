// The list of steps. It holds one page, however long history is.

import { get } from "./api.js";
import { showDetail } from "./detail.js";
import { byId, changes, el, fill, part } from "./dom.js";
import { chip, clock, complaint, count, day, hue, origin, sessionName, tallies, title, tone, verdict } from "./words.js";

const pageSize = 100;
const list = part("steps");
const differs = changes();

export const filter = { session: "", path: "", reads: false };

/** @typedef {{before?: string, at?: number}} Start where a page begins; {} follows the present */

/** @type {Start[]} the pages that led to this one, and then its own */
let starts = [{}];
/** @type {TimelinePage} */
let page = { steps: [] };
/** @type {Step | undefined} */
let selected;
/** @type {"first" | "last" | undefined} what to select once the page has come */
let landing = "first";
let newest = 0, kept = 0, requests = 0;

const start = () => starts.at(-1) ?? {};
const live = () => !start().before && !start().at;
const ids = () => page.steps.flatMap((step) => step.snapshot?.id ?? []);
const position = () => page.steps.findIndex((step) => selected && origin(step).key === origin(selected).key);
const selectedRow = () => selected && document.getElementById(origin(selected).key);

export const selection = () => selected;

/** @param {Status} status */
export function noteExtent(status) {
  [newest, kept] = [status.last_snapshot, status.last_snapshot + 1 - status.first_snapshot];
  drawFooter();
}

export async function loadTimeline() {
  const request = ++requests;
  try {
    /** @type {TimelinePage} */
    const fresh = await get("timeline", { ...filter, ...start(), limit: pageSize });
    if (request !== requests) return;
    page = fresh;
    fill(part("trouble"));
  } catch (error) {
    if (request !== requests) return;
    if (landing) page = { steps: [] };
    fill(part("trouble"), complaint(error));
  }
  const offset = selectedRow()?.getBoundingClientRect().top;
  if (differs([page, filter, day(new Date().toISOString())])) draw();
  drawFooter();
  if (landing || !selected) {
    select(page.steps.at(landing === "last" ? -1 : 0));
    landing = undefined;
    return;
  }
  highlight(page.steps[position()] ?? selected);
  // Steps that come in above must not move what is being read.
  if (offset !== undefined && list.scrollTop > 0) list.scrollTop += (selectedRow()?.getBoundingClientRect().top ?? offset) - offset;
}

/**
 * @param {Start[]} way
 * @param {"first" | "last"} end
 */
function go(way, end = "first") {
  [starts, landing] = [way, end];
  return loadTimeline();
}

export const toNewest = () => go([{}]);

/** @param {number} id */
export const toSnapshot = (id) => go([{ at: id }]);

export function toOlder() {
  if (page.next && !landing) void go([...starts, { before: page.next }]);
}

/** @param {"first" | "last"} [end] */
export function toNewer(end) {
  if (live() || landing) return;
  // After a jump there is no page to return to. Half a page on, this one's top is still in view.
  const at = (start().at ?? newest) + pageSize / 2;
  void (starts.length > 1 ? go(starts.slice(0, -1), end) : go([at < newest ? { at } : {}]));
}

/** @param {number} by steps towards the past */
export function move(by) {
  const step = page.steps[position() + by];
  if (step) select(step);
  else if (by > 0) toOlder();
  else toNewer("last");
}

/** @param {0 | -1} end */
export const toEnd = (end) => select(page.steps.at(end));

/** @param {Step | undefined} step */
function select(step) {
  highlight(step);
  selectedRow()?.scrollIntoView({ block: "nearest" });
}

/** @param {Step | undefined} step */
function highlight(step) {
  selectedRow()?.setAttribute("aria-selected", "false");
  selected = step;
  selectedRow()?.setAttribute("aria-selected", "true");
  list.setAttribute("aria-activedescendant", selectedRow()?.id ?? "");
  showDetail(step, step && promptOf(step));
}

function drawFooter() {
  const [top, bottom] = [ids().at(0), ids().at(-1)];
  fill(part("range"), top && bottom ? `#${top} to #${bottom}, of ${count(kept, "snapshot")}` : `${count(kept, "snapshot")} in all`);
  byId("newest", HTMLButtonElement).disabled = byId("newer", HTMLButtonElement).disabled = live();
  byId("older", HTMLButtonElement).disabled = !page.next;
}

/**
 * Only snapshots keep a prompt, so another step borrows it from one of the same turn.
 * @param {Step} step
 */
function promptOf({ snapshot, actions: [action] }) {
  const twin = snapshot ?? page.steps.find((other) => other.snapshot && action?.turn && other.actions[0]?.turn === action.turn)?.snapshot;
  return twin?.prompt?.replace(/\s+/g, " ");
}

/** Parts the page where the day, the session or the prompt changes. */
function turns() {
  /** @type {{key: string, day: string, session: string, steps: Step[]}[]} */
  const all = [];
  for (const step of page.steps) {
    const { time, session } = origin(step);
    const key = JSON.stringify([day(time), session, step.actions[0]?.turn]);
    if (all.at(-1)?.key !== key) all.push({ key, day: day(time), session, steps: [] });
    all.at(-1)?.steps.push(step);
  }
  return all;
}

function draw() {
  const groups = turns().flatMap((turn, i, all) => {
    const prompt = turn.steps.map(promptOf).find(Boolean);
    const heading = el("header", "", sessionName(turn.session), !!prompt && el("span", "clip", `“${prompt}”`));
    const group = el("div", `turn ${hue(turn.session)}`, heading, ...turn.steps.map(row));
    group.role = "group";
    group.ariaLabel = heading.textContent;
    return [turn.day !== all[i - 1]?.day && el("div", "day", turn.day), group];
  });
  const nothing = filter.path || filter.session || !live() ? "No step matches." : "Nothing has changed yet. Each command that changes the project will show up here.";
  fill(list, ...groups, groups.length === 0 && el("p", "nothing", nothing));
}

/** @param {Step} step */
function row(step) {
  const { snapshot, actions: [action] } = step;
  const { key, time } = origin(step);
  const words = action ? verdict(action) : [snapshot?.kind !== "command" && snapshot?.kind, snapshot?.open && "open"].flatMap((word) => word || []);
  const element = el("div", `step ${snapshot ? snapshot.kind : `loose ${tone(words[0] ?? "")}`}`,
    el("code", "clip", title(step).slice(0, 300)), el("time", "", clock(time)),
    el("span", "gist", ...words.map(chip), ...(snapshot ? extent(snapshot) : [el("span", "clip", action?.rule)])),
    el("span", "", snapshot && `#${snapshot.id}`));
  Object.assign(element, { id: key, role: "option", ariaSelected: "false" });
  // Not a click, which is lost if the list is redrawn while the button is down.
  element.addEventListener("mousedown", () => highlight(step));
  return element;
}

/** @param {Snapshot} snapshot */
function extent({ kind, created, modified, deleted, renamed, places, more_places: more }) {
  const counts = tallies({ created, modified, deleted, renamed }).map(({ what, text }) => el("span", `toned ${tone(what)}`, text));
  const where = counts.length > 0 ? places.join(", ") + (more ? ", …" : "") : kind !== "mark" && "no change";
  return [...counts, el("span", "clip", where)];
}
