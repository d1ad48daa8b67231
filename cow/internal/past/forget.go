package past

import (
	"parallax/cow/internal/journal"
	"parallax/internal/fspath"
)

// A Lineage collects every file that has been at a path, or below it.
type Lineage struct {
	*View
	path  string
	found map[*Node]bool
}

// Trace starts a lineage on a view that has replayed nothing.
func (v *View) Trace(path string) *Lineage {
	l := &Lineage{View: v, path: path, found: map[*Node]bool{}}
	v.tracing = true
	l.look()
	return l
}

func (l *Lineage) look() {
	if n := l.Find(l.path, oldest).oldest; n != nil {
		l.found[n] = true
	}
}

// Replay is View.Replay.
func (l *Lineage) Replay(r *journal.Record) error {
	err := l.View.Replay(r)
	if r.Kind >= journal.Attrs && (fspath.Within(l.path, r.Path) || fspath.Within(l.path, r.Other)) {
		l.look()
	}
	return err
}

// Known reports whether anything has been at the path, in the records so far.
func (l *Lineage) Known() bool { return len(l.found) > 0 }

// Traces are the places where history keeps contents.
type Traces struct {
	Records []int64
	Held    []string
	Names   []string // that the files have now, apart from the path and those below it
}

// Traces returns those of the files found, under whatever name, and of the files
// that editors have saved in their place.
func (l *Lineage) Traces() Traces {
	var t Traces
	var queue []*Node
	for n := range l.found {
		queue = append(queue, n)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		for _, other := range kin(n) {
			if !l.found[other] {
				l.found[other], queue = true, append(queue, other)
			}
		}
		for _, patch := range n.patches {
			if !patch.IsHole() && patch.erased == nil {
				t.Records = append(t.Records, patch.record)
			}
		}
		for _, e := range n.NamesIn(AsNow) {
			if name := l.PathOf(e); n.IsFile() && !fspath.Within(name, l.path) {
				t.Names = append(t.Names, name)
			}
		}
		for _, e := range n.Places {
			// It is there now, or was until it was packed.
			if !e.InWorkspace() && n.Erased == nil && (e.Now == n || n.Inode == nil) {
				t.Held = append(t.Held, "/"+l.PathOf(e))
			}
		}
	}
	return t
}

// kin returns what has been in a directory, or the other editions of a file.
func kin(n *Node) (others []*Node) {
	for _, e := range n.Entries {
		others = append(others, e.Occupants()...)
	}
	for _, e := range n.Places {
		for i, event := range e.Events {
			old := event.Before
			if old == nil && i+1 < len(e.Events) && e.Events[i+1].Snapshot == event.Snapshot {
				old = e.Events[i+1].Before
			}
			saved := old.IsFile() && event.After.IsFile() && event.After.MadeBy == event.Snapshot
			if saved && (old == n || event.After == n) {
				others = append(others, old, event.After)
			}
		}
	}
	return others
}
