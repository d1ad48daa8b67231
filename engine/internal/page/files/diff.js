// Draws a patch in git's format.

import { button, el, visible } from "./dom.js";
import { number } from "./words.js";

/** So many lines are drawn at a time, and so much of each. */
const batch = 400, width = 2000;

/** @typedef {{sign: string, text: string, before: string, after: string, twin?: string}} Line */

/** @param {Patch | undefined} patch */
export function drawPatch(patch) {
  const lines = parse(patch?.patch ?? "");
  if (lines.length === 0) return el("p", "muted", patch?.unknown ?? (patch?.binary ? "It is binary, or too large to compare." : "No line differs."));
  pair(lines);
  const element = el("div", "");
  const drawFrom = (/** @type {number} */ from) => {
    element.append(...lines.slice(from, from + batch).map(drawLine));
    const left = lines.length - from - batch;
    const more = el("p", "", button("", () => { more.remove(); drawFrom(from + batch); }, `Show more of the other ${number(left)} lines`));
    if (left > 0) element.append(more);
  };
  drawFrom(0);
  return element;
}

/** @param {string} patch */
function parse(patch) {
  /** @type {Line[]} */
  const lines = [];
  let before = 0, after = 0, inHunk = false;
  for (const line of patch.split("\n")) {
    const sign = line.charAt(0), hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    // A change of type is two patches, each with its header.
    inHunk = hunk !== null || (inHunk && line !== "" && !line.startsWith("diff "));
    if (!inHunk) continue;
    lines.push({
      sign, text: hunk ? line : line.slice(1),
      before: " -".includes(sign) ? String(before++) : "", after: " +".includes(sign) ? String(after++) : "",
    });
  }
  return lines;
}

/**
 * Where some lines are replaced by as many, gives each the text of its counterpart.
 * @param {Line[]} lines
 */
function pair(lines) {
  for (let start = 0; start < lines.length; ) {
    let middle = start;
    while (lines[middle]?.sign === "-") middle++;
    let end = middle;
    while (lines[end]?.sign === "+") end++;
    for (let i = 0; i < middle - start && middle - start === end - middle; i++) {
      const [old, fresh] = [lines[start + i], lines[middle + i]];
      if (old && fresh) [old.twin, fresh.twin] = [fresh.text, old.text];
    }
    start = Math.max(end, start + 1);
  }
}

/** @param {Line} line */
function drawLine({ sign, text, before, after, twin }) {
  if (sign === "@" || sign === "\\") return el("pre", "hunk", visible(text.trim().slice(0, width), "\t"));
  const code = el("code", "", ...stress(text.slice(0, width), twin?.slice(0, width)));
  if (text.length > width) {
    code.append(button("quiet", () => code.replaceChildren(visible(text, "\t")), `… ${number(text.length - width)} more`));
  }
  return el("div", `line ${{ "+": "good", "-": "bad" }[sign] ?? ""}`, el("span", "", before), el("span", "", after), el("span", "", sign), code);
}

/**
 * Marks the words between what a line has in common with its counterpart at either end.
 * @param {string} text
 * @param {string | undefined} twin
 */
function stress(text, twin = text) {
  const split = (/** @type {string} */ line) => line.match(/[\p{L}\p{M}\p{N}_]+|./gsu) ?? [];
  const [own, other] = [split(text), split(twin)];
  const shorter = Math.min(own.length, other.length);
  let head = 0, tail = 0;
  while (head < shorter && own[head] === other[head]) head++;
  while (head + tail < shorter && own.at(-1 - tail) === other.at(-1 - tail)) tail++;
  const piece = (/** @type {number} */ from, /** @type {number} */ to) => visible(own.slice(from, to).join(""), "\t");
  if (head + tail === 0 || head + tail === own.length) return [visible(text, "\t")];
  return [piece(0, head), el("mark", "", piece(head, own.length - tail)), piece(own.length - tail, own.length)];
}
