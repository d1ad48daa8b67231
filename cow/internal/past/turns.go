package past

import (
	"cmp"
	"slices"
)

// A stretch has the position of the first of some changes, and that after the last. The zero value has none.
type stretch struct{ start, end int64 }

func (s *stretch) include(other stretch) {
	if s.end == 0 {
		*s = other
	}
	s.start, s.end = min(s.start, other.start), max(s.end, other.end)
}

func (s stretch) events(e *Entry) []Event { return e.Events[e.EventsFrom(s.end):e.EventsFrom(s.start)] }

func (s stretch) captures(n *Node) []Capture {
	return n.Captures[n.CapturesFrom(s.end):n.CapturesFrom(s.start)]
}

// A turn is a part of some work, during which nobody else changed a path that it had changed.
type turn struct {
	stretch
	mine    map[uint64]bool
	entries []*Entry // that it changed, or whose files it did
}

// wholeTurn takes all of the work for one turn.
func (v *View) wholeTurn(snapshots []uint64) turn {
	t := turn{mine: map[uint64]bool{}}
	for _, id := range snapshots {
		t.mine[id] = true
		if s, changed := v.stretches[id]; changed {
			t.include(s)
			t.entries = append(t.entries, v.changedBy(id)...)
		}
	}
	return t
}

// A touch is a change to a name, or to the file that had it.
type touch struct {
	pos   int64
	entry *Entry
	mine  bool
}

// turns cuts work wherever someone else changed a path that it had changed. The oldest comes first.
func (v *View) turns(snapshots []uint64) (turns []turn) {
	whole := v.wholeTurn(snapshots)
	if !slices.ContainsFunc(whole.entries, whole.isShared) {
		return []turn{whole}
	}
	var touches []touch
	seen := map[*Entry]bool{}
	for _, e := range whole.entries {
		if !seen[e] {
			seen[e] = true
			whole.eachTouch(e, func(t touch) { touches = append(touches, t) })
		}
	}
	slices.SortStableFunc(touches, func(a, b touch) int { return cmp.Compare(a.pos, b.pos) })
	next, changed := turn{stretch: whole.stretch, mine: whole.mine}, map[*Entry]bool{}
	for _, t := range touches {
		switch {
		case t.mine:
			next.entries, changed[t.entry] = append(next.entries, t.entry), true
		case changed[t.entry]:
			turns = append(turns, turn{stretch{next.start, t.pos}, next.mine, next.entries})
			next.start, next.entries, changed = t.pos, nil, map[*Entry]bool{}
		}
	}
	return append(turns, next)
}

// isShared reports whether others changed e during the turn.
func (t turn) isShared(e *Entry) (shared bool) {
	t.eachTouch(e, func(touch touch) { shared = shared || !touch.mine })
	return shared
}

// eachTouch leaves out what no record explains, and what others did to a directory's attributes:
// each of their changes in it moves its mtime.
func (t turn) eachTouch(e *Entry, each func(touch)) {
	ofFile := func(n *Node) {
		if n == nil {
			return
		}
		for _, c := range t.captures(n) {
			if e.At(c.Pos) == n && (t.mine[c.Snapshot] || c.Snapshot != 0 && n.IsFile()) {
				each(touch{c.Pos, e, t.mine[c.Snapshot]})
			}
		}
	}
	for _, event := range t.events(e) {
		if event.Snapshot != 0 {
			each(touch{event.Pos, e, t.mine[event.Snapshot]})
		}
		ofFile(event.Before)
	}
	ofFile(e.At(t.end))
}

// changedBy returns the names that a snapshot changed, and those of the files that it did.
func (v *View) changedBy(snapshot uint64) []*Entry {
	if v.changes == nil || v.indexed != v.Earliest {
		v.changes, v.indexed = map[uint64][]*Entry{}, v.Earliest
		for _, n := range v.Nodes {
			for _, c := range n.Captures {
				v.changes[c.Snapshot] = append(v.changes[c.Snapshot], n.Places...)
			}
			for _, e := range n.Entries {
				for _, event := range e.Events {
					v.changes[event.Snapshot] = append(v.changes[event.Snapshot], e)
				}
			}
		}
	}
	return v.changes[snapshot]
}
