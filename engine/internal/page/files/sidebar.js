// The side bar: sessions, and the state of the chain and the store.

import { get } from "./api.js";
import { button, changes, el, fill, part } from "./dom.js";
import { clock, complaint, count, hue, size } from "./words.js";

const sessionsDiffer = changes(), statusDiffers = changes();

/**
 * @param {(session: string) => void} choose
 * @param {() => string} chosen
 */
export async function loadSessions(choose, chosen) {
  /** @type {[{sessions: Author[], total: number}, {sessions: Session[]}]} */
  const [{ sessions, total }, { sessions: open }] = await Promise.all([get("timeline/sessions"), get("sessions")]);
  // Open sessions keep their places, or two at work would keep swapping under the pointer.
  const place = (/** @type {Author} */ { name }) => open.findIndex((session) => session.name === name) + 1 || open.length + 1;
  sessions.sort((a, b) => place(a) - place(b));
  if (!sessionsDiffer([sessions.map(({ name, snapshots, blocked }) => [name, snapshots, blocked]), open, total])) return;
  const list = part("sessions");
  const focused = [...list.querySelectorAll("button")].find((one) => one === document.activeElement)?.value;
  const choice = (/** @type {string} */ name, about = "", classes = "") => {
    const element = button(`${hue(name)} ${classes}`, () => choose(name), el("span", "clip", name || "Everything"), !!about && el("small", "", about));
    element.value = name;
    return element;
  };
  fill(list, choice("", "", "open"), ...sessions.map(({ name, snapshots, blocked }) => {
    const running = open.find((session) => session.name === name);
    const about = [running && "open", running?.otr ? "off the record" : count(snapshots, "snapshot"), blocked > 0 && `${blocked} blocked`];
    return choice(name, about.filter(Boolean).join(" · "), running && "open");
  }), total > sessions.length && el("p", "nothing", `and ${count(total - sessions.length, "older session")}`));
  showChosen(chosen());
  [...list.querySelectorAll("button")].find((one) => one.value === focused)?.focus();
}

/** @param {string} session */
export function showChosen(session) {
  for (const choice of part("sessions").querySelectorAll("button")) choice.ariaPressed = String(choice.value === session);
}

/** @param {Status} status */
export function showStatus(status) {
  if (!statusDiffers(status)) return;
  const { workspace, size: used, max_size: limit, pressure, shield, warnings } = status;
  fill(part("workspace"), workspace.split("/").at(-1));
  const level = el("div", { roomy: "accent", tight: "warn" }[pressure] ?? "bad");
  level.style.width = `${(100 * used) / limit}%`;
  fill(part("store"),
    el("h2", "", "Store"), limit > 0 && el("div", "gauge", level),
    el("p", "muted", size(used), limit > 0 && ` of ${size(limit)}`),
    pressure !== "roomy" && el("p", "toned bad", `History is ${pressure === "full" ? "at" : "near"} its limit, where changes fail. Raise chronicle.max_size, or run "parallax gc --force".`),
    el("h2", "", "Shield"), el("p", "muted", `${shield.preset} preset · Tier 2 ${shield.tier2 ? "on" : "off"}`),
    shield.intents === 0 && el("p", "muted", "No intent since the mount"),
    ...warnings.map((warning) => el("p", "toned warn", warning)));
}

const finding = el("div", "");
fill(part("chain"), el("h2", "", "Audit chain", button("quiet", verify, "Verify")), finding);

/** It reads the whole log, so it runs when the page opens and when asked, and says when that was. */
export async function verify() {
  fill(finding, el("p", "muted", "Verifying…"));
  try {
    /** @type {Verification} */
    const { ok, entries, breaks, notes } = await get("audit/verify");
    fill(finding,
      el("p", "", el("b", ok ? "toned good" : "toned bad", ok ? "Whole" : "Broken"), el("span", "muted", ` · ${count(entries, "entry", "entries")} at ${clock(Date.now())}`)),
      ...breaks.map(({ line, reason }) => el("p", "toned bad", line > 0 && `Line ${line}: `, reason)),
      ...notes.map((note) => el("p", "muted", note)));
  } catch (error) {
    fill(finding, complaint(error));
  }
}
