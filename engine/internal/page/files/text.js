// Turns any string into text that shows what it is. Invisible characters are named, unless they are part
// of an emoji or a word, and right-to-left words read in their own order without moving what is beside them.

const letterOf = (/** @type {string[]} */ ...scripts) => String.raw`[[\p{L}\p{M}]&&[${scripts.map((name) => String.raw`\p{scx=${name}}`).join("")}]]`;

const joiner = String.raw`[\u200c\u200d]`;
const joining = letterOf("Arabic", "Syriac", "Devanagari", "Bengali", "Gurmukhi", "Gujarati", "Oriya", "Tamil", "Telugu", "Kannada", "Malayalam", "Sinhala");
const invisible = String.raw`[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800[\p{Zs}--\x20]]`;
const anyInvisible = new RegExp(invisible, "gv");

/** @type {RegExp | undefined} */
let unseen;

/**
 * Finds the invisible characters that are part of nothing, as its first group.
 * @param {string} text
 * @param {string} kept
 */
function unseenIn(text, kept) {
  if (text.match(anyInvisible)?.every((character) => kept.includes(character)) ?? true) return [];
  // It takes long to compile, and most text has no need of it.
  unseen ??= new RegExp(String.raw`(?=\p{Emoji})\p{RGI_Emoji}|${joining}${joiner}(?=${joining})|(${invisible})`, "gv");
  return text.matchAll(unseen);
}

const rightToLeft = letterOf("Hebrew", "Arabic", "Syriac", "Thaana", "Nko", "Adlam");
const word = String.raw`(?=\p{L})${rightToLeft}+(?:${joiner}${rightToLeft}+)*`;
const runs = {
  words: new RegExp(word, "gv"),
  phrases: new RegExp(String.raw`${word}(?:(?:[,.:;!?\u060c\u061b\u061f]? (?:\d+ )?|-)${word})*`, "gv"),
};

/** @type {Record<string, string>} */
const escapes = { "\n": "\\n", "\r": "\\r", "\t": "\\t", "\x1b": "ESC" };

/**
 * @typedef {object} Manner
 * @property {string} [kept] the characters that are left to act
 * @property {"words" | "phrases" | "browser"} [order] what reads from right to left as one; words keep the order of a command's arguments
 * @property {(from: number, to: number) => (Node | string)[]} [paint] draws a stretch that needs no care
 */

/**
 * @param {string} text
 * @param {Manner} [manner]
 */
export function visible(text, { kept = "", order = "phrases", paint = (from, to) => [text.slice(from, to)] } = {}) {
  const fragment = document.createDocumentFragment();
  const put = (/** @type {ParentNode} */ parent, /** @type {number} */ from, /** @type {number} */ to) => {
    let at = from;
    for (const { 1: character, index } of unseenIn(text.slice(from, to), kept)) {
      if (!character || kept.includes(character)) continue;
      parent.append(...paint(at, from + index), named(character));
      at = from + index + character.length;
    }
    parent.append(...paint(at, to));
  };
  let done = 0;
  for (const { 0: run, index } of order === "browser" ? [] : text.matchAll(runs[order])) {
    put(fragment, done, index);
    done = index + run.length;
    put(fragment.appendChild(document.createElement("bdi")), index, done);
  }
  put(fragment, done, text.length);
  return fragment;
}

/** @param {string} character */
function named(character) {
  const name = document.createElement("span");
  name.className = "unseen";
  name.textContent = escapes[character] ?? `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;
  return name;
}
