// How numbers, times, sessions, steps and failures are put.

import { Failure } from "./api.js";
import { el } from "./dom.js";

/** @param {number} n */
export const number = (n) => n.toLocaleString("en");

/**
 * @param {number} n
 * @param {string} one
 */
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

const clockFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const minuteFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" });
const dayFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** @param {string | number} time */
export const clock = (time) => clockFormat.format(new Date(time));

/** @param {string} time */
export function day(time) {
  const name = dayFormat.format(new Date(time));
  return name === dayFormat.format() ? "Today" : name;
}

/**
 * @param {string} first
 * @param {string} last
 */
export function period(first, last) {
  const minutes = Math.round((Date.parse(last) - Date.parse(first)) / 60_000);
  const length = minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return `${day(first)}, ${minuteFormat.format(new Date(first))}${minutes > 0 ? ` · ${length}` : ""}`;
}

/** @type {Map<string, string>} dealt in turn, since hashes of so few would often be the same */
const hues = new Map();

/** @param {string} session */
export function hue(session) {
  if (session && !hues.has(session)) hues.set(session, `hue-${hues.size % 6}`);
  return hues.get(session) ?? "hue-none";
}

/** @param {string} session */
export const sessionName = (session) => el("span", `session clip ${hue(session)}`, session || "No session");

/** @type {Record<string, string>} */
const tones = {
  created: "good", restored: "good", allowed: "good", approved: "good",
  overwritten: "bad", modified: "warn", markers: "warn", waiting: "warn", outside: "warn", "agent asked": "warn",
  deleted: "bad", removed: "bad", blocked: "bad", denied: "bad", "timed out": "bad", failed: "bad", rejected: "bad", conflict: "bad", problem: "bad",
  renamed: "accent", running: "accent", open: "accent", "at work": "accent", rollback: "accent", undo: "accent", merge: "accent",
};

/** @param {string} word */
export const tone = (word) => tones[word] ?? "plain";

/** @param {string} word */
export const chip = (word) => el("span", `chip ${tone(word)}`, word);

/**
 * The verdict on an action, and then how it went, unless that was well.
 * @param {Action} action
 */
export function verdict({ state, answer }) {
  if (answer) {
    const word = answer === "delegated" ? "agent asked" : answer.replace("_", " ");
    return ["blocked", "allowed", "executed"].includes(state) ? [word] : [word, state];
  }
  if (state === "executed") return ["allowed"];
  return ["running", "failed", "expired"].includes(state) ? ["allowed", state] : [state];
}

/** @param {IntentFields} intent */
function summary({ type, command, path, source, destination, method, url, to }) {
  if (type === "execute_command") return command ?? "";
  return [type.replace(/_file$/, ""), path, source, destination && `→ ${destination}`, method, url, to].filter(Boolean).join(" ");
}

/** @param {Step} step */
export function title({ snapshot, actions: [action] }) {
  if (snapshot?.kind === "mark") return snapshot.message || "mark";
  if (snapshot?.kind === "rollback" && snapshot.target) return `Rolled back to before #${snapshot.target}`;
  if (snapshot?.command === "parallax undo" && snapshot.target) return `parallax undo ${snapshot.target}`;
  if (action) return summary(action.intent);
  return [snapshot?.command, snapshot?.via].filter(Boolean).join(" > ");
}

/**
 * What a snapshot has in common with an intent that opened none.
 * @param {Step} step
 */
export function origin({ snapshot, actions: [action] }) {
  const { time = "", session = "" } = snapshot ?? action ?? {};
  return { time, session, key: snapshot ? `snapshot-${snapshot.id}` : `action-${action?.id}` };
}

/**
 * The counts that are not zero.
 * @param {Record<string, number>} counts
 */
export const tallies = (counts) => Object.entries(counts).filter(([, n]) => n > 0).map(([what, n]) => ({ what, text: `${number(n)} ${what}` }));

/** @param {Counts} counts */
export function extent({ created, modified, deleted, renamed }) {
  return tallies({ created, modified, deleted, renamed }).map(({ what, text }) => el("span", `toned ${tone(what)}`, text));
}

/** @param {Snapshot} snapshot */
export const isUndone = (snapshot) => !!snapshot.undone_by && !snapshot.partly_undone;

/** @param {Snapshot} snapshot */
export const fate = (snapshot) => !!snapshot.undone_by && chip(isUndone(snapshot) ? "undone" : "partly undone");

/** @param {unknown} error */
export function complaint(error) {
  const sentence = (/** @type {string} */ text) => el("p", "", text.charAt(0).toUpperCase() + text.slice(1));
  const hint = error instanceof Failure && error.hint;
  return el("div", "notice bad", sentence(error instanceof Error ? error.message : String(error)), !!hint && sentence(hint));
}
