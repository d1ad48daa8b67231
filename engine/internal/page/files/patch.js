// The lines of a patch: their numbers, the edits that they belong to, and which of them are on show.

/** So many unchanged lines are shown around an edit, as in the daemon's patches. */
const context = 3;

/** @param {string} patch in git's format; a change of type is two of them */
export const linesOf = (patch) => number(Diff.parsePatch(patch).flatMap(({ hunks }) => hunks));

/**
 * Compares two texts. If that takes too long, all of one gives way to all of the other.
 * @param {string} before
 * @param {string} after
 */
export function linesBetween(before, after) {
  const hunksOf = (/** @type {string} */ a, /** @type {string} */ b) => Diff.structuredPatch("", "", a, b, "", "", { context: Infinity, timeout: 300 })?.hunks;
  const signed = (/** @type {string} */ sign, /** @type {string} */ text) => (text.match(/[^\n]*\n|[^\n]+/g) ?? []).map((line) => sign + line.replace(/\n$/, ""));
  return number(hunksOf(before, after) ?? [{ oldStart: 1, newStart: 1, lines: [...signed("-", before), ...signed("+", after)] }]);
}

/**
 * Edits are counted as the daemon does: each unbroken run of changed lines is one.
 * @param {Hunk[]} hunks
 */
function number(hunks) {
  /** @type {Line[]} */
  const lines = [];
  let edit = -1;
  for (const hunk of hunks) {
    let before = hunk.oldStart, after = hunk.newStart, editing = false;
    for (const raw of hunk.lines) {
      const sign = raw.charAt(0), cr = raw.endsWith("\r"), last = lines.at(-1);
      if (sign === "\\") {
        if (last) Object.assign(last, { unended: true, cr: false, text: last.cr ? `${last.text}\r` : last.text });
        continue;
      }
      if (sign !== " " && !editing) edit++;
      editing = sign !== " ";
      lines.push({ sign, text: raw.slice(1, cr ? -1 : undefined), cr, before: sign === "+" ? 0 : before++, after: sign === "-" ? 0 : after++, edit: editing ? edit : -1 });
    }
  }
  return lines;
}

/** @type {Record<string, string>} the modes that git knows */
const kinds = { 100644: "plain file", 100755: "executable", 120000: "symlink" };

/**
 * Says what a file is, or has become, unless it is plain throughout. Its lines do not show that.
 * @param {string} patch
 */
export function kindOf(patch) {
  const named = [...patch.matchAll(/(?:^|\n)(?:(?:old|new|new file|deleted file) mode|index \S+) (\d+)(?=\n)/g)].map(([, mode]) => kinds[mode ?? ""]);
  return named.some((kind) => kind !== kinds[100644]) ? named.join(" → ") : "";
}

/**
 * Names the ends of the lines, unless they are plain.
 * @param {Line[]} lines
 */
export function lineEnds(lines) {
  if (!lines.some((line) => line.cr)) return "";
  return lines.every((line) => line.cr || line.unended) ? "CRLF" : "CRLF and LF";
}

/**
 * The lines near an edit or asked for, with a gap for each stretch of the others.
 * @param {Line[]} lines
 * @param {boolean} whole whether they are all that the file has
 * @param {Gap[]} opened
 */
export function onShow(lines, whole, opened) {
  /** @type {(Line | Gap)[]} */
  const shown = [];
  let next = 1;
  for (const [i, line] of lines.entries()) {
    const near = lines.slice(Math.max(0, i - context), i + context + 1).some(({ edit }) => edit >= 0);
    if (whole && !near && !opened.some(({ from, to }) => from <= line.before && line.before <= to)) continue;
    if (line.before > next) shown.push({ from: next, to: line.before - 1 });
    if (line.before > 0) next = line.before + 1;
    shown.push(line);
  }
  const mayGoOn = lines.length >= context && lines.slice(-context).every(({ edit, unended }) => edit < 0 && !unended);
  const end = whole ? (lines.at(-1)?.before ?? 0) : mayGoOn ? Infinity : 0;
  if (end >= next) shown.push({ from: next, to: end });
  return shown;
}

/**
 * Puts each removed line beside the added one that takes its place.
 * @param {Line[]} lines
 * @returns {Map<Line, Line>} in both directions
 */
export function twinsOf(lines) {
  const twins = new Map();
  for (const edit of Map.groupBy(lines.filter((line) => line.edit >= 0), (line) => line.edit).values()) {
    const added = edit.filter(({ sign }) => sign === "+");
    for (const [i, removed] of edit.filter(({ sign }) => sign === "-").slice(0, added.length).entries()) twins.set(removed, added[i]).set(added[i], removed);
  }
  return twins;
}

/** A mark must not end within a word, a flag or a joined emoji. */
const token = /[\p{L}\p{N}_][\p{L}\p{M}\p{N}_\p{Join_Control}]*|\s+|\p{RI}{2}|.(?:\p{M}|\p{Emoji_Modifier}|\u200d.)*/gsu;

const words = (/** @type {string} */ text) => text.match(token) ?? [];

/**
 * Finds the words of a line that its twin lacks. There are none if the two have little in common.
 * @param {string} text
 * @param {string} twin
 */
export function changedWords(text, twin) {
  /** @type {Stretch[]} */
  const marks = [];
  let at = 0, same = 0;
  for (const { value, added, removed } of Diff.diffArrays(words(text), words(twin), { maxEditLength: 80 }) ?? []) {
    const piece = value.join("");
    if (added) continue;
    if (removed) marks.push({ from: at, to: at + piece.length, kind: "" });
    else same += piece.trim().length;
    at += piece.length;
  }
  return same * 3 >= Math.min(text.trim().length, twin.trim().length) ? marks : [];
}
