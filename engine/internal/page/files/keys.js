// The keyboard. No single key changes the project or answers a request.

import { focusApproval } from "./approvals.js";
import { shown } from "./detail.js";
import { layout } from "./diff.js";
import { byId, moveFocus, part } from "./dom.js";
import { go, here, isHome, slide } from "./place.js";
import { move, toEnd, toNewer, toNewest, toOlder } from "./timeline.js";

/** @typedef {Record<string, () => unknown>} Keys */

const list = part("steps"), sessions = part("sessions");
const showKeys = () => byId("keys", HTMLDialogElement).showModal();

/**
 * A narrow window has room for one pane, so the one that takes the focus comes to the front first.
 * @param {"steps" | undefined} view
 * @param {() => void} act
 */
const inPane = (view, act) => () => {
  const place = here();
  if (view || place.session || place.step || place.intent) slide({ ...place, view });
  part("app").dataset.pane = view ?? "detail";
  act();
};

/** @param {() => void} act */
const inList = (act) => inPane("steps", () => { list.focus(); act(); });

const toQuery = inPane("steps", () => byId("query", HTMLInputElement).select());

/** @type {Keys} */
const anywhere = { a: focusApproval, s: () => go({}), t: () => go({ view: "steps" }), "?": showKeys };

/** @type {Keys} */
const atHome = {
  j: () => moveFocus(sessions, 1), k: () => moveFocus(sessions, -1), ArrowDown: () => moveFocus(sessions, 1), ArrowUp: () => moveFocus(sessions, -1),
  "/": toQuery, Escape: () => sessions.focus(),
};

/** @type {Keys} */
const inChanges = {
  f: inPane(undefined, () => shown.review?.focusSearch()), v: () => shown.review?.setSplit(!layout.split),
  "]": () => shown.review?.moveFile(1), "[": () => shown.review?.moveFile(-1),
};

/** @type {Keys} */
const inBranch = { ...inChanges, m: () => shown.subject?.merge?.(), Escape: () => part("detail").focus() };

/** @type {Keys} */
const inHistory = {
  ...inChanges,
  j: inList(() => move(1)), k: inList(() => move(-1)), n: inList(toOlder), p: inList(toNewer), g: inList(toNewest), Escape: inList(() => {}), "/": toQuery,
  r: () => shown.subject?.rollBack?.(), u: () => shown.subject?.undo?.(), x: () => shown.review?.undoFile(),
};

/** @type {Keys} */
const listOnly = {
  ArrowDown: () => move(1), ArrowUp: () => move(-1), Home: () => toEnd(0), End: () => toEnd(-1), Enter: inPane(undefined, () => part("detail").focus()),
};

export function bindKeys() {
  part("show-keys").addEventListener("click", showKeys);
  document.addEventListener("keydown", (event) => {
    const typing = event.target instanceof HTMLInputElement && event.target.type !== "checkbox" && event.key !== "Escape";
    // Many keyboards need AltGr for a bracket.
    const modified = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    if (typing || modified || document.querySelector("dialog[open]")) return;
    const act = (event.target === list && listOnly[event.key]) || (isHome(here()) ? atHome : here().branch ? inBranch : inHistory)[event.key] || anywhere[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  });
}
