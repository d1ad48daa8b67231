// The list of steps, of one session or of all. It holds one page, however long history is.

import { Failure, asPath, get } from "./api.js";
import { byId, changes, el, fill, part, prose } from "./dom.js";
import { go, here, href, isAt, placeOf, slide } from "./place.js";
import { chip, clock, complaint, count, day, extent, fate, hue, isUndone, origin, sessionName, title, tone, verdict } from "./words.js";

const pageSize = 100;
const list = part("steps"), query = byId("query", HTMLInputElement), reads = byId("reads", HTMLInputElement);
const differs = changes();

export const filter = { session: "", search: "", reads: false };

/** @typedef {{before?: string, at?: number}} Start where a page begins; {} follows the present */

/** @type {Start[]} the pages that led to this one, and then its own */
let starts = [{}];
/** @type {TimelinePage} */
let page = { steps: [] };
let newest = 0, kept = 0, turning = false;
let loading = Promise.resolve();

const start = () => starts.at(-1) ?? {};
const live = () => !start().before && !start().at;
const position = (place = here()) => page.steps.findIndex((step) => isAt(step, place));
const selectedRow = () => list.querySelector('[aria-selected="true"]');

/** @param {Status} status */
export function noteExtent(status) {
  [newest, kept] = [status.last_snapshot, status.last_snapshot + 1 - status.first_snapshot];
  drawFooter();
}

/** Loads wait in line, so that each caller finds the page that it asked for, or a later one. */
function load() {
  loading = loading.then(async () => {
    let trouble;
    try {
      page = await get("timeline", { ...filter, ...start(), limit: pageSize });
    } catch (error) {
      if (error instanceof Failure && error.status === 0) return; // what is there is still worth reading
      [page, trouble] = [{ steps: [] }, complaint(error)];
    }
    const offset = selectedRow()?.getBoundingClientRect().top;
    if (differs([page, filter, trouble?.textContent, day(new Date().toISOString())])) fill(list, ...(trouble ? [trouble] : draw()));
    highlight();
    drawFooter();
    // Steps that come in above must not move what is being read.
    if (offset !== undefined && list.scrollTop > 0) list.scrollTop += (selectedRow()?.getBoundingClientRect().top ?? offset) - offset;
  });
  return loading;
}

/**
 * @param {Place} place
 * @param {boolean} arriving false if only history has moved on
 */
export async function showTimeline(place, arriving) {
  const session = place.session ?? "", other = session !== filter.session;
  if (other) startAfresh(session, {});
  if (other || !arriving || position(place) < 0) await load();
  if (href(place) !== href(here())) return;
  if (arriving && Number(place.step) > 0 && position(place) < 0) {
    startAfresh(session, { at: Number(place.step) });
    await load();
  }
  highlight();
  if (arriving) selectedRow()?.scrollIntoView({ block: "nearest" });
  if (!session && !place.step && !place.intent && !turning) select(page.steps[0]);
}

/**
 * @param {string} session
 * @param {Start} from
 */
function startAfresh(session, from) {
  Object.assign(filter, { session, search: "" });
  [query.value, starts] = ["", [from]];
}

/**
 * Finds a step that need not be on this page.
 * @param {Place} place
 */
export async function stepAt(place) {
  const listed = page.steps[position(place)];
  if (listed) return { step: listed, prompt: promptOf(listed) };
  /** @type {Query} */
  let from = place.step ? { at: place.step, limit: 20 } : { session: place.by, reads: true, limit: 1000 };
  for (;;) {
    /** @type {TimelinePage} */
    const { steps, next } = await get("timeline", from);
    const step = steps.find((one) => isAt(one, place));
    if (step) return { step, prompt: step.snapshot?.prompt };
    if (!next) throw new Error("history has no such step");
    from = { ...from, at: undefined, before: next };
  }
}

/**
 * @param {Start[]} way
 * @param {0 | -1} [end] of the page, which is selected
 */
async function turnTo(way, end = 0) {
  [starts, turning] = [way, true];
  await load();
  turning = false;
  select(page.steps.at(end));
}

export const toNewest = () => turnTo([{}]);

export function toOlder() {
  if (page.next && !turning) void turnTo([...starts, { before: page.next }]);
}

/** @param {0 | -1} [end] */
export function toNewer(end) {
  if (live() || turning) return;
  // After a jump there is no page to return to. Half a page on, this one's top is still in view.
  const at = (start().at ?? newest) + pageSize / 2;
  void (starts.length > 1 ? turnTo(starts.slice(0, -1), end) : turnTo([at < newest ? { at } : {}]));
}

/** @param {number} by steps towards the past */
export function move(by) {
  const step = page.steps[position() + by];
  if (step) select(step);
  else if (by > 0) toOlder();
  else if (live() && filter.session) select(undefined); // the whole session comes first
  else toNewer(-1);
}

/** @param {0 | -1} end */
export const toEnd = (end) => select(page.steps.at(end));

