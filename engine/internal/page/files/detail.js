// The selected step: its cause, its verdicts and its changes.

import { listChanges } from "./files.js";
import { block, button, changes, el, facts, fill, part } from "./dom.js";
import { previewRollback, previewUndo, undoable } from "./restore.js";
import { chip, clock, day, origin, sessionName, size, title, verdict } from "./words.js";

const pane = part("detail");
const differs = changes();
const judges = ["the policy", "the rules", "the model", "you"];

// Writers wait while the daemon compares, so a step that is only passed through asks for nothing.
const linger = 120;
let timer = 0, shown = "";

/**
 * @param {Step | undefined} step
 * @param {string | undefined} prompt
 */
export function showDetail(step, prompt) {
  if (!differs([step, prompt])) return;
  clearTimeout(timer);
  if (!step) return fill(pane, el("p", "nothing", "Select a step to see what it did."));

  const { snapshot, actions } = step;
  const { key, time, session } = origin(step);
  const same = key === shown, focused = pane.contains(document.activeElement);
  const files = (same && pane.querySelector(".files")) || el("div", "files");
  fill(pane,
    el("header", "", el("h2", "", snapshot ? `${snapshot.kind === "mark" ? "Mark" : "Snapshot"} #${snapshot.id}` : "Intent"),
      snapshot && undoable(snapshot) && button("", () => previewUndo(snapshot.id), "Undo", el("kbd", "", "u")),
      snapshot && button("", () => previewRollback(snapshot.id), snapshot.kind === "mark" ? "Roll back to here" : "Roll back to before", el("kbd", "", "r"))),
    block(title(step)),
    facts([
      ["Session", sessionName(session), el("span", "muted", ` · ${day(time)}, ${clock(time)}`)],
      ["Prompt", prompt],
      ...actions.flatMap((action) => story(action, actions.length > 1)),
      ["Verdict", snapshot?.kind === "command" && actions.length === 0 && el("span", "muted", "None: it was captured without being announced")],
    ]),
    snapshot?.kind === "outside" && el("p", "notice", "These changes did not pass the mount. The baseline has what they replaced."),
    files);
  if (!same) pane.scrollTop = 0;
  if (focused) pane.focus({ preventScroll: true });
  shown = key;
  // One that is open may have grown by much, and often.
  if (snapshot && snapshot.kind !== "mark") timer = setTimeout(() => listChanges(files, snapshot.id), same && snapshot.open ? 2000 : linger);
}

/**
 * @param {Action} action
 * @param {boolean} several
 * @returns {[string, ...import("./dom.js").Child[]][]}
 */
function story(action, several) {
  const { intent, state, answer, tier, rule, severity } = action;
  const decided = !["judging", "waiting"].includes(state) && (!answer || ["approved", "denied"].includes(answer));
  const grounds = [decided && `by ${judges[tier]}`, rule, severity && `${severity} severity`].filter(Boolean).join(" · ");
  const contents = intent.content ?? intent.body;
  return [
    ["Intent", el("code", "", several ? title({ actions: [action] }) : intent.type), el("span", "muted", `${contents ? ` · ${size(contents.size)}` : ""} · ${action.id}`)],
    ["Subject", intent.subject],
    ["Verdict", ...verdict(action).map(chip), el("span", "muted", grounds)],
    ["Reason", action.reason],
    ["Error", action.error],
  ];
}
