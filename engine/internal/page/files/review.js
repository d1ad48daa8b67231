// The changes of a session or a step: a search, a tree, and a card for each file.
// The daemon keeps the comparison, so the page only ever holds a little of it.

import { asPath, get, paced, sleep } from "./api.js";
import { layout } from "./diff.js";
import { button, changes, el, fill, keyed, part, refill } from "./dom.js";
import { FileCard, foldLine, folderLine } from "./file.js";
import { here, slide } from "./place.js";
import { Tree } from "./tree.js";
import { complaint, count, number } from "./words.js";

const pageSize = 50;

/** A step that is only passed through asks the daemon for nothing. */
const linger = 80;

/** A comparison that takes fewer milliseconds is made again whenever history grows. */
const quick = 1000;

/** @typedef {{changes: Difference[], total: number, next?: number, folded?: number}} ChangePage */

export class Review {
  cheap = true;
  #work;
  #stop = new AbortController();
  #reuse = "";
  #compared = false;
  #folded = 0;
  #wanted = pageSize;
  #draws = 0;
  #differs = changes();
  /** @type {string | undefined} */
  #file;
  #arriving = false;
  /** Enter waits for the next answer, since the one on show may be to fewer letters. */
  #entered = false;
  /** @type {Element | null} where the focus was when the file was selected */
  #focused = null;
  /** @type {Map<string, FileCard>} in the order on show */
  #cards = new Map();

  #query = Object.assign(el("input", "find"), { type: "search", placeholder: "Find a file", ariaLabel: "Find a file by any part of its name", spellcheck: false });
  #summary = Object.assign(el("span", "summary muted", "Comparing…"), { role: "status" });
  #switch = el("span", "switch", button("", () => this.setSplit(false), "Unified"), button("", () => this.setSplit(true), "Split"));
  #list = el("div", "files");
  #tree = new Tree((query) => this.#get("tree", query));
  #nearby = new IntersectionObserver((entries) => this.#approach(entries), { root: part("detail"), rootMargin: "600px" });
  element = el("div", "review", el("div", "tools", this.#query, this.#summary, this.#switch), this.#tree.element, this.#list);

  /**
   * @param {Work} work
   * @param {string} search
   */
  constructor(work, search) {
    this.#work = work;
    this.#query.value = search;
    this.#query.addEventListener("input", () => this.search(this.#query.value));
    this.#query.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      this.#entered = true;
      void this.#draw();
    });
    this.setSplit(layout.split);
    void sleep(linger).then(this.refresh);
  }

  close() {
    this.#stop.abort();
    this.#nearby.disconnect();
  }

  /** Compares again. */
  refresh = paced(async () => {
    const began = performance.now();
    this.#reuse = crypto.randomUUID();
    this.#tree.forget();
    await this.#draw();
    this.cheap = performance.now() - began < quick;
  });

  /**
   * @template T
   * @param {string} route
   * @param {Query} query
   * @returns {Promise<T>}
   */
  #get(route, query) {
    return get(route, { ...this.#work.selection, reuse: this.#reuse, ...query }, this.#stop.signal);
  }

  /**
   * Looks into the folded folders too. If there are none, the same comparison serves.
   * @param {string} search
   * @returns {Promise<ChangePage>}
   */
  #find(search, offset = 0) {
    return this.#get("changes", { search, fold: !search || this.#folded === 0, offset, limit: pageSize });
  }

