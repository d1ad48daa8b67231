package past

import (
	"cmp"
	"slices"
)

// A Moment is one state of the whole workspace.
type Moment struct {
	name side
	file func(*Node) State
	pos  int64
	only map[*Node][]string // around some work: the names in each directory that lead to its changes
}

// At is the moment before the Begin record at pos, or Now.
func At(pos int64) Moment {
	return Moment{
		name: func(e *Entry) *Node { return e.At(pos) },
		file: func(n *Node) State { return n.At(pos) },
		pos:  pos,
	}
}

// Peek returns what a path led to at a moment, as far as the records tell.
func (v *View) Peek(m Moment, path string) State {
	n := m.name(v.Find(path, m.name))
	if n == nil {
		return State{}
	}
	return m.file(n)
}

// Around returns the workspace as of the last change of some snapshots, without and with what they did.
func (v *View) Around(snapshots ...uint64) (before, after Moment) {
	return v.wholeTurn(snapshots).around()
}

func (t turn) around() (before, after Moment) {
	events := func(e *Entry) []Event { return e.Events[e.EventsFrom(t.end):e.EventsFrom(t.start)] }
	names := func(e *Entry) (first, last int64) {
		return reachOf(events(e), func(e Event) (int64, bool) { return e.Pos, t.mine[e.Snapshot] }, t.end)
	}
	files := func(n *Node) (first, last int64) {
		// A file that was only made or moved is shown as it was just after that, and one that was removed, just before.
		touched := int64(0)
		for _, e := range n.Places {
			for _, event := range events(e) {
				switch {
				case !t.mine[event.Snapshot]:
				case event.After == n && e.InWorkspace():
					touched = max(touched, event.Pos+1)
				case event.Before == n:
					touched = max(touched, event.Pos)
				}
			}
		}
		during := n.Captures[n.CapturesFrom(t.end):n.CapturesFrom(t.start)]
		return reachOf(during, func(c Capture) (int64, bool) { return c.Pos, t.mine[c.Snapshot] }, cmp.Or(touched, t.end))
	}
	before = Moment{
		name: func(e *Entry) *Node { first, _ := names(e); return e.At(first) },
		file: func(n *Node) State { first, _ := files(n); return n.At(first) },
		only: waysTo(t.entries),
	}
	after = Moment{
		name: func(e *Entry) *Node { _, last := names(e); return e.At(last) },
		file: func(n *Node) State { _, last := files(n); return n.At(last) },
	}
	return before, after
}

// reachOf returns the positions just before and just after the items that count, or else none twice.
func reachOf[T any](newestFirst []T, counts func(T) (int64, bool), none int64) (first, last int64) {
	first, last = none, none
	found := false
	for _, item := range newestFirst {
		if pos, ok := counts(item); ok {
			first = pos
			if !found {
				last, found = pos+1, true
			}
		}
	}
	return first, last
}

// waysTo returns, for each directory, the names that lead to some entries.
// With them, the cost of a comparison does not grow with the rest of history.
func waysTo(entries []*Entry) map[*Node][]string {
	ways, seen := map[*Node][]string{}, map[*Entry]bool{}
	for queue := slices.Clone(entries); len(queue) > 0; queue = queue[1:] {
		e := queue[0]
		if !seen[e] {
			seen[e], ways[e.Dir] = true, append(ways[e.Dir], e.Base)
			queue = append(queue, e.Dir.Places...)
		}
	}
	for _, bases := range ways {
		slices.Sort(bases)
	}
	return ways
}
