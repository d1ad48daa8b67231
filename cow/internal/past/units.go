package past

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/gitindex"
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
				if seen[n] = true; u.isGitDir(e, n) {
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
		case strings.HasSuffix(member, ".lock"), isObject(member) && before.node == nil:
			return true
		case isObject(member):
			return strings.HasPrefix(path.Base(member), "tmp_")
		}
		return path.Base(member) == "index" && u.sameIndex(top, before, after)
	}
	return g
}

// isObject is also true in the git directories of submodules.
func isObject(member string) bool {
	return strings.HasPrefix(member, "objects/") || strings.HasPrefix(member, "modules/") && strings.Contains(member, "/objects/")
}

func (u *undoer) sameIndex(gitDir *Node, before, after state) bool {
	const limit = 256 << 20
	a, okA := u.text(before, limit)
	b, okB := u.text(after, limit)
	return okA && okB && gitindex.SameEntriesWith(a, b, func(name string) []byte {
		shared, _ := u.text(u.entry(gitDir, name).now.at(Now), limit)
		return shared
	})
}

var sqliteSuffixes = []string{"-wal", "-journal", "-shm"}

// databaseOf returns the unit whose first companion file is at e, if there is one.
func (u *undoer) databaseOf(e *entry) *unit {
	i := slices.IndexFunc(sqliteSuffixes, func(suffix string) bool { return strings.HasSuffix(e.base, suffix) && e.base != suffix })
	if i < 0 {
		return nil
	}
	base := strings.TrimSuffix(e.base, sqliteSuffixes[i])
	home := u.entry(e.dir, base)
	if u.claimed[home] || !slices.ContainsFunc(home.occupants(), u.isDatabase) {
		return nil
	}
	u.claimed[home] = true
	db := &unit{what: "database", home: home, members: map[*entry]string{home: ""}}
	for _, suffix := range sqliteSuffixes {
		db.members[u.entry(e.dir, base+suffix)] = suffix
	}
	db.trivial = func(member string, before, after state) bool {
		empty := func(s state) bool { _, ok := u.text(s, 0); return ok || s.node == nil }
		return member == "-shm" || member != "" && empty(before) && empty(after)
	}
	return db
}

func (u *undoer) isDatabase(n *Node) bool {
	const magic = "SQLite format 3\x00"
	return n.kind == unix.S_IFREG && slices.ContainsFunc([]state{n.at(Now), n.at(0)}, func(s state) bool {
		head := make([]byte, len(magic))
		l, err := u.layoutOf(s)
		return err == nil && l.size >= int64(len(magic)) && l.read(head, 0) == nil && string(head) == magic
	})
}

// A turn is the changes to a unit from one side, with none from the other between them.
type turn struct {
	mine     bool
	from, to int64
	touches  []touch
}

func (u *undoer) turns(g *unit) (turns []turn) {
	var touches []touch
	for e := range g.members {
		for _, event := range e.events {
			touches = append(touches, touch{event: event, entry: e})
		}
		for _, n := range e.occupants() {
			for _, c := range n.captures {
				if n.isFile() && !c.deleted && e.at(c.pos) == n {
					touches = append(touches, touch{event: event{pos: c.pos, snapshot: c.snapshot}, entry: e})
				}
			}
		}
	}
	slices.SortFunc(touches, oldestFirst)
	for _, t := range touches {
		if n := len(turns); n == 0 || turns[n-1].mine != u.mine(t.snapshot) {
			if n > 0 {
				turns[n-1].to = t.pos
			}
			turns = append(turns, turn{mine: u.mine(t.snapshot), from: t.pos, to: Now})
		}
		turns[len(turns)-1].touches = append(turns[len(turns)-1].touches, t)
	}
	return turns
}

// matters returns one of the touches that changed what g means between two positions.
func (u *undoer) matters(g *unit, touches []touch, from, to int64) (touch, bool) {
	seen := map[*entry]bool{}
	for _, t := range slices.Backward(touches) {
		if seen[t.entry] {
			continue
		}
		seen[t.entry] = true
		before, after := t.entry.at(from).at(from), t.entry.at(to).at(to)
		if (before.node.isFile() || after.node.isFile()) && !u.sameContents(before, after) && !g.trivial(g.members[t.entry], before, after) {
			return t, true
		}
	}
	return touch{}, false
}

func (u *undoer) undoUnit(g *unit) {
	turns := u.turns(g)
	first := slices.IndexFunc(turns, func(t turn) bool {
		if !t.mine {
			return false
		}
		_, matters := u.matters(g, t.touches, t.from, t.to)
		return matters
	})
	for e := range g.members {
		u.claimed[e] = true
	}
	if first < 0 {
		u.undoTrifles(g)
		return
	}
	turns = turns[first:]
	var all []touch
	for _, t := range turns {
		all = append(all, t.touches...)
	}
	if _, differs := u.matters(g, all, turns[0].from, Now); !differs {
		return // it has been taken back already
	}
	shared := false // others have added objects, which may refer to ours
	for _, t := range turns {
		if t.mine {
			continue
		}
		shared = shared || slices.ContainsFunc(t.touches, func(t touch) bool { return isObject(g.members[t.entry]) })
		if later, matters := u.matters(g, t.touches, t.from, t.to); matters {
			reason := "is a " + g.what + ", which is undone whole, and was changed again"
			u.conflicts = append(u.conflicts, Conflict{u.pathOf(g.home), reason, later.snapshot})
		}
	}
	u.rewindUnit(g, turns[0].from, shared && g.home.at(turns[0].from) == g.git && g.git.madeBy == 0)
}

// undoTrifles is for a unit whose meaning the work has not changed. Members that
// only had their attributes changed are undone like any file.
func (u *undoer) undoTrifles(g *unit) {
	for e, member := range g.members {
		if len(e.events) == 0 && !isObject(member) && !strings.HasPrefix(member, "-") && u.sameContents(e.now.at(0), e.now.at(Now)) {
			delete(u.claimed, e)
		}
	}
}

func (u *undoer) rewindUnit(g *unit, pos int64, keepObjects bool) {
	var restored []*entry
	for e, member := range g.members {
		was := e.at(pos)
		if keepObjects && isObject(member) && e.now != nil {
			continue
		}
		if e.want = was; was != nil {
			restored = append(restored, e)
		}
	}
	for _, e := range restored {
		was := e.want
		if was != e.now {
			u.filled = append(u.filled, e)
			u.fetch(g, was, pos)
		}
		if was.isDir() {
			continue
		}
		if was.want = was.at(pos).version; was.kind == unix.S_IFREG {
			if _, err := u.layoutOf(was.wanted()); err != nil {
				u.conflicts = append(u.conflicts, Conflict{Path: u.pathOf(e), Reason: "is part of a " + g.what + ", and " + err.Error()})
			}
		}
	}
}

// fetch takes n from where it has been moved to outside g since pos.
func (u *undoer) fetch(g *unit, n *Node, pos int64) {
	for _, e := range n.places {
		if _, member := g.members[e]; member || e.want != n || e.at(pos) == n || !e.inWorkspace() {
			continue
		}
		if !u.mine(e.events[0].snapshot) {
			u.conflict(e, "was moved out of a "+g.what)
		}
		e.want, u.claimed[e] = e.at(pos), true
	}
}
