package planning

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/merge"
	"parallax/cow/internal/past"
	"parallax/internal/fspath"
)

// A merge is an undo of the way from a branch back to its base, with all since as the later work.

const noteBuilt = "it stays as it is, as build output must come from the merged files"

// A Branch is what a merge brings.
type Branch struct {
	Name string
	Pos  int64 // of the moment that it was made at
	// Common is that moment, with what earlier merges have brought.
	Common, Tip past.Moment
	// Changes lead from the one to the other. Those in the Repositories are not among them.
	Changes []past.Difference
	// Merges are the earlier ones that still stand, oldest first.
	Merges []past.Merged
	// Repositories are git directories that it has changed, which merge by their meaning.
	Repositories []string
	// Withheld are changes that are not to arrive, and are not among the Changes either.
	Withheld []Problem
	// Guards reports a change that is not to arrive, as it would land at another path that is guarded.
	Guards func(at, landing string) bool
	// Built reports a generated folder of build output.
	Built func(folder string) bool
	// Spool returns a file that shares no inode with the workspace.
	Spool func(past.State) (past.State, error)
}

type merger struct {
	*undoer
	Branch
	dirs map[string]*past.Node // that stand for the branch's, once they are known
	// landings are the names that the change at each path of the branch reaches.
	landings map[string][]*past.Entry
}

// Merge finds the steps that bring a branch's changes, and keep all other work. With
// conflicts, the steps override that work.
func Merge(of *past.View, b Branch, limits Limits) (*Plan, []Conflict, error) {
	spared := map[string]string{} // generated folders, with the reasons
	for _, d := range b.Changes {
		if folder := limits.Generated(d.Path, d.IsDir()); folder != "" && b.Built(folder) {
			spared[folder] = noteBuilt
		}
	}
	for {
		m := wantMerged(view{of}, b, limits, spared)
		if m.withholdGuarded(&b) {
			continue
		}
		before := len(spared)
		for _, c := range m.conflicts {
			isFile := m.Peek(b.Tip, c.Path).Node.IsFile() || m.Peek(b.Common, c.Path).Node.IsFile()
			if folder := limits.Generated(c.Path, !isFile); folder != "" && spared[folder] == "" {
				spared[folder] = noteGenerated
			}
		}
		if len(spared) > before {
			continue
		}
		for _, folder := range slices.Sorted(maps.Keys(spared)) {
			m.notes = append(m.notes, Problem{folder, spared[folder]})
		}
		return m.plan(nil, nil)
	}
}

// wantMerged empties names before it fills any, as the branch may have swapped them.
func wantMerged(v view, b Branch, limits Limits, spared map[string]string) *merger {
	m := &merger{v.newUndoer(func(uint64) bool { return false }, limits), b, map[string]*past.Node{".": v.Root}, map[string][]*past.Entry{}}
	m.sides = merge.Sides{Kept: "main tree", Forced: "branch " + b.Name}
	changes := m.withCopies(m.withoutUnproven(m.withoutSpared(spared)))
	moving := map[string]*past.Node{}
	for _, d := range changes {
		if d.Before != nil && !d.IsDir() && (d.After == nil || d.From != "") {
			moving[d.Path] = m.take(d)
		}
	}
	left := slices.DeleteFunc(slices.Clone(changes), func(d past.Difference) bool { return !d.IsDir() || d.After != nil && d.From == "" })
	slices.SortFunc(left, func(a, b past.Difference) int {
		return past.ComparePaths(cmp.Or(b.From, b.Path), cmp.Or(a.From, a.Path))
	})
	for _, d := range left {
		m.takeEmptied(cmp.Or(d.From, d.Path), d.Before.Node)
	}
	for _, d := range changes {
		switch {
		case d.After == nil:
		case d.IsDir():
			m.mergeDir(d)
		case d.From != "" && moving[d.Path] != nil:
			m.put(d.Path, moving[d.Path].Wanted())
			m.mergeMoved(d)
		case d.Before == nil || d.From != "":
			m.put(d.Path, d.After.State)
		default:
			m.mergeFile(d)
		}
	}
	for _, dir := range b.Repositories {
		if folder := limits.Generated(dir, true); folder == "" || spared[folder] == "" && !b.Built(folder) {
			m.mergeGit(dir)
		}
	}
	m.notes = append(m.notes, b.Withheld...)
	m.marked = m.settleClashes()
	return m
}

// baseName returns the name that had a path when the branch was made, wherever its directory is now.
func (m *merger) baseName(at string) *past.Entry {
	e := m.Find(at, m.Common.Name)
	if e.Dir == nil || !m.Reachable(e.Dir, past.AsWanted) {
		return m.Find(at, past.AsWanted)
	}
	return e
}

