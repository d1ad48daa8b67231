// Draws the lines of a patch, in one column or in two.

import { button, el, keyed, refill } from "./dom.js";
import { changedWords, lineEnds, onShow, twinsOf } from "./patch.js";
import { coloursOf } from "./syntax.js";
import { visible } from "./text.js";
import { count, number } from "./words.js";

/** So many rows are drawn at first, so much of each line, and so many more lines of a gap at a click. */
const batch = 400, width = 2000, stride = 20;

export const layout = {
  get split() { return sessionStorage.getItem("split") === "true"; },
  set split(value) { sessionStorage.setItem("split", String(value)); },
};

/** @type {Record<string, string>} */
const tones = { "+": "good", "-": "bad" };

/**
 * @typedef {object} Options
 * @property {boolean} numbered false for a piece of a file, whose place is not known
 * @property {() => Promise<void>} [widen] has the whole file shown
 * @property {(edit: number) => void} [undo] only a view with this can be split
 * @property {string} [verb] for what that does
 */

export class DiffView {
  element = el("div", "diff");
  edits = { undoable: false, undone: /** @type {number[]} */ ([]) };
  #path;
  #options;
  /** @type {Line[]} */
  #lines = [];
  #whole = false;
  #mixedEnds = false;
  #limit = batch;
  /** @type {Gap[]} */
  #opened = [];
  /** @type {Map<Line, Line>} */
  #twins = new Map();
  /** @type {Map<Line, Stretch[]>} */
  #colours = new Map();

  /**
   * @param {string} path
   * @param {Options} options
   */
  constructor(path, options) {
    this.#path = path;
    this.#options = options;
  }

  /**
   * @param {Line[]} lines
   * @param {boolean} whole whether they are all that the file has
   */
  show(lines, whole) {
    [this.#lines, this.#whole, this.#twins, this.#colours] = [lines, whole, twinsOf(lines), coloursOf(lines, this.#path)];
    this.#mixedEnds = lineEnds(lines) !== "CRLF";
    const widest = lines.reduce((most, { before, after }) => Math.max(most, before, after), 99);
    this.element.style.setProperty("--digits", String(this.#options.numbered ? String(widest).length + 2 : 0));
    this.draw();
  }

  /**
   * A view of one edit alone.
   * @param {number} edit
   */
  excerpt(edit) {
    const view = new DiffView(this.#path, { numbered: false });
    view.show(this.#lines.filter((line) => line.edit === edit).map((line) => ({ ...line, before: Math.min(line.before, 1) })), true);
    return view.element;
  }

  draw() {
    const split = layout.split && !!this.#options.undo && this.#lines.some((line) => line.before) && this.#lines.some((line) => line.after);
    // In two columns, an added line is in the row of its twin.
    const rows = onShow(this.#lines, this.#whole, this.#opened).filter((row) => !(split && "sign" in row && row.sign === "+" && this.#twins.has(row)));
    const more = () => {
      this.#limit *= 4;
      this.draw();
    };
    this.element.className = `diff ${split ? "split" : ""} ${this.edits.undoable || this.edits.undone.length > 0 ? "with-edits" : ""}`;
    refill(this.element,
      ...rows.slice(0, this.#limit).map((row, i) => ("sign" in row ? this.#row(row, rows[i - 1], split) : this.#gap(row, i === 0, i === rows.length - 1))),
      rows.length > this.#limit && el("div", "gap", keyed("more", button("quiet", more, `Show more of the other ${count(rows.length - this.#limit, "line")}`))));
  }

  /**
   * @param {Line} line
   * @param {Line | Gap | undefined} above
   * @param {boolean} split
   */
  #row(line, above, split) {
    const { sign, edit } = line, undone = this.edits.undone.includes(edit);
    const starts = edit >= 0 && !(above && "edit" in above && above.edit === edit);
    const left = sign === "+" ? undefined : line, right = sign === "-" ? this.#twins.get(line) : line;
    const halves = split ? [this.#half(left, [left?.before]), this.#half(right, [right?.after])] : [this.#half(line, [line.before, line.after])];
    return el("div", `row ${undone ? "undone" : ""}`, ...halves, starts && (undone ? el("span", "edit muted", "Undone") : this.edits.undoable && this.#undoButton(line)));
  }

  /** @param {Line} line */
  #undoButton({ edit, before, after }) {
    const { verb = "Undo" } = this.#options;
    const element = button("edit small", () => this.#options.undo?.(edit), verb);
    return keyed(`edit ${edit}`, Object.assign(element, { ariaLabel: `${verb} the edit at line ${after || before}` }));
  }

  /**
   * @param {Line | undefined} line
   * @param {(number | undefined)[]} numbers
   */
  #half(line, numbers) {
    if (!line) return el("div", "line absent");
    return el("div", `line ${tones[line.sign] ?? ""}`,
      ...numbers.map((n) => el("span", "number", this.#options.numbered && !!n && String(n))), el("span", "sign", line.sign), this.#code(line, width));
  }

  /**
   * @param {Line} line
   * @param {number} most characters
   */
  #code(line, most) {
    const text = line.text.slice(0, most), twin = this.#twins.get(line);
    const marks = twin && text.length <= width ? changedWords(text, twin.text.slice(0, width)) : [];
    const code = el("code", "", visible(text, { kept: "\t", paint: painter(text, this.#colours.get(line) ?? [], marks) }),
      line.text.length > most && button("quiet", () => code.replaceWith(this.#code(line, Infinity)), `… ${number(line.text.length - most)} more`),
      line.cr && this.#mixedEnds && el("span", "end", "CRLF"), line.unended && el("span", "end", "no newline"));
    return code;
  }

  /**
   * @param {Gap} gap
   * @param {boolean} first
   * @param {boolean} last
   */
  #gap({ from, to }, first, last) {
    const opener = (/** @type {string} */ key, /** @type {Gap} */ part, /** @type {string} */ label) => keyed(key, button("quiet", async () => {
      this.#opened.push(part);
      if (this.#whole) this.draw();
      else await this.#options.widen?.();
    }, label));
    const long = to - from >= 2 * stride;
    return el("div", "gap",
      long && !first && opener(`down ${last || to}`, { from, to: from + stride - 1 }, `↓ ${stride} lines`),
      long && !last && opener(`up ${from}`, { from: to - stride + 1, to }, `↑ ${stride} lines`),
      opener(`all ${from}`, { from, to }, to === Infinity ? "Show the rest" : `Show ${count(to - from + 1, "unchanged line")}`));
  }
}

/**
 * Returns a way to draw a part of a line, cut wherever a colour or a mark begins or ends.
 * @param {string} text
 * @param {Stretch[]} colours
 * @param {Stretch[]} marks
 */
function painter(text, colours, marks) {
  const cuts = [...new Set([...colours, ...marks].flatMap(({ from, to }) => [from, to]))].sort((a, b) => a - b);
  return (/** @type {number} */ from, /** @type {number} */ to) => {
    const starts = [from, ...cuts.filter((cut) => from < cut && cut < to)];
    return starts.map((start, i) => {
      const covers = (/** @type {Stretch} */ stretch) => stretch.from <= start && start < stretch.to;
      const piece = text.slice(start, starts[i + 1] ?? to), kind = colours.find(covers)?.kind, marked = marks.some(covers);
      if (piece === "" || (!kind && !marked)) return piece;
      return Object.assign(document.createElement(marked ? "mark" : "span"), { className: kind ?? "", textContent: piece });
    });
  };
}
