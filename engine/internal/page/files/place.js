// What the page shows is in the fragment of its URL, such as #session=claude-3&step=12&file=src/a.go.

import { el } from "./dom.js";

const names = /** @type {const} */ (["branch", "session", "view", "step", "intent", "by", "file"]);

/** @returns {Place} */
export function here() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(names.flatMap((name) => (given.get(name) ? [[name, given.get(name)]] : [])));
}

/** @param {Place} place */
export function href(place) {
  const pairs = names.flatMap((name) => (place[name] ? [[name, place[name]]] : []));
  return `#${new URLSearchParams(pairs).toString().replaceAll("%2F", "/")}`;
}

/** @param {Place} place */
export const go = (place) => location.assign(href(place));

/**
 * Goes somewhere without a stop for the Back button.
 * @param {Place} place
 */
export const slide = (place) => location.replace(href(place));

/** @param {Place} place */
export const isHome = ({ branch, session, view, step, intent }) => !(branch || session || view || step || intent);

/**
 * @param {string} classes
 * @param {Place} place
 * @param {import("./dom.js").Child[]} children
 */
export const link = (classes, place, ...children) => Object.assign(el("a", classes, ...children), { href: href(place) });

/**
 * An intent is looked up among those of its session.
 * @param {Step} step
 * @returns {Place}
 */
export const placeOf = ({ snapshot, actions: [action] }) => (snapshot ? { step: String(snapshot.id) } : { intent: action?.id, by: action?.session });

/**
 * An intent's URL goes on working once the intent has opened a snapshot.
 * @param {Step} step
 * @param {Place} place
 */
export const isAt = (step, place) => (place.step ? String(step.snapshot?.id) === place.step : step.actions.some(({ id }) => id === place.intent));
