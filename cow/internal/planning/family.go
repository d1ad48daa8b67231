package planning

import (
	"path"
	"slices"

	"parallax/cow/internal/past"
)

// A path is rarely changed alone: a save goes through a temporary file, and a rename has two
// sides. The changes that only make sense together are a family, and an undo takes all or none.

// touchesOf returns the changes of some snapshots, oldest first. A directory's mtime is none.
func (v view) touchesOf(of func(snapshot uint64) bool) (touches []touch) {
	for _, n := range v.Nodes {
		for _, e := range n.Entries {
			for _, event := range e.Events {
				if of(event.Snapshot) && e.InWorkspace() {
					touches = append(touches, touch{Event: event, entry: e})
				}
			}
		}
		for _, c := range n.Captures {
			if of(c.Snapshot) && (!n.IsDir() || v.altered(n, c.Pos, c.Pos+1)) {
				touches = append(touches, captureTouch(n, c))
			}
		}
	}
	slices.SortFunc(touches, oldestFirst)
	return touches
}

func captureTouch(n *past.Node, c past.Capture) touch {
	return touch{Event: past.Event{Pos: c.Pos, Snapshot: c.Snapshot}, file: n}
}

// altered reports whether a directory got another mode, owner or xattr between two positions.
func (v view) altered(dir *past.Node, from, to int64) bool {
	after := dir.At(to)
	return v.AttrsOf(after) != nil && !v.Same(dir.At(from), after)
}

// A web is some touches, by what they touch. Each list is oldest first.
type web struct {
	touches  []touch
	events   map[*past.Entry][]touch
	naming   map[*past.Node][]touch // the events in which it gained or lost a name
	captures map[*past.Node][]touch
}

func newWeb(touches []touch) *web {
	w := &web{touches: touches, events: map[*past.Entry][]touch{}, naming: map[*past.Node][]touch{}, captures: map[*past.Node][]touch{}}
	for _, t := range touches {
		if t.file != nil {
			w.captures[t.file] = append(w.captures[t.file], t)
			continue
		}
		w.events[t.entry] = append(w.events[t.entry], t)
		for _, n := range []*past.Node{t.Before, t.After} {
			if n != nil {
				w.naming[n] = append(w.naming[n], t)
			}
		}
	}
	return w
}

// ends returns what e led to before its first event, and after its last.
func (w *web) ends(e *past.Entry) (before, after *past.Node) {
	events := w.events[e]
	return events[0].Before, events[len(events)-1].After
}

// moved reports whether the names of n belong together: it gained one, and lost or gained
// another, or it was edited too. A file with several names that only lost some is not moved.
func (w *web) moved(n *past.Node) bool {
	gained := slices.ContainsFunc(w.naming[n], func(t touch) bool { return t.After == n })
	return len(w.naming[n]) > 1 && gained || len(w.naming[n]) > 0 && len(w.captures[n]) > 0
}

// dependsOn reports whether n needs all of the story of a name: it was there first or last, or
// lay there from one snapshot to another, and would go back through a name that is now in use.
func (w *web) dependsOn(n *past.Node, e *past.Entry) bool {
	before, after := w.ends(e)
	return before == n || after == n || after != nil && slices.ContainsFunc(w.naming[n], func(t touch) bool {
		return t.entry == e && t.Before == n && t.Snapshot != w.naming[n][0].Snapshot
	})
}

// A family is a part of a web.
type family struct {
	*web
	entries       map[*past.Entry]bool // with all their events
	files, movers map[*past.Node]bool  // with all their captures; movers also with all their naming
}

func (w *web) newFamily() *family {
	return &family{web: w, entries: map[*past.Entry]bool{}, files: map[*past.Node]bool{}, movers: map[*past.Node]bool{}}
}

func (f *family) has(t touch) bool {
	return f.files[t.file] || f.entries[t.entry] || f.movers[t.Before] || f.movers[t.After]
}

func (f *family) addEntry(e *past.Entry) {
	if f.entries[e] {
		return
	}
	f.entries[e] = true
	for _, t := range f.events[e] {
		f.addNode(t.Before)
		f.addNode(t.After)
	}
}

// addNode follows n to the names at which it began and ended, but not to the other uses of a temporary name.
func (f *family) addNode(n *past.Node) {
	if n == nil || f.movers[n] {
		return
	}
	f.files[n] = true
	if !f.moved(n) {
		return
	}
	f.movers[n] = true
	for _, t := range f.naming[n] {
		if f.dependsOn(n, t.entry) || t.Before != nil && f.dependsOn(t.Before, t.entry) {
			f.addEntry(t.entry)
		}
		f.addNode(t.Before)
		f.addNode(t.After)
	}
}

// addOccupied is addEntry, with the edits of every file that has been there.
func (f *family) addOccupied(e *past.Entry) {
	f.addEntry(e)
	for _, n := range e.Occupants() {
		if n.IsFile() {
			f.addNode(n)
		}
	}
}

// addUnits adds all of each unit that the family has a part of.
func (f *family) addUnits(units []*unit) {
	for _, g := range units {
		if slices.ContainsFunc(f.touchesIn(g.core()), f.has) {
			f.addEntry(g.home)
			for e := range g.members {
				f.addOccupied(e)
			}
		}
	}
}

// touchesIn returns the changes to the names of a unit, and to the files that had those names then.
func (w *web) touchesIn(g *unit) []touch {
	touches := slices.Clone(w.events[g.home])
	for e := range g.members {
		touches = append(touches, w.events[e]...)
		for _, n := range e.Occupants() {
			for _, t := range w.captures[n] {
				if e.At(t.Pos) == n {
					touches = append(touches, t)
				}
			}
		}
	}
	return touches
}

// A namer gives the paths that entries had at some moments.
type namer struct {
	root *past.Node
	dirs map[dirAt]string
}

type dirAt struct {
	dir *past.Node
	pos int64
}

// pathAt returns the path of e just before the record at pos, or "" if its directory had none.
func (m namer) pathAt(e *past.Entry, pos int64) string {
	if e.Dir == m.root {
		return e.Base
	}
	key := dirAt{e.Dir, pos}
	dir, known := m.dirs[key]
	if !known {
		m.dirs[key] = "" // changes that history lacks can leave a directory inside itself
		if paths := m.pathsAt(e.Dir, pos); len(paths) > 0 {
			dir = paths[0]
		}
		m.dirs[key] = dir
	}
	if dir == "" {
		return ""
	}
	return path.Join(dir, e.Base)
}

// pathsAt returns all that led to n at some moments.
func (m namer) pathsAt(n *past.Node, moments ...int64) (paths []string) {
	if n == m.root {
		return []string{"."}
	}
	for _, pos := range moments {
		for _, e := range n.Places {
			if e.InWorkspace() && e.At(pos) == n {
				paths = append(paths, m.pathAt(e, pos))
			}
		}
	}
	return slices.DeleteFunc(paths, func(at string) bool { return at == "" })
}
