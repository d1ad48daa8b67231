// The state of the store, of Shield and of the audit chain.

import { get } from "./api.js";
import { button, changes, el, fill, part } from "./dom.js";
import { clock, complaint, count, size } from "./words.js";

const differs = changes();

/** @param {Status} status */
export function showStatus({ workspace, size: used, max_size: limit, pressure, shield, warnings }) {
  if (!differs([workspace, size(used), limit, pressure, shield, warnings])) return;
  fill(part("workspace"), workspace.split("/").at(-1));
  fill(part("store"),
    el("span", "", el("b", "", "Store "), size(used), limit > 0 && ` of ${size(limit)}`),
    el("span", "", el("b", "", "Shield "), `${shield.preset} preset · Tier 2 ${shield.tier2 ? "on" : "off"}`, shield.intents === 0 && " · no intent since the mount"));
  fill(part("warnings"),
    pressure !== "roomy" && el("p", "notice bad", `History is ${pressure === "full" ? "at" : "near"} its limit, where changes fail. Raise chronicle.max_size, or run "parallax gc --force".`),
    ...warnings.map((warning) => el("p", "notice warn", warning)));
}

const finding = el("div", "");
fill(part("chain"), el("b", "", "Audit chain"), finding, button("quiet", verify, "Verify"));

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
