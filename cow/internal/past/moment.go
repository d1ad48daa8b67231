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

	grafted bool // it is a branch

	// These are set before some work.
	only map[*Node][]string   // the names in each directory that lead to its changes
	made func(dir *Node) bool // by that work, and with a record of all that came into it
}

// At is the moment before the Begin record at pos, or Now.
func At(pos int64) Moment {
	return Moment{
		name: func(e *Entry) *Node { return e.At(pos) },
		file: func(n *Node) State { return n.At(pos) },
		pos:  pos,
	}
}

// Name returns what e led to.
func (m Moment) Name(e *Entry) *Node { return m.name(e) }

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
	name := func(e *Entry) *Node { return e.At(t.ofName(e).start) }
	before = Moment{
		name: name,
		file: func(n *Node) State { return n.At(t.ofFile(n).start) },
		only: waysTo(t.entries),
		made: func(dir *Node) bool {
			// One that was removed and made again is one node, which may have begun elsewhere, with files in it.
			return t.mine[dir.MadeBy] && dir.madeAt >= t.start && !dir.Opaque && len(dir.NamesIn(name)) == 0
		},
	}
	after = Moment{
		name: func(e *Entry) *Node { return e.At(t.ofName(e).end) },
		file: func(n *Node) State { return n.At(t.ofFile(n).end) },
	}
	return before, after
}

// ofName returns the positions just before and just after the turn's changes to e, or else its end twice.
func (t turn) ofName(e *Entry) (s stretch) {
	for _, event := range t.events(e) {
		if t.mine[event.Snapshot] {
			s.include(stretch{event.Pos, event.Pos + 1})
		}
	}
	return cmp.Or(s, stretch{t.end, t.end})
}

// ofFile is ofName for a file. Its names count too, as one that comes back from the store may get other
// contents with no capture. A file that was only made or moved is shown as it was just after that, and
// one that was only removed, just before.
func (t turn) ofFile(n *Node) (s stretch) {
	for _, e := range n.Places {
		for _, event := range t.events(e) {
			switch {
			case !t.mine[event.Snapshot]:
			case event.After == n && e.InWorkspace():
				s.include(stretch{event.Pos + 1, event.Pos + 1})
			case event.Before == n:
				s.include(stretch{event.Pos, event.Pos})
			}
		}
	}
	if s.end == s.start+1 { // the two names of one move
		s.start = s.end
	}
	for _, c := range t.captures(n) {
		if t.mine[c.Snapshot] {
			s.include(stretch{c.Pos, c.Pos + 1})
		}
	}
	return cmp.Or(s, stretch{t.end, t.end})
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
