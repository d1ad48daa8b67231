// Branches: their list on the first page, and dropping and restoring them.

import { get, post } from "./api.js";
import { button, el, fill, keyed, part, toast } from "./dom.js";
import { link } from "./place.js";
import { chip, complaint, period } from "./words.js";

/** Returns the live branches, and of each other name the one that a restore would bring back. */
export async function readBranches() {
  /** @type {{branches: Branch[]}} */
  const { branches } = await get("branches");
  const rank = (/** @type {Branch} */ { dropped }) => (dropped ? Date.parse(dropped) : Infinity);
  return branches.filter((one) => !branches.some((other) => other.name === one.name && rank(other) > rank(one)));
}

/** @param {Branch} branch */
export const madeAt = ({ created, snapshot }) => `${period(created, created)} · from #${snapshot}`;

/** @param {Branch[]} branches */
export function branchList(branches) {
  const rows = branches.toSorted((a, b) => Number(!!a.dropped) - Number(!!b.dropped)).map((branch) =>
    keyed(`branch ${branch.name}`, link(`author branch hue-none ${branch.dropped ? "undone" : ""}`, { branch: branch.name },
      el("span", "gist", el("b", "clip", branch.name), !!branch.dropped && chip("dropped")), el("time", "", madeAt(branch)))));
  return rows.length > 0 ? [el("h2", "", "Branches"), el("div", "rows", ...rows)] : [];
}

/**
 * It asks for no confirmation, since it loses nothing.
 * @param {string} name
 */
export function drop(name) {
  return act(name, "drop", el("span", "", `Dropped the branch ${name}.`), button("", () => restore(name), "Bring it back"));
}

/** @param {string} name */
export const restore = (name) => act(name, "restore", el("span", "", `Restored the branch ${name}.`));

/**
 * The audit log tells the page of the result.
 * @param {string} name
 * @param {string} verb
 * @param {Element[]} done
 */
async function act(name, verb, ...done) {
  fill(part("toast"));
  try {
    await post(`branches/${encodeURIComponent(name)}/${verb}`, {});
    toast(...done);
  } catch (error) {
    toast(complaint(error));
  }
}
