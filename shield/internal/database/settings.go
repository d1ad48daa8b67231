package database

import (
	"errors"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"parallax/internal/fspath"
	"parallax/internal/lazy"
	"parallax/shield/internal/place"
)

// maxFolders is how many folders one * may stand for, where more of a name follows.
const maxFolders = 64

func (q *inquiry) locate(name, dir string) *place.Path {
	p := q.trace.World.Locate(name, place.Lookup{Dir: dir})
	return &p
}

// read returns a file of settings. One that cannot be read, or that the command changes first, raises a doubt.
func (q *inquiry) read(name string) (text string, found bool) {
	p := q.locate(name, q.dir)
	text, err := q.trace.ProjectFile(p)
	changes := func(c *place.Path) bool {
		matched, _ := path.Match(strings.ReplaceAll(c.Abs, place.Hole, "*"), p.Abs)
		return matched || fspath.Within(p.Abs, c.Abs)
	}
	q.doubt = q.doubt || err != nil && !errors.Is(err, fs.ErrNotExist) || slices.ContainsFunc(q.changed, changes)
	return text, err == nil
}

// expand returns the files beneath dir that the names of a pattern lead to.
func (q *inquiry) expand(dir string, names []string) (files []string) {
	if len(names) == 0 {
		return []string{dir}
	}
	p := q.locate(".", dir)
	if p.Zone != place.Workspace {
		return nil
	}
	entries, err := q.trace.World.Files.ReadDir(p.Abs)
	if err != nil {
		return nil
	}
	folders := 0
	for _, entry := range entries {
		matched, _ := path.Match(names[0], entry.Name())
		hidden := names[0] == "*" && (entry.Name()[0] == '.' || among(entry.Name(), "node_modules venv env vendor deps"))
		if !matched || hidden || entry.IsDir() == (len(names) == 1) && entry.Type()&fs.ModeSymlink == 0 {
			continue
		}
		folders++
		if folders > maxFolders {
			q.doubt = true
			return files
		}
		files = append(files, q.expand(p.Abs+"/"+entry.Name(), names[1:])...)
	}
	return files
}

// settingsFiles returns the tool's usual files, or those that the command chooses in their place.
func (q *inquiry) settingsFiles() (files []string) {
	chosen := q.last(q.config)
	if chosen != "" && q.tool != &django && q.tool != &flask {
		return []string{chosen}
	}
	for pattern := range strings.FieldsSeq(q.settings) {
		if strings.Contains(pattern, "*") {
			files = append(files, q.expand(q.dir, strings.Split(pattern, "/"))...)
		} else {
			files = append(files, pattern)
		}
	}
	if chosen == "" {
		return files
	}
	// It is a module of Python, which may import the usual ones.
	module, _, _ := strings.Cut(strings.TrimSuffix(chosen, ".py"), ":")
	module = strings.ReplaceAll(module, ".", "/")
	own := append(q.expand(q.dir, strings.Split(module+".py", "/")), q.expand(q.dir, strings.Split(module+"/__init__.py", "/"))...)
	q.doubt = q.doubt || len(own) == 0
	return append(files, own...)
}

func (q *inquiry) weighSettings(stage string, variables map[string][]string) {
	local := stage == "" || among(strings.ToLower(stage), "development dev local test testing")
	// The settings of another stage may be in files that are not read here.
	q.doubt = q.doubt || !local && (q.tool == &ecto || q.tool == &efCore)
	chosen := q.last(q.config)
	for _, file := range q.settingsFiles() {
		text, found := q.read(file)
		q.doubt = q.doubt || !found && file == chosen
		for line := range activeLines(text, local) {
			if q.counts(line, variables) {
				q.weighText(line)
			}
		}
	}
}

// keepsTestsApart reports whether tests have a database of their own, which each run of them empties anyway.
// A URL would override its name.
func (q *inquiry) keepsTestsApart(variables map[string][]string) bool {
	if q.tests == "" || slices.ContainsFunc(q.args, func(arg string) bool { return strings.HasSuffix(arg, ":all") }) {
		return false
	}
	for name := range variables {
		if addressVariable().MatchString(strings.ToUpper(name)) {
			return false
		}
	}
	text, _ := q.read(q.tests)
	text = strings.Join(slices.Collect(activeLines(text, true)), "\n")
	return !q.doubt && testDatabase().MatchString(text) && !strings.Contains(text, "url:")
}

// counts reports whether a line of settings bears on the database.
func (q *inquiry) counts(line string, variables map[string][]string) bool {
	if q.tool == &laravel && strings.Contains(line, "env('DB_CONNECTION'") && len(variables["DB_CONNECTION"]) > 0 {
		return false // it only gives a default
	}
	return q.lines == "" || slices.ContainsFunc(strings.Fields(q.lines), func(word string) bool { return strings.Contains(line, word) })
}

var (
	comment       = lazy.Regexp(`^\s*(#|//|;|/?\*|<!--).*|\s(#|//)\s[^"']*$`)
	deployedStage = lazy.Regexp(`^\s*["']?(production|staging)["']?\s*:\s*\{?\s*$`)
	testDatabase  = lazy.Regexp(`\bdatabase: *"?\w+_test\b`)
	assignment    = lazy.Regexp(`(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*[=:][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s#]*))`)
)

// activeLines yields the lines without their comments. For a local stage it leaves out the sections of deployed ones.
func activeLines(text string, local bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		skipped := -1 // the indentation of the heading of the section that is left out
		for line := range strings.Lines(text) {
			line = comment().ReplaceAllString(strings.TrimRight(line, "\r\n"), "")
			indent := len(line) - len(strings.TrimLeft(line, " \t"))
			if indent == len(line) || skipped >= 0 && indent > skipped {
				continue
			}
			skipped = -1
			if local && deployedStage().MatchString(line) {
				skipped = indent
			} else if !yield(line) {
				return
			}
		}
	}
}

// assignments yields the variables of a dotenv file.
func assignments(text string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for _, found := range assignment().FindAllStringSubmatch(text, -1) {
			if !yield(found[1], found[2]+found[3]+found[4]) {
				return
			}
		}
	}
}
