package effect

import (
	"crypto/sha256"
	"strings"

	"parallax/internal/fspath"
	"parallax/shield/internal/place"
)

// Limits on the reading of scripts for one intent. Past them the reading stops without a sign, since
// the size of a project's script is no reason to ask. Each script has a budget of its own as well,
// so that a large one hides neither the next nor the rest of the command.
const (
	maxScriptWork  = 4 << 20
	maxScriptDepth = 12
	openWork       = 2 << 10
)

// An Origin is a line of a script that a command only names.
type Origin struct {
	File string // absolute
	Line int    // from 1
	Via  *Call  // the program that runs the script

	scripts *scripts
}

// A Script is a file of commands.
type Script struct {
	File, Text string
}

// scripts is what a trace knows of them.
type scripts struct {
	loaded      map[string]*Script // nil for a file that cannot be read
	digest      [sha256.Size]byte
	work, depth int
}

// Load returns a script in the workspace or in scratch space. The text may hold secrets, so a verdict must not quote it.
func (t *Trace) Load(p *place.Path) (Script, bool) {
	if t.CanWait() {
		return Script{}, false
	}
	s := &t.scripts
	script, seen := s.loaded[p.Abs]
	if !seen && s.work <= maxScriptWork && mayHoldScript(p) {
		s.work += openWork
		if text, err := readText(t.World.Files.Open(p.Abs)); err == nil {
			s.work += len(text) / 8
			s.digest = sha256.Sum256([]byte(string(s.digest[:]) + p.Abs + "\x00" + text))
			if !strings.Contains(text, "\x00") {
				script = &Script{p.Abs, strings.ReplaceAll(text, "\r\n", "\n")}
			}
		}
		if s.loaded == nil {
			s.loaded = map[string]*Script{}
		}
		s.loaded[p.Abs] = script
	}
	if script == nil {
		return Script{}, false
	}
	return *script, true
}

// mayHoldScript leaves out installed packages, which rules know by the names of their programs.
func mayHoldScript(p *place.Path) bool {
	return (p.Zone == place.Workspace || p.Zone == place.Scratch) && !fspath.Within(p.Abs, "/proc") &&
		!strings.Contains(p.Abs, "/node_modules/") && !strings.Contains(p.Abs, "/site-packages/") && !strings.Contains(p.Abs, "/.openparallax/")
}

// Digest changes with the name or the text of any script that was loaded for the intent.
func (o *Origin) Digest() []byte { return o.scripts.digest[:] }

// Inside records the effects of work as those of a script of some size, which the current call runs.
func (t *Trace) Inside(file string, line, size int, work func()) {
	if t.scripts.depth == maxScriptDepth || t.scripts.work > maxScriptWork || !t.Spend(0) {
		return
	}
	origin, left, common := t.Origin, t.work, t.Common
	t.Origin, t.work = &Origin{file, line, t.Call, &t.scripts}, baseWork+workPerByte*min(size, MaxSize)
	t.scripts.depth++
	work()
	t.scripts.depth--
	t.Origin, t.work, t.Common = origin, left, common
}

// Resume records the effects of work as those of a script that was read before, as when its function is called.
func (t *Trace) Resume(at *Origin, work func()) {
	outer := t.Origin
	if outer == nil {
		t.Inside(at.File, at.Line, 0, work)
		return
	}
	t.Origin = &Origin{at.File, at.Line, outer.Via, &t.scripts}
	work()
	t.Origin = outer
}

// AtLine moves on to another line of the current script.
func (t *Trace) AtLine(line int) {
	if o := t.Origin; o != nil && o.Line != line {
		t.Origin = &Origin{o.File, line, o.Via, &t.scripts}
	}
}

// counts reports whether an effect is worth judging where it stands.
func (t *Trace) counts(e *Effect) bool {
	unclear := e.Kind == Sign && (e.Text == Unparsed || e.Text == UnknownProgram || e.Text == UnknownCode || e.Text == Disguised)
	if t.Origin != nil {
		// A script computes its paths and programs, and passes its keys on, all the time.
		return !unclear && e.Tags&Unknown == 0 && (e.Kind != Sign || e.Text != PrintsSecret)
	}
	return !unclear || e.Tags&Guessed == 0
}

// List returns the names in a directory in which scripts are looked for.
func (t *Trace) List(dir *place.Path) (names []string) {
	if !mayHoldScript(dir) || !t.Spend(openWork) {
		return nil
	}
	entries, _ := t.World.Files.ReadDir(dir.Abs) // what cannot be listed has no scripts
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	t.Spend(8 * len(names))
	return names
}
