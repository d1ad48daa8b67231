// The card of one changed file, and the lines that stand for whole folders.

import { get } from "./api.js";
import { DiffView } from "./diff.js";
import { button, changes, el, fill, keyed, refill } from "./dom.js";
import { kindOf, lineEnds, linesOf } from "./patch.js";
import { here, link } from "./place.js";
import { previewMerge, previewRollback, previewUndo } from "./restore.js";
import { chip, complaint, count } from "./words.js";

/** As context, it stands for the whole file. */
const everyLine = 2 ** 30;

/** @param {Difference} change */
const pathsOf = ({ from, path }) => (from ? [from, path] : [path]);

/** @param {Work} work */
const verbFor = (work) => (work.branch ? "Merge" : "Undo");

/** @type {typeof previewMerge} */
const previewPart = (work, ...part) => (work.branch ? previewMerge : previewUndo)(work, ...part);

export class FileCard {
  change;
  #work;
  #signal;
  #head = el("header", "");
  #body = el("div", "body waiting");
  element = Object.assign(el("article", "file", this.#head, this.#body), { tabIndex: -1 });
  #view;
  /** @type {Patch | undefined} */
  #patch;
  #traits = "";
  #headDiffers = changes();
  #patchDiffers = changes();
  /** The comparison that it belongs to. */
  #version = "";
  /** @type {Promise<void> | undefined} of the patch for that */
  #loading;

  /**
   * @param {Difference} change
   * @param {Work} work
   * @param {AbortSignal} signal
   */
  constructor(change, work, signal) {
    this.change = change;
    this.#work = work;
    this.#signal = signal;
    this.#view = new DiffView(change.path, { numbered: true, verb: verbFor(work), widen: () => this.#widen(), undo: (edit) => this.#undoEdit(edit) });
  }

  /**
   * @param {Difference} change
   * @param {string} version
   */
  update(change, version) {
    if (version !== this.#version) this.#loading = undefined;
    [this.change, this.#version] = [change, version];
    this.#drawHead();
  }

  /**
   * Gets the patches of some cards of one review in one request, since each costs the daemon a look at history.
   * @param {FileCard[]} cards
   */
  static async load(cards) {
    const due = cards.filter((card) => !card.#loading), first = due[0];
    if (first) {
      const version = first.#version, current = () => due.filter((card) => card.#version === version);
      const loading = first.#patches(due.flatMap((card) => pathsOf(card.change)))
        .then((patches) => current().forEach((card) => card.#show(patches.find(({ path }) => path === card.change.path))))
        .catch((error) => current().forEach((card) => card.#fail(error)));
      for (const card of due) card.#loading = loading;
    }
    await Promise.all(cards.map((card) => card.#loading));
  }

  /**
   * @param {string[]} path
   * @param {number} [context]
   */
  async #patches(path, context) {
    /** @type {Patch[]} */
    const all = [];
    for (let offset = 0; ; ) {
      /** @type {{files: Patch[], next?: number}} */
      const { files, next } = await get("diff", { ...this.#work.selection, path, context, offset, limit: 1000 }, this.#signal);
      all.push(...files);
      if (!next) return all;
      offset = next;
    }
  }

  /** @param {Patch | undefined} patch */
  #show(patch, whole = false) {
    if (!whole && !this.#patchDiffers(patch ?? {})) return;
    // If only what is undone has changed, the context that has been opened stays.
    const same = !whole && !!patch?.digest && patch.digest === this.#patch?.digest;
    const lines = linesOf(patch?.patch ?? "");
    [this.#patch, this.#traits] = [patch, [kindOf(patch?.patch ?? ""), lineEnds(lines)].filter(Boolean).join(" · ")];
    this.#view.edits = { undoable: !!patch?.digest && !patch.undone && ["modified", "renamed"].includes(patch.effect), undone: patch?.undone_edits ?? [] };
    if (same) this.#view.draw();
    else this.#view.show(lines, whole);
    this.#body.classList.remove("waiting");
    const instead = patch?.unknown ?? this.change.unknown ?? (patch?.binary ? "It is binary, or too large to compare." : "No line differs.");
    if (lines.length === 0) fill(this.#body, el("p", "muted", instead));
    else if (!this.#view.element.isConnected) fill(this.#body, this.#view.element);
    this.#drawHead();
  }

  /** @param {unknown} error */
  #fail(error) {
    this.#patchDiffers(undefined);
    this.#body.classList.remove("waiting");
    fill(this.#body, complaint(error));
  }

  async #widen() {
    try {
      const patches = await this.#patches(pathsOf(this.change), everyLine);
      this.#show(patches.find(({ path }) => path === this.change.path), true);
    } catch (error) {
      this.#fail(error);
    }
  }

  redraw() {
    this.#view.draw();
  }

  undo() {
    if (!this.change.undone) previewPart(this.#work, { paths: pathsOf(this.change) }, this.change.path);
  }

  /** @param {number} edit */
  #undoEdit(edit) {
    const { path } = this.change;
    previewPart(this.#work, { hunks: [{ path, digest: this.#patch?.digest, edits: [edit] }] }, `one edit to ${path}`, this.#view.excerpt(edit));
  }

  #drawHead() {
    const { path, effect, undone } = this.change, { added = 0, removed = 0, undone_edits: some = [] } = this.#patch ?? {};
    const { step } = this.#work, open = !this.#body.hidden;
    if (!this.#headDiffers([this.change, added, removed, some, this.#traits, open])) return;
    this.element.classList.toggle("undone", !!undone);
    const toggle = button("quiet twist", () => {
      this.#body.hidden = open;
      this.#drawHead();
    });
    refill(this.#head,
      keyed("toggle", Object.assign(toggle, { ariaExpanded: String(open), ariaLabel: "Show the changes" })), chip(effect),
      keyed("link", link("name", { ...here(), view: undefined, file: path }, el("code", "", pathsOf(this.change).join(" → ")))),
      aspectsOf(this.change), !!this.#traits && el("span", "muted", this.#traits),
      el("span", "counts", added > 0 && el("span", "toned good", `+${added}`), removed > 0 && el("span", "toned bad", ` −${removed}`)),
      undone ? chip("undone") : some.length > 0 && chip("partly undone"),
      !!step && keyed("roll back", button("quiet", () => previewRollback(step, pathsOf(this.change)), "Roll back")),
      !undone && keyed("undo", button("small", () => this.undo(), `${verbFor(this.#work)} file`)));
  }
}

/** @param {Difference} change */
function aspectsOf({ aspects = [] }) {
  const others = aspects.filter((aspect) => aspect !== "contents");
  return others.length > 0 && el("span", "muted", others.join(", "));
}

/**
 * @param {Difference} change
 * @param {Work} work
 */
function undoFolder(change, work) {
  return change.undone ? chip("undone") : button("small", () => previewPart(work, { paths: pathsOf(change) }, `${change.path}/`), verbFor(work));
}

/**
 * @param {Difference} change
 * @param {Work} work
 */
export function folderLine(change, work) {
  const name = pathsOf(change).map((path) => `${path}/`).join(" → ");
  return el("article", `file ${change.undone ? "undone" : ""}`,
    el("header", "", chip(change.effect), el("code", "name", name), aspectsOf(change), el("span", "muted", change.unknown), undoFolder(change, work)));
}

/**
 * @param {Difference} change
 * @param {Fold} fold
 * @param {Work} work
 */
export function foldLine(change, { kind, files, activity = [] }, work) {
  const story = activity.length > 0 ? el("ul", "", ...activity.map((deed) => el("li", "", deed))) : el("span", "muted", count(files, "file"));
  // Commits come only with the whole branch, and build output never.
  const alone = !work.branch || kind === "dependencies";
  return el("article", `file fold ${change.undone ? "undone" : ""}`,
    el("header", "", chip(kind), el("span", "name", el("code", "", `${change.path}/`), story), alone && undoFolder(change, work)));
}
