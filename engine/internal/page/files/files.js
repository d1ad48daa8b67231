// The files that a snapshot changed, each with its patch on demand.

import { get } from "./api.js";
import { drawPatch } from "./diff.js";
import { button, el, fill } from "./dom.js";
import { previewRollback } from "./restore.js";
import { chip, complaint, count, number } from "./words.js";

/** Up to so many changes, the patches come at once. */
const few = 12;

/** @type {WeakMap<Element, object>} the latest listing into each element */
const listings = new WeakMap();

/**
 * @param {Element} into
 * @param {number} id
 */
export async function listChanges(into, id, offset = 0) {
  const listing = {};
  listings.set(into, listing);
  if (!into.hasChildNodes()) fill(into, el("h3", "", "Comparing…"));
  try {
    /** @type {{changes: Difference[], total: number, next?: number}} */
    const { changes, total, next } = await get(`snapshots/${id}/changes`, { offset });
    /** @type {{files: Patch[]}} */
    const { files } = total > 0 && total <= few && into.isConnected ? await get(`snapshots/${id}/diff`) : { files: [] };
    if (listings.get(into) !== listing) return;
    if (offset === 0) fill(into, el("h3", "", total > 0 ? count(total, "change") : "It left no change"));
    const rows = changes.map((change) => file(id, change, files.find((patch) => patch.path === change.path)));
    into.append(...rows);
    if (offset > 0) rows[0]?.querySelector("summary")?.focus();
    if (next) {
      const more = button("", () => { more.remove(); void listChanges(into, id, next); }, `Show more of the other ${number(total - next)}`);
      into.append(more);
    }
  } catch (error) {
    fill(into, complaint(error));
  }
}

/**
 * @param {number} id
 * @param {Difference} change
 * @param {Patch | undefined} known
 */
function file(id, change, known) {
  const slash = change.directory ? "/" : "";
  const paths = [change.from ?? [], change.path].flat();
  const aspects = change.aspects?.filter((aspect) => aspect !== "contents").join(", ");
  const counts = el("span", "counts");
  const heading = [chip(change.effect), el("code", "", paths.map((path) => path + slash).join(" → ")), !!aspects && el("span", "muted", aspects), counts];
  if (change.unknown) heading.splice(-1, 0, el("span", "muted", "contents not known"));
  if (change.directory) return el("div", "file", el("div", "", ...heading));

  const body = el("div", "");
  const restore = button("quiet", () => previewRollback(id, paths), "Roll back this file");
  const element = el("details", "file", el("summary", "", ...heading), body, el("footer", "", restore));
  const show = (/** @type {Patch | undefined} */ patch) => {
    if (patch) fill(counts, patch.added > 0 && el("span", "toned good", `+${patch.added}`), patch.removed > 0 && el("span", "toned bad", ` −${patch.removed}`));
    fill(body, drawPatch(patch));
  };
  const fetchPatch = async () => {
    try {
      /** @type {{files: Patch[]}} */
      const { files } = await get(`snapshots/${id}/diff`, { path: paths });
      show(files.find((patch) => patch.path === change.path));
    } catch (error) {
      fill(body, complaint(error));
    }
  };
  element.open = known !== undefined;
  if (known) show(known);
  else element.addEventListener("toggle", fetchPatch, { once: true });
  return element;
}
