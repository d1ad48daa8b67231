// Builds elements. Every string becomes text, with its invisible characters named.

import { visible } from "./text.js";

/** @typedef {Node | string | false | undefined} Child */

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
 * @param {import("./text.js").Manner["order"]} [order]
 */
export const block = (text, order) => el("pre", "block", visible(text, { kept: "\n\t", order }));

/**
 * What a person wrote, in the direction of their language.
 * @param {string} text
 */
export const prose = (text) => Object.assign(el("span", "prose", visible(text.replace(/\s+/g, " "), { order: "browser" })), { dir: "auto" });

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
  return (/** @type {unknown} */ value) => {
    const before = last;
    last = JSON.stringify(value ?? null);
    return last !== before;
  };
}

/**
 * Like fill, but the focus stays, or goes to the new element with the same key.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function refill(parent, ...children) {
  const focused = document.activeElement;
  const within = focused instanceof HTMLElement && parent.contains(focused);
  fill(parent, ...children);
  if (!within) return;
  const heir = focused.isConnected ? focused : parent.querySelector(`[data-key="${CSS.escape(focused.dataset.key ?? "")}"]`);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/**
 * @template {HTMLElement} T
 * @param {string} key
 * @param {T} element
 */
export function keyed(key, element) {
  element.dataset.key = key;
  return element;
}

/**
 * Moves the focus along the links and buttons in an element.
 * @param {Element} parent
 * @param {1 | -1} by
 */
export function moveFocus(parent, by) {
  const stops = [...parent.querySelectorAll("a, button")];
  const next = stops[Math.max(0, stops.findIndex((stop) => stop === document.activeElement) + by)];
  if (next instanceof HTMLElement) next.focus();
}

/** @param {Child[]} children */
export function toast(...children) {
  const dismiss = () => fill(part("toast"));
  fill(part("toast"), ...children, button("quiet", dismiss, "Dismiss"));
}
