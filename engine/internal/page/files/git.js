// Names the files of a git directory in git's terms, as "parallax undo" does.

import { count } from "./words.js";

const mostParts = 12;

/** @type {[RegExp, string][]} what is left out is housekeeping */
const parts = [
  [/^refs\/heads\/(.+)/s, "branch $1"], [/^refs\/tags\/(.+)/s, "tag $1"], [/^refs\/remotes\/(.+)/s, "remote-tracking branch $1"],
  [/^(logs\/)?refs\/stash$/, "the stash"], [/^refs\/.*/s, "other refs"], [/^packed-refs$/, "packed refs"], [/^HEAD$/, "HEAD"],
  [/^(index|config)$/, "the $1"], [/^(objects|worktrees)(\/.*)?$/s, "$1"], [/^modules(\/.*)?$/s, "submodules"],
];

/**
 * Returns the git directory that a path lies in, or "". Hooks and info/ are ordinary files, as they are to an undo.
 * @param {string} path
 */
export const gitFolderOf = (path) => /^((?:[^/]*\/)*?\.git\/)(?!hooks\/|info\/)/.exec(path)?.[1] ?? "";

/**
 * @param {string} folder
 * @param {Outcome["changes"]} changes in it
 */
export function gitParts(folder, changes) {
  const named = [...new Set(changes.flatMap(({ path }) => {
    const name = path.slice(folder.length), part = parts.find(([pattern]) => pattern.test(name));
    return part ? name.replace(...part) : [];
  }))];
  const listed = named.length > mostParts ? [...named.slice(0, mostParts), "and more"] : named;
  const entries = changes.reduce((all, change) => all + 1 + (change.entries ?? 0), 0);
  return ` (${count(entries, "entry", "entries")})${listed.length > 0 ? `: ${listed.join(", ")}` : ""}`;
}
