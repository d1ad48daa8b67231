// Requests that wait for the person.

import { get, post } from "./api.js";
import { DiffView } from "./diff.js";
import { block, button, el, facts, fill, part } from "./dom.js";
import { linesBetween } from "./patch.js";
import { here, isHome } from "./place.js";
import { clock, complaint, number, sessionName } from "./words.js";

const section = part("approvals");

/** @type {Map<string, HTMLElement>} */
const cards = new Map();

// When a request comes or goes, another may slide under the pointer. So for a moment none can be answered.
const settling = 1000;
let timer = 0;

/** Returns how many wait. */
export async function loadApprovals() {
  /** @type {{approvals: Approval[]}} */
  const { approvals } = await get("approvals");
  const gone = [...cards].filter(([id]) => !approvals.some((request) => request.id === id));
  const fresh = approvals.filter((request) => !cards.has(request.id));
  for (const [id, element] of gone) {
    if (element.contains(document.activeElement)) part(isHome(here()) ? "sessions" : "steps").focus();
    element.remove();
    cards.delete(id);
  }
  for (const request of fresh) cards.set(request.id, section.appendChild(card(request)));
  section.hidden = cards.size === 0;
  if (gone.length + fresh.length > 0) settle();
  return cards.size;
}

function settle() {
  hold(true);
  clearTimeout(timer);
  timer = setTimeout(() => hold(false), settling);
}

// The same goes for a window that has just come to the front, which another site can bring about.
addEventListener("focus", settle);

/** @param {boolean} held */
function hold(held) {
  for (const answer of section.querySelectorAll("footer button")) answer.ariaDisabled = String(held);
}

export const focusApproval = () => cards.values().next().value?.focus();

/** @param {Approval} request */
function card({ id, session, branch, expires, rule, reason, intent, removes }) {
  const trouble = el("div", "");
  const why = Object.assign(el("input", ""), { placeholder: "Tell the agent why", ariaLabel: "Tell the agent why", maxLength: 250 });
  const standing = Object.assign(el("input", ""), { type: "checkbox" });
  const answer = (/** @type {string} */ label, /** @type {boolean} */ approve) => {
    const control = button(approve ? "primary" : "", () => {
      if (control.ariaDisabled === "true") return;
      post(`approvals/${id}`, { approve, for_session: standing.checked, reason: why.value }).catch((error) => {
        fill(trouble, complaint(error));
        element.append(trouble);
      });
    }, label);
    return control;
  };
  const fields = /** @type {const} */ (["cwd", "path", "source", "destination", "method", "url", "to", "subject"]);
  const element = el("article", "request",
    el("header", "", el("h2", "", "Needs approval"), sessionName(session), !!branch && el("span", "chip plain", `branch ${branch}`), el("code", "muted", intent.type), el("time", "", `until ${clock(expires)}`)),
    // What would be run or reached is never shortened.
    !!intent.command && block(intent.command, "words"),
    facts(fields.map((name) => [name, !!intent[name] && el("code", "", intent[name])])),
    ["write_file", "delete_file"].includes(intent.type) ? edit(intent, removes) : contents(intent.content), contents(intent.body),
    !!(intent.content_base64 ?? intent.body_base64) && el("p", "", "The contents are not UTF-8, so some bytes show as �."),
    el("p", "", reason, !!rule && ` (${rule})`),
    el("footer", "", answer("Deny", false), answer("Approve", true), el("label", "", standing, "For the session"), why));
  element.tabIndex = -1;
  return element;
}

/**
 * @param {Approval["intent"]} intent
 * @param {string} [removes]
 */
function edit({ type, path = "", content = "", replaces }, removes = "") {
  const whole = replaces === undefined;
  // A piece of a file need not end with a line.
  const ended = (/** @type {string} */ text) => (whole || text === "" || text.endsWith("\n") ? text : `${text}\n`);
  const view = new DiffView(path, { numbered: whole });
  view.show(linesBetween(ended(removes), ended(content)), true);
  return el("div", "",
    !!(removes || content) && el("div", "contents", view.element),
    whole && !removes && type === "write_file" && el("p", "muted", "If the file exists, this replaces all that it holds."));
}

/** @param {string | undefined} text */
function contents(text) {
  const start = 20_000;
  if (!text) return false;
  const element = el("div", "contents", block(text.slice(0, start)),
    text.length > start && button("quiet", () => fill(element, block(text)), `Show the other ${number(text.length - start)} characters`));
  return element;
}