/** @param {Step | undefined} step */
const select = (step) => slide({ session: filter.session, view: "steps", ...(step && placeOf(step)) });

function highlight() {
  const { session, step, intent } = here(), selected = page.steps[position()];
  const row = selected && document.getElementById(origin(selected).key);
  selectedRow()?.setAttribute("aria-selected", "false");
  row?.setAttribute("aria-selected", "true");
  list.setAttribute("aria-activedescendant", row?.id ?? "");
  const whole = Object.assign(part("whole"), { hidden: !session, href: href({ session }), ariaCurrent: String(!step && !intent) });
  fill(whole, "All changes of ", sessionName(session ?? ""));
}

function drawFooter() {
  const ids = page.steps.flatMap((step) => step.snapshot?.id ?? []);
  fill(part("range"), ids.length > 0 ? `#${ids.at(0)} to #${ids.at(-1)}` : `${count(kept, "snapshot")} in all`);
  byId("newest", HTMLButtonElement).disabled = byId("newer", HTMLButtonElement).disabled = live();
  byId("older", HTMLButtonElement).disabled = !page.next;
}

/**
 * Only snapshots keep a prompt, so another step borrows it from one of the same turn.
 * @param {Step} step
 */
function promptOf({ snapshot, actions: [action] }) {
  const twin = snapshot ?? page.steps.find((other) => other.snapshot && action?.turn && other.actions[0]?.turn === action.turn)?.snapshot;
  return twin?.prompt;
}

/** Parts the page where the day, the session or the prompt changes. */
function turns() {
  /** @type {{key: string, day: string, session: string, steps: Step[]}[]} */
  const all = [];
  for (const step of page.steps) {
    const { time, session } = origin(step);
    const key = JSON.stringify([day(time), session, step.actions[0]?.turn ?? step.snapshot?.prompt]);
    if (all.at(-1)?.key !== key) all.push({ key, day: day(time), session, steps: [] });
    all.at(-1)?.steps.push(step);
  }
  return all;
}

function draw() {
  const groups = turns().flatMap((turn, i, all) => {
    const prompt = turn.steps.map(promptOf).find(Boolean);
    const heading = el("header", "", !filter.session && sessionName(turn.session), !!prompt && prose(prompt));
    const group = el("div", `turn ${hue(turn.session)}`, heading, ...turn.steps.map(row));
    group.role = "group";
    group.ariaLabel = heading.textContent;
    return [turn.day !== all[i - 1]?.day && el("div", "day", turn.day), group];
  });
  const nothing = filter.search || filter.session || !live() ? "No step matches." : "Nothing has changed yet. Each command that changes the project will show up here.";
  return groups.length > 0 ? groups : [el("p", "nothing", nothing)];
}

/** @param {Step} step */
function row(step) {
  const { snapshot, actions: [action] } = step;
  const { key, time } = origin(step);
  const words = action ? verdict(action) : [snapshot?.kind !== "command" && snapshot?.kind, snapshot?.open && "open"].flatMap((word) => word || []);
  // To be allowed is the rule for what has changed something.
  const chips = words.filter((word) => !snapshot || word !== "allowed").map(chip);
  const element = el("div", `step ${snapshot ? snapshot.kind : `loose ${tone(words[0] ?? "")}`} ${snapshot && isUndone(snapshot) ? "undone" : ""}`,
    el("code", "clip", title(step).slice(0, 300)), el("time", "", clock(time)),
    el("span", "gist", ...chips, ...(snapshot ? [fate(snapshot), ...gist(snapshot)] : [el("span", "clip", action?.rule)])),
    el("span", "", snapshot && `#${snapshot.id}`));
  Object.assign(element, { id: key, role: "option", ariaSelected: "false" });
  // Not a click, which is lost if the list is redrawn while the button is down.
  element.addEventListener("mousedown", () => go({ session: filter.session, ...placeOf(step) }));
  return element;
}

/** @param {Snapshot} snapshot */
function gist(snapshot) {
  const counts = extent(snapshot);
  return [...counts, el("span", "clip", counts.length > 0 ? placesOf(snapshot) : snapshot.kind !== "mark" && "no change")];
}

/** @param {Snapshot} snapshot */
export const placesOf = ({ places, more_places: more }) => places.join(", ") + (more ? ", …" : "");

function search() {
  const id = /^#0*([1-9]\d*)$/.exec(query.value.trim())?.[1];
  if (id) {
    query.value = filter.search;
    go({ session: position({ step: id }) < 0 ? "" : filter.session, step: id });
    return;
  }
  Object.assign(filter, { search: asPath(query.value), reads: reads.checked });
  dispatchEvent(new Event("filtered"));
  void toNewest();
}

part("search").addEventListener("submit", (event) => {
  event.preventDefault();
  search();
  list.focus();
});
query.addEventListener("input", () => query.value === "" && filter.search !== "" && search());
reads.addEventListener("change", search);
part("newest").addEventListener("click", toNewest);
part("newer").addEventListener("click", () => toNewer());
part("older").addEventListener("click", toOlder);
