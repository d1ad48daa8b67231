package past

import (
	"slices"

	"golang.org/x/sys/unix"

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
	if n := l.find(l.path, oldest).oldest; n != nil {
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
	Known   bool // the path has existed
	Records []int64
	Held    []string
	Names   []string // that the files have now, apart from the path and those below it
}

// Traces returns those of the files found, under whatever name, and of the files
// that editors have saved in their place.
func (l *Lineage) Traces() Traces {
	t := Traces{Known: l.Known()}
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
			if !patch.isHole() && patch.erased == nil {
				t.Records = append(t.Records, patch.record)
			}
		}
		for _, e := range n.homes(now) {
			if name := l.pathOf(e); n.isFile() && !fspath.Within(name, l.path) {
				t.Names = append(t.Names, name)
			}
		}
		for _, e := range n.places {
			// It is there now, or was until it was packed.
			if !e.inWorkspace() && n.erased == nil && (e.now == n || n.Inode == nil) {
				t.Held = append(t.Held, "/"+l.pathOf(e))
			}
		}
	}
	return t
}

// kin returns what has been in a directory, or the other editions of a file.
func kin(n *Node) (others []*Node) {
	for _, e := range n.entries {
		others = append(others, e.occupants()...)
	}
	for _, e := range n.places {
		for i, event := range e.events {
			old := event.before
			if old == nil && i+1 < len(e.events) && e.events[i+1].snapshot == event.snapshot {
				old = e.events[i+1].before
			}
			saved := old.isFile() && event.after.isFile() && event.after.madeBy == event.snapshot
			if saved && (old == n || event.after == n) {
				others = append(others, old, event.after)
			}
		}
	}
	return others
}

const reasonForgotten = "it was forgotten, and is left as it is"

// claimForgotten keeps an undo away from the forgotten paths, and names those that the work had changed.
func (u *undoer) claimForgotten() {
	for _, path := range slices.Compact(slices.Sorted(slices.Values(u.tombstones))) {
		e := u.find(path, now)
		u.claimed[e] = true
		switch made, changed := u.didTo(e); {
		case changed:
			u.problems = append(u.problems, Problem{path, reasonForgotten})
		case made:
			u.notes = append(u.notes, Problem{path, reasonForgotten})
		}
	}
}

// didTo reports whether the work began by making e, or by changing what was there.
func (u *undoer) didTo(e *entry) (made, changed bool) {
	first := int64(Now)
	for _, event := range e.events {
		if u.mine(event.snapshot) {
			first, made, changed = event.pos, event.before == nil, event.before != nil
		}
	}
	for _, n := range e.occupants() {
		edited := slices.ContainsFunc(n.captures, func(c capture) bool { return c.pos < first && u.mine(c.snapshot) })
		changed = changed || n.isFile() && edited
	}
	return made, changed
}

// spareForgotten wants each forgotten path as it is now.
func (p *planner) spareForgotten() {
	for _, path := range slices.Compact(slices.Sorted(slices.Values(p.tombstones))) {
		present := p.find(path, now).now
		e := p.find(path, func(e *entry) *Node {
			if present != nil && !e.want.isDir() {
				e.want = e.now
				if !e.now.isDir() || len(e.now.homes(want)) > 1 {
					e.want = p.newNode(unix.S_IFDIR)
					e.want.settle(e)
				}
			}
			return e.want
		})
		existed := e.want != nil || present != nil && present.exists()
		switch {
		case !p.pin(e, present) || !p.selection.overlaps(path):
		case existed:
			p.problem(path, reasonForgotten)
		default:
			p.Notes = append(p.Notes, Problem{path, reasonForgotten})
		}
	}
}

// pin wants n at e as it is now, and reports whether that is news.
func (p *planner) pin(e *entry, n *Node) (news bool) {
	news, e.want = e.want != n, n
	if n == nil {
		return news
	}
	n.settle(e)
	for _, other := range n.places {
		if other != e && other.want == n && (other.now != n || n.isDir()) {
			news, other.want = news || other.inWorkspace(), nil
		}
	}
	news, n.want = news || n.isFile() && n.want.attrs != nil, version{}
	for _, child := range n.entries {
		news = p.pin(child, child.now) || news
	}
	return news
}
