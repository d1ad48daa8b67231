// The tree of changed files. A folder is read when it is opened, a page at a time.

import { button, changes, el, keyed, moveFocus, refill } from "./dom.js";
import { here, link } from "./place.js";
import { complaint, number, tone } from "./words.js";

const pageSize = 200;

/** Up to so many changes, the folders are open from the start. */
const few = 100;

/** @typedef {{entries: TreeEntry[], files: number, total: number, next?: number}} Folder */
/** @typedef {{depth: number, entry: TreeEntry, open?: boolean} | {depth: number, folder: string, left: number}} Row */

/** @type {Record<string, string>} */
const letters = { created: "A", modified: "M", deleted: "D", renamed: "R", outside: "?" };

/** @param {string} path may be in quotes, as a whole */
const split = (path) => {
  const bare = path.replace(/^"(.*)"$/s, "$1"), at = bare.lastIndexOf("/") + 1;
  return { folder: bare.slice(0, at), name: bare.slice(at) };
};

export class Tree {
  element = Object.assign(el("nav", "tree"), { ariaLabel: "Changed files" });
  #read;
  #differs = changes();
  /** @type {Map<string, Promise<Folder>>} */
  #pages = new Map();
  /** @type {Map<string, boolean>} what has been opened or closed by hand */
  #opened = new Map();
  /** @type {Map<string, number>} how many entries of a folder have been asked for */
  #wanted = new Map();
  /** @type {Row[]} */
  #rows = [];
  #total = 0;
  #loads = 0;
  #file = "";

  /** @param {(query: Query) => Promise<Folder>} read */
  constructor(read) {
    this.#read = read;
    this.element.addEventListener("keydown", (event) => {
      if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
      event.preventDefault();
      moveFocus(this.element, event.key === "ArrowDown" ? 1 : -1);
    });
  }

  forget() {
    this.#pages.clear();
  }

  /** @param {string | undefined} file */
  select(file) {
    this.#file = file ?? "";
    for (const folder of this.#opened.keys()) if (this.#file.startsWith(`${folder}/`)) this.#opened.delete(folder);
  }

  /**
   * Reads the open folders, and returns how many files changed.
   * @param {number} total of the changes
   */
  async load(total) {
    const turn = ++this.#loads;
    this.#total = total;
    const rows = await this.#rowsOf("", true, 0);
    if (turn === this.#loads) this.#rows = rows;
    return (await this.#page("", true, 0)).files;
  }

  /**
   * @param {string} folder
   * @param {boolean} fold false within a folded folder
   * @param {number} offset
   */
  #page(folder, fold, offset) {
    const key = `${offset} ${folder}`;
    const page = this.#pages.get(key) ?? this.#read({ folder, fold, offset, limit: pageSize });
    this.#pages.set(key, page);
    return page;
  }

  /**
   * @param {string} folder
   * @param {boolean} fold
   * @param {number} depth
   * @returns {Promise<Row[]>}
   */
  async #rowsOf(folder, fold, depth) {
    let page = await this.#page(folder, fold, 0);
    const entries = [...page.entries];
    while (page.next && entries.length < (this.#wanted.get(folder) ?? 0)) {
      page = await this.#page(folder, fold, page.next);
      entries.push(...page.entries);
    }
    const rows = await Promise.all(entries.map(async (entry) => {
      const open = entry.directory && (this.#opened.get(entry.path) ?? this.#startsOpen(entry, fold, entries.length === 1));
      return [{ depth, entry, open }, ...(open ? await this.#rowsOf(entry.path, fold && !entry.change?.fold, depth + 1) : [])];
    }));
    return [...rows.flat(), ...(page.next ? [{ depth, folder, left: page.total - entries.length }] : [])];
  }

  /**
   * @param {TreeEntry} entry
   * @param {boolean} fold
   * @param {boolean} alone
   */
  #startsOpen({ path, files, change }, fold, alone) {
    if (this.#file.startsWith(`${path}/`)) return true;
    if (change?.fold) return false;
    const wholesale = change && files > 10;
    return alone || (fold && this.#total <= few && !wholesale);
  }

  async #reload() {
    this.element.ariaBusy = "true";
    try {
      await this.load(this.#total);
      this.draw(undefined);
    } catch (error) {
      this.#differs(undefined);
      this.element.append(complaint(error));
    }
    this.element.ariaBusy = "false";
  }

  /** @param {{changes: Difference[]} | undefined} found is listed in place of the tree */
  draw(found) {
    if (!this.#differs([found?.changes ?? this.#rows, here()])) return;
    const files = found?.changes.filter((change) => !change.directory);
    refill(this.element, ...(files?.map((change) => this.#leaf(change, split(change.path).folder)) ?? this.#rows.map((row) => this.#row(row))));
  }

  /** @param {Row} row */
  #row(row) {
    const element = "left" in row ? this.#more(row.folder, row.left) : row.entry.change && !row.entry.directory ? this.#leaf(row.entry.change) : this.#branch(row.entry, !!row.open);
    element.style.setProperty("--depth", String(row.depth));
    return element;
  }

  /**
   * @param {Difference} change
   * @param {string} [folder]
   */
  #leaf({ path, effect, undone }, folder) {
    const element = link(undone ? "undone" : "", { ...here(), view: undefined, file: path },
      el("b", `toned ${tone(effect)}`, letters[effect]), el("span", "clip", split(path).name), !!folder && el("small", "clip", folder));
    return keyed(`file ${path}`, Object.assign(element, { title: path, ariaCurrent: String(path === this.#file) }));
  }

  /**
   * @param {TreeEntry} entry
   * @param {boolean} open
   */
  #branch({ path, files, undone, change }, open) {
    const toggle = () => {
      this.#opened.set(path, !open);
      void this.#reload();
    };
    const classes = `${change?.fold ? "muted" : ""} ${files > 0 && undone === files ? "undone" : ""}`;
    const element = button(classes, toggle, el("span", "clip", split(path).name), !open && el("small", "", number(files)));
    return keyed(`folder ${path}`, Object.assign(element, { ariaExpanded: String(open) }));
  }

  /**
   * @param {string} folder
   * @param {number} left
   */
  #more(folder, left) {
    return keyed(`more ${folder}`, button("muted", () => {
      this.#wanted.set(folder, (this.#wanted.get(folder) ?? pageSize) + pageSize);
      void this.#reload();
    }, `${number(left)} more…`));
  }
}