  async #draw() {
    const turn = ++this.#draws, search = asPath(this.#query.value);
    if (!this.#reuse) return;
    try {
      const all = await this.#find("");
      if (turn !== this.#draws) return;
      this.#folded = all.folded ?? 0;
      if (search && this.#folded > 0) fill(this.#summary, "Searching…");
      const found = await this.#pages(search, search ? await this.#find(search) : all);
      const pinned = await this.#pinned(found.changes);
      const files = await this.#tree.load(all.total);
      if (turn !== this.#draws) return;
      fill(this.#summary, search ? `${number(found.total)} found` : this.#sum(all.total, files));
      this.#tree.draw(search ? found : undefined);
      this.#drawCards(found, pinned);
      if (!this.#compared && all.total + this.#folded > pageSize) void this.#recount();
      this.#compared = true;
      if (this.#entered) this.#toFirstFound();
      await this.#reveal();
    } catch (error) {
      if (turn !== this.#draws || this.#stop.signal.aborted) return;
      this.#differs(undefined);
      fill(this.#summary);
      fill(this.#list, complaint(error));
    }
  }

  /** The timeline does not wait for the net counts of a large step. It has them once the step has been asked for alone. */
  async #recount() {
    if (!this.#work.step) return;
    await get(`snapshots/${this.#work.step}`, {}, this.#stop.signal).catch(() => {}); // the counts of its operations stay
    dispatchEvent(new Event("counted"));
  }

  /**
   * @param {number} total of the changes
   * @param {number} files
   */
  #sum(total, files) {
    if (total === 0) return "It left no change";
    return `${count(files - this.#folded, "file")}${this.#folded > 0 ? ` and ${number(this.#folded)} folded` : ""}`;
  }

  /**
   * Reads on from a first page, as far as has been asked for.
   * @param {string} search
   * @param {ChangePage} page
   */
  async #pages(search, page) {
    const all = [...page.changes];
    while (page.next && all.length < this.#wanted) {
      page = await this.#find(search, page.next);
      all.push(...page.changes);
    }
    return { changes: all, total: page.total };
  }

  /**
   * Finds the selected file, if it is not among those that are listed.
   * @param {Difference[]} listed
   */
  async #pinned(listed) {
    const selected = (/** @type {Difference} */ { path, directory }) => path === this.#file && !directory;
    if (!this.#file || listed.some(selected) || (this.#query.value && !this.#arriving)) return undefined;
    return (await this.#find(this.#file)).changes.find(selected);
  }

  /**
   * @param {ChangePage} page
   * @param {Difference | undefined} pinned
   */
  #drawCards({ changes: listed, total }, pinned) {
    const old = this.#cards;
    this.#cards = new Map();
    const elements = [pinned ?? [], listed].flat().map((change, i, all) => {
      if (change.fold) return false;
      // A folder that came or went with its files needs no line of its own.
      const implied = ["created", "deleted"].includes(change.effect) && all[i + 1]?.path.startsWith(`${change.path}/`);
      if (change.directory) return !implied && folderLine(change, this.#work);
      const card = old.get(change.path) ?? new FileCard(change, this.#work, this.#stop.signal);
      card.update(change, this.#reuse);
      this.#cards.set(change.path, card);
      return card.element;
    });
    const more = () => {
      this.#wanted += pageSize;
      void this.#draw();
    };
    if (this.#differs([listed.map((change) => (change.directory || change.fold ? change : change.path)), pinned?.path, total])) {
      refill(this.#list, ...listed.map((change) => change.fold && foldLine(change, change.fold, this.#work)), ...elements,
        total > listed.length && keyed("more files", button("", more, `Show more of the other ${number(total - listed.length)}`)));
    }
    this.#nearby.disconnect();
    for (const { element } of this.#cards.values()) this.#nearby.observe(element);
  }

  /** @param {IntersectionObserverEntry[]} entries */
  #approach(entries) {
    const near = new Set(entries.filter((entry) => entry.isIntersecting).map((entry) => entry.target));
    void FileCard.load([...this.#cards.values()].filter((card) => near.has(card.element)));
  }

  /** @param {string | undefined} file */
  select(file) {
    if (file === this.#file) return;
    [this.#file, this.#arriving, this.#focused] = [file, !!file, document.activeElement];
    this.#tree.select(file);
    if (this.#compared) void this.#draw();
  }

  async #reveal() {
    for (const [path, { element }] of this.#cards) element.ariaCurrent = String(path === this.#file);
    const card = this.#cards.get(this.#file ?? "");
    if (!card || !this.#arriving) return;
    this.#arriving = false;
    // Those around it come first, or they would push it away again.
    const all = [...this.#cards.values()], at = all.indexOf(card);
    await FileCard.load(all.slice(Math.max(0, at - 4), at + 5));
    if (card.change.path !== this.#file) return;
    card.element.scrollIntoView({ block: "start" });
    // Whoever has begun to type meanwhile keeps the focus, or their letters would become commands.
    const focused = document.activeElement, moved = focused !== this.#focused && focused !== document.body;
    if (!moved && !(focused instanceof HTMLInputElement) && !this.#tree.element.contains(focused)) card.element.focus({ preventScroll: true });
  }

  #toFirstFound() {
    this.#entered = false;
    if (this.#cards.size === 0 || document.activeElement !== this.#query) return;
    part("detail").focus();
    this.moveFile(0);
  }

  /** @param {-1 | 0 | 1} by 0 is to the first */
  moveFile(by) {
    const paths = [...this.#cards.keys()];
    const file = paths[by === 0 ? 0 : Math.max(0, paths.indexOf(here().file ?? "") + by)];
    if (file) slide({ ...here(), view: undefined, file });
  }

  undoFile() {
    this.#cards.get(this.#file ?? "")?.undo();
  }

  /** @param {string} text */
  search(text) {
    if (this.#query.value !== text) this.#query.value = text;
    [this.#wanted, this.#entered] = [pageSize, false];
    void this.#draw();
  }

  focusSearch() {
    this.#query.select();
  }

  /** @param {boolean} split */
  setSplit(split) {
    layout.split = split;
    for (const [i, choice] of [...this.#switch.children].entries()) choice.ariaPressed = String(split === (i === 1));
    for (const card of this.#cards.values()) card.redraw();
  }
}