// homeOf finds a file of the base: at its name, or where it has moved since. It returns nil if it is gone.
func (m *merger) homeOf(at string, n *past.Node) *past.Entry {
	e := m.baseName(at)
	if e.Want.IsFile() {
		return e
	}
	for _, home := range n.NamesIn(past.AsWanted) {
		if m.Common.Name(home) != n {
			return home
		}
	}
	return nil
}

// take empties the name of a file that the branch has deleted or moved, and returns what it led to.
func (m *merger) take(d past.Difference) *past.Node {
	from := cmp.Or(d.From, d.Path)
	home := m.homeOf(from, d.Before.Node)
	switch {
	case home == nil && d.From != "":
		m.conflictAt(from, "was deleted", d.Before.Node)
		return nil
	case home == nil:
		return nil
	case home != m.baseName(from) && m.wantedPath(home) != d.Path:
		m.conflictAt(from, "was moved", home.Want)
	case d.From == "" && !m.Same(home.Want.Wanted(), d.Before.State):
		m.conflict(home, reasonChanged, home.Want)
	}
	n := home.Want
	home.Want = nil
	m.lands(from, home)
	return n
}

func (m *merger) conflictAt(at, reason string, files ...*past.Node) {
	c := m.blame(m.Find(at, m.Common.Name), reason, files...)
	c.Path = at
	m.conflicts = append(m.conflicts, c)
}

// takeEmptied removes a directory that the branch has deleted or moved, unless something is left in it.
func (m *merger) takeEmptied(at string, dir *past.Node) {
	homes := dir.NamesIn(past.AsWanted)
	if len(homes) == 0 {
		return
	}
	if !slices.ContainsFunc(m.Bases(dir, true), func(base string) bool { return dir.Entries[base].Want != nil }) {
		homes[0].Want = nil
	} else if !slices.ContainsFunc(m.notes, func(p Problem) bool { return fspath.Within(p.Path, at) }) {
		m.notes = append(m.notes, Problem{at, "it stays, as something that was not merged is in it"})
	}
}

// nameFor returns the name that stands for a path of the branch, and wants the directories above it.
func (m *merger) nameFor(at string) *past.Entry {
	return m.Entry(m.dirFor(path.Dir(at)), path.Base(at))
}

func (m *merger) dirFor(at string) *past.Node {
	if dir := m.dirs[at]; dir != nil {
		return dir
	}
	dir := m.Peek(m.Common, at).Node
	if !dir.IsDir() || !m.Reachable(dir, past.AsWanted) || m.nameFor(at).Want.IsDir() {
		e := m.nameFor(at)
		if !e.Want.IsDir() {
			if e.Want != nil {
				m.conflict(e, reasonTaken, e.Want)
				m.lands(at, e)
			}
			m.fill(e, m.NewNode(unix.S_IFDIR))
			e.Want.Want.Attrs = m.AttrsOf(m.Peek(m.Tip, at))
		}
		dir = e.Want
	}
	m.dirs[at] = dir
	return dir
}

func (m *merger) mergeDir(d past.Difference) {
	if d.Before == nil || d.From != "" {
		m.dirFor(d.Path)
	} else if dir := d.Before.Node; m.Reachable(dir, past.AsWanted) {
		if len(d.Aspects()) > 0 {
			m.lands(d.Path, dir.NamesIn(past.AsWanted)...)
		}
		attrs, ok := revertAttrs(new(d.After.Attrs()), new(d.Before.Attrs()), m.AttrsOf(dir.Wanted()))
		if dir.Want.Attrs = &attrs; !ok {
			m.conflictAt(d.Path, reasonAttrs)
		}
	}
}

// put wants a file at a path that the base had free.
func (m *merger) put(at string, s past.State) {
	e := m.nameFor(at)
	switch {
	case e.Want.IsFile() && m.Same(e.Want.Wanted(), s):
		return
	case e.Want != nil:
		m.conflict(e, reasonTaken, e.Want)
	}
	m.lands(at, e)
	m.install(e, s)
}

// mergeMoved brings what else the branch has done to a file that it moved.
func (m *merger) mergeMoved(d past.Difference) {
	if d.Edited || len(d.Aspects()) > 0 {
		m.edit(m.nameFor(d.Path), d)
	}
}

func (m *merger) mergeFile(d past.Difference) {
	home := m.homeOf(d.Path, d.Before.Node)
	if home == nil {
		m.conflictAt(d.Path, "was deleted", d.Before.Node)
		m.lands(d.Path, m.nameFor(d.Path))
		m.install(m.nameFor(d.Path), d.After.State)
	} else if !m.Same(home.Want.Wanted(), d.After.State) {
		m.edit(home, d)
	}
}

// edit brings a change to a file, and so to each of its hard links.
func (m *merger) edit(home *past.Entry, d past.Difference) {
	m.lands(d.Path, home.Want.NamesIn(past.AsWanted)...)
	m.revert(home, d.After.State, d.Before.State, m.Pos)
}
