// Colours source code. What highlight.js writes is read as a list of stretches, and never becomes markup.

/** A side of a patch is coloured up to so many characters, less its longest lines. */
const maxSize = 200_000, maxWidth = 2000;

/** @type {Record<string, string>} for the names that highlight.js does not know */
const aliases = { "cmakelists.txt": "cmake", containerfile: "dockerfile", gemfile: "ruby", gnumakefile: "makefile", env: "ini", vue: "xml", svelte: "xml" };

/** @param {string} path */
function languageOf(path) {
  const name = path.slice(path.lastIndexOf("/") + 1).toLowerCase(), ending = name.slice(name.lastIndexOf(".") + 1);
  const alias = [name, ending].find((key) => Object.hasOwn(aliases, key));
  return alias ? aliases[alias] : hljs.getLanguage(ending) && ending;
}

/**
 * Each side of each hunk is coloured as one text, for the sake of long comments and strings.
 * @param {Line[]} lines
 * @param {string} path
 */
export function coloursOf(lines, path) {
  /** @type {Map<Line, Stretch[]>} */
  const colours = new Map();
  const language = languageOf(path);
  if (!language) return colours;
  for (const side of /** @type {const} */ (["before", "after"])) {
    for (const run of runsOf(lines, side)) {
      const { value } = hljs.highlight(run.map(({ text }) => text).join("\n"), { language, ignoreIllegals: true });
      const stretches = stretchesOf(value);
      for (const [i, line] of run.entries()) colours.set(line, stretches[i] ?? []);
    }
  }
  return colours;
}

/**
 * @param {Line[]} lines
 * @param {"before" | "after"} side
 */
function runsOf(lines, side) {
  /** @type {Line[][]} */
  const runs = [];
  let size = 0, last = -1;
  for (const line of lines.filter((one) => one[side] > 0 && one.text.length <= maxWidth)) {
    size += line.text.length + 1;
    if (size > maxSize) break;
    if (line[side] !== last + 1) runs.push([]);
    runs.at(-1)?.push(line);
    last = line[side];
  }
  return runs;
}

/**
 * Returns the stretches of each line, with the class of the innermost span.
 * @param {string} html has only spans, entities and text
 */
function stretchesOf(html) {
  /** @type {Stretch[][]} */
  const lines = [[]];
  const open = [];
  let at = 0;
  for (const [token, kind] of html.matchAll(/<span class="([^"]*)">|<\/span>|&[^;]+;|\n|[^<&\n]+/g)) {
    if (kind !== undefined) {
      open.push(kind);
    } else if (token === "</span>") {
      open.pop();
    } else if (token === "\n") {
      lines.push([]);
      at = 0;
    } else {
      const to = at + (token.startsWith("&") ? 1 : token.length);
      if (open.length > 0) lines.at(-1)?.push({ from: at, to, kind: open.at(-1) ?? "" });
      at = to;
    }
  }
  return lines;
}
