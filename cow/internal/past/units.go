package past

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"parallax/cow/internal/gitindex"
	"parallax/cow/internal/sqlite"
)

// A unit is a set of files that only make sense together. It goes back as a whole to
// the moment before the work to undo, which later work that matters stands against.
type unit struct {
	what    string
	home    *entry
	members map[*entry]string // with their paths in the unit
	// trivial reports whether a member that has changed means the same.
	trivial func(member string, before, after state) bool
	git     *Node
}

// units finds the git directories and the SQLite databases that the view has touched.
func (u *undoer) units() (units []*unit) {
	seen := map[*Node]bool{}
	var search func(dir *Node)
	search = func(dir *Node) {
		for _, base := range u.bases(dir, false) {
			e := dir.entries[base]
			if unit := u.databaseOf(e); unit != nil {
				units = append(units, unit)
			}
			for _, n := range e.occupants() {
				if !n.isDir() || seen[n] {
					continue
				}
				seen[n] = true
				if u.isGitDir(e, n) {
					units = append(units, u.gitDirOf(e, n))
				} else {
					search(n)
				}
			}
		}
	}
	search(u.root)
	return units
}

func (u *undoer) isGitDir(e *entry, dir *Node) bool {
	has := func(base string) bool { return len(u.entry(dir, base).occupants()) > 0 }
	return len(dir.entries) > 0 && (e.base == ".git" || has("HEAD") && has("objects") && has("refs"))
}

func (u *undoer) gitDirOf(home *entry, top *Node) *unit {
	g := &unit{what: "git directory", home: home, members: map[*entry]string{}, git: top}
	seen := map[*Node]bool{}
	var gather func(at string, dir *Node)
	gather = func(at string, dir *Node) {
		seen[dir] = true
		for base, e := range dir.entries {
			g.members[e] = path.Join(at, base)
			for _, n := range e.occupants() {
				if n.isDir() && !seen[n] {
					gather(g.members[e], n)
				}
			}
		}
	}
	gather("", top)
	g.trivial = func(member string, before, after state) bool {
		switch {
		case strings.HasSuffix(member, ".lock"): // unless git still holds it
			return after.node == nil || len(after.node.homes(now)) == 0
		case isObject(member):
			return before.node == nil || strings.HasPrefix(path.Base(member), "tmp_")
		}
		return path.Base(member) == "index" && u.sameIndex(top, before, after) && u.attrsOf(before).Mode == u.attrsOf(after).Mode
	}
	return g
}

var objectPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(modules/.+/)?objects/(([0-9a-f]{2}|pack)(/[^/]+)?|tmp_.*)$`)
})

// isObject reports a loose object, a pack or a folder of them, also in a submodule.
func isObject(member string) bool { return objectPattern().MatchString(member) }

func (u *undoer) sameIndex(gitDir *Node, before, after state) bool {
	const limit = 256 << 20
	a, okA := u.text(before, limit)
	b, okB := u.text(after, limit)
	return okA && okB && gitindex.SameEntries(a, b, func(name string) []byte {
		shared, _ := u.text(u.entry(gitDir, name).now.at(Now), limit)
		return shared
	})
}

// databaseOf returns the unit whose first companion file is at e, if there is one.
func (u *undoer) databaseOf(e *entry) *unit {
	base, companion := sqlite.Main(e.base)
	if !companion {
		return nil
	}
	home := u.entry(e.dir, base)
	if u.claimed[home] || !slices.ContainsFunc(home.occupants(), u.isDatabase) {
		return nil
	}
	u.claimed[home] = true
	db := &unit{what: "database", home: home, members: map[*entry]string{home: ""}}
	for _, suffix := range sqlite.Suffixes {
		db.members[u.entry(e.dir, base+suffix)] = suffix
	}
	db.trivial = func(member string, before, after state) bool {
		empty := func(s state) bool { _, ok := u.text(s, 0); return ok || s.node == nil }
		return member == sqlite.SharedMemory || member != "" && empty(before) && empty(after)
	}
	return db
}
