package planning

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/gitindex"
	"parallax/cow/internal/past"
	"parallax/cow/internal/sqlite"
	"parallax/internal/fspath"
)

// A unit is a set of files that only make sense together. It goes back as a whole to
// the moment before the work to undo, which later work that matters stands against.
// A git directory is then undone by its meaning instead, if that can be read.
type unit struct {
	what    string
	home    *past.Entry
	members map[*past.Entry]string // with their paths in the unit
	// trivial reports whether a member that has changed means the same.
	trivial func(member string, before, after past.State) bool
	git     *past.Node
	spared  map[*past.Entry]bool // members that were claimed before, as a forgotten one is
}

// units finds the git directories and the SQLite databases that the view has touched.
func (u *undoer) units() (units []*unit) {
	seen := map[*past.Node]bool{}
	var search func(dir *past.Node)
	search = func(dir *past.Node) {
		for _, base := range u.Bases(dir, false) {
			e := dir.Entries[base]
			if unit := u.databaseOf(e); unit != nil {
				units = append(units, unit)
			}
			for _, n := range e.Occupants() {
				if !n.IsDir() || seen[n] {
					continue
				}
				seen[n] = true
				if u.isGitDir(e, n) {
					units = append(units, u.gitDirsOf(e, n)...)
				} else {
					search(n)
				}
			}
		}
	}
	if top := (&past.Entry{Now: u.Root, Want: u.Root}); u.isGitDir(top, u.Root) {
		return u.gitDirsOf(top, u.Root)
	}
	search(u.Root)
	return units
}

func (u *undoer) isGitDir(e *past.Entry, dir *past.Node) bool {
	has := func(base string) bool { return len(u.Entry(dir, base).Occupants()) > 0 }
	return len(dir.Entries) > 0 && (e.Base == ".git" || has("HEAD") && has("objects") && has("refs"))
}

// core returns g without the files that a pathspec may pick by themselves: git's hooks and info/.
func (g *unit) core() *unit {
	core := *g
	core.members = maps.Clone(g.members)
	maps.DeleteFunc(core.members, func(_ *past.Entry, member string) bool {
		return (fspath.Within(member, "hooks") || fspath.Within(member, "info")) && gitdir.PartOf(member) == gitdir.Ordinary
	})
	return &core
}

func (u *undoer) pathOfUnit(g *unit) string { return cmp.Or(u.PathOf(g.home), ".") }

// gitDirsOf returns the unit of a git directory, and after it those of its submodules.
func (u *undoer) gitDirsOf(home *past.Entry, top *past.Node) []*unit {
	g := &unit{what: "git directory", home: home, members: map[*past.Entry]string{}, git: top}
	units, seen := []*unit{g}, map[*past.Node]bool{}
	var gather func(at string, dir *past.Node)
	gather = func(at string, dir *past.Node) {
		seen[dir] = true
		for _, base := range u.Bases(dir, false) {
			e := dir.Entries[base]
			g.members[e] = path.Join(at, base)
			for _, n := range e.Occupants() {
				switch {
				case !n.IsDir() || seen[n]:
				case strings.Contains("/"+g.members[e], "/modules/") && u.isGitDir(e, n):
					seen[n], units = true, append(units, u.gitDirsOf(e, n)...)
				default:
					gather(g.members[e], n)
				}
			}
		}
	}
	gather("", top)
	g.trivial = func(member string, before, after past.State) bool {
		switch {
		case strings.HasSuffix(member, ".lock"): // unless git still holds it
			return after.Node == nil || len(after.Node.NamesIn(past.AsNow)) == 0
		case past.IsGitObject(member):
			return before.Node == nil || strings.HasPrefix(path.Base(member), "tmp_")
		}
		return path.Base(member) == "index" && u.sameIndex(top, before, after) && u.AttrsOf(before).Mode == u.AttrsOf(after).Mode
	}
	return units
}

// databaseOf returns the unit whose first companion file is at e, if there is one.
func (u *undoer) databaseOf(e *past.Entry) *unit {
	base, companion := sqlite.Main(e.Base)
	if !companion {
		return nil
	}
	home := u.Entry(e.Dir, base)
	if u.claimed[home] || !slices.ContainsFunc(home.Occupants(), u.isDatabase) {
		return nil
	}
	u.claimed[home] = true
	db := &unit{what: "database", home: home, members: map[*past.Entry]string{home: ""}}
	for _, suffix := range sqlite.Suffixes {
		db.members[u.Entry(e.Dir, base+suffix)] = suffix
	}
	db.trivial = func(member string, before, after past.State) bool {
		empty := func(s past.State) bool { _, ok := u.Text(s, 0); return ok || s.Node == nil }
		return member == sqlite.SharedMemory || member != "" && empty(before) && empty(after)
	}
	return db
}

func (u *undoer) sameIndex(gitDir *past.Node, before, after past.State) bool {
	const limit = 256 << 20
	a, okA := u.Text(before, limit)
	b, okB := u.Text(after, limit)
	return okA && okB && gitindex.SameEntries(a, b, func(name string) []byte {
		shared, _ := u.Text(u.Entry(gitDir, name).Now.At(past.Now), limit)
		return shared
	})
}
