// Builds elements. Every string becomes text, with its invisible characters named.

/** @typedef {Node | string | false | undefined} Child */

const unseen = /([\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]|[^\P{Zs} ])/u;

/** @type {Record<string, string>} */
const escapes = { "\n": "\\n", "\r": "\\r", "\t": "\\t", "\x1b": "ESC" };

/**
 * @param {string} text
 * @param {string} [kept] the characters that are left to act
 */
export function visible(text, kept = "") {
  const fragment = document.createDocumentFragment();
  let plain = "";
  for (const [i, part] of text.split(unseen).entries()) {
    if (i % 2 === 0 || kept.includes(part)) {
      plain += part;
      continue;
    }
    const name = document.createElement("span");
    name.className = "unseen";
    name.textContent = escapes[part] ?? `U+${(part.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;
    fragment.append(plain, name);
    plain = "";
  }
  fragment.append(plain);
  return fragment;
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => (!child ? [] : typeof child === "string" ? visible(child) : child)));
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {string} classes
 * @param {Child[]} children
 */
export function el(tag, classes, ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  fill(element, ...children);
  return element;
}

/**
 * Text of several lines.
 * @param {string} text
 */
export const block = (text, classes = "") => el("pre", `block ${classes}`, visible(text, "\n\t"));

/**
 * @param {string} classes
 * @param {() => void} act
 * @param {Child[]} children
 */
export function button(classes, act, ...children) {
  const element = el("button", classes, ...children);
  element.type = "button";
  element.addEventListener("click", act);
  return element;
}

/**
 * A table of the facts that have a value.
 * @param {[string, ...Child[]][]} rows
 */
export function facts(rows) {
  const known = rows.filter(([, ...value]) => value.some(Boolean));
  return known.length > 0 && el("dl", "facts", ...known.flatMap(([name, ...value]) => [el("dt", "", name), el("dd", "", ...value)]));
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no ${id}`);
  return element;
}

/** @param {string} id */
export const part = (id) => byId(id, HTMLElement);

/** Returns a test of whether a value differs from the last. Redrawing costs the focus and any selected text. */
export function changes() {
  let last = "";
  return (/** @type {unknown} */ value) => last !== (last = JSON.stringify(value ?? null));
}

/** @param {Child[]} children */
export function toast(...children) {
  const dismiss = () => fill(part("toast"));
  fill(part("toast"), ...children, button("quiet", dismiss, "Dismiss"));
}
