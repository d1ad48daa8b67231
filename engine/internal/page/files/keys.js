// The keyboard. No single key changes the project or answers a request.

import { focusApproval } from "./approvals.js";
import { byId, part } from "./dom.js";
import { previewRollback, previewUndo, undoable } from "./restore.js";
import { move, selection, toEnd, toNewer, toNewest, toOlder } from "./timeline.js";

const list = part("steps");
const showKeys = () => byId("keys", HTMLDialogElement).showModal();

/** @param {() => void} act */
const inList = (act) => () => { list.focus(); act(); };

/** @param {(snapshot: Snapshot) => void} act */
const onSnapshot = (act) => () => {
  const snapshot = selection()?.snapshot;
  if (snapshot) act(snapshot);
};

/** @type {Record<string, () => void>} */
const anywhere = {
  j: inList(() => move(1)), k: inList(() => move(-1)), n: inList(toOlder), p: inList(toNewer), g: inList(toNewest),
  r: onSnapshot(({ id }) => previewRollback(id)),
  u: onSnapshot((snapshot) => undoable(snapshot) && previewUndo(snapshot.id)),
  a: focusApproval,
  s: () => part("sessions").querySelector("button")?.focus(),
  "/": () => byId("query", HTMLInputElement).select(),
  "?": showKeys,
  Escape: () => list.focus(),
};

/** @type {Record<string, () => void>} */
const listOnly = {
  ArrowDown: () => move(1), ArrowUp: () => move(-1), Home: () => toEnd(0), End: () => toEnd(-1), Enter: () => part("detail").focus(),
};

export function bindKeys() {
  part("show-keys").addEventListener("click", showKeys);
  document.addEventListener("keydown", (event) => {
    const typing = event.target instanceof HTMLInputElement && event.target.type !== "checkbox" && event.key !== "Escape";
    if (typing || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    const act = (event.target === list && listOnly[event.key]) || anywhere[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  });
}
