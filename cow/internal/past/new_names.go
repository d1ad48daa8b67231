package past

import (
	"path"
	"slices"
)

// A newName is a name that came while the store was closed, or later, and no record says so.
// The roster of that closing vouches that it was free before.
type newName struct {
	path  string
	entry *Entry
	pos   int64 // of the closing
}

// firstGap returns the first since s.from, unless that moment lies within it.
func (s *search) firstGap() (gap, bool) {
	for _, g := range slices.Backward(s.gaps) {
		if g.pos >= s.from {
			return g, s.clock.since <= g.from
		}
	}
	return gap{}, false
}

// noteNewName takes e, which seems to have been at a path at s.from.
func (s *search) noteNewName(at string, e *Entry) {
	g, ok := s.firstGap()
	if !ok || s.to != Now || e.busy(s.from, g.pos) {
		return
	}
	if slices.ContainsFunc(e.outsideEvents, func(r outsideEvent) bool { return r.pos >= s.from && !s.inAGap(r.pos) }) {
		return // it has been changed beneath the mount, and may be in use there
	}
	dir, named := s.pathAt(e.Dir, g.pos)
	names, listed := s.rosterOf(g).Folders[dir]
	if _, had := names[e.Base]; named && listed && !had {
		s.newNames = append(s.newNames, newName{at, e, g.pos})
	}
}

func (s *search) inAGap(pos int64) bool {
	return slices.ContainsFunc(s.gaps, func(g gap) bool { return g.pos == pos })
}

// besideNewNames returns the unknownPaths that are neither at a newName nor below one.
func (s *search) besideNewNames(unknownPaths []UnknownPath) []UnknownPath {
	came := map[string]bool{}
	for _, n := range s.newNames {
		came[n.path] = true
	}
	return slices.DeleteFunc(slices.Clone(unknownPaths), func(l UnknownPath) bool {
		for at := l.Path; at != "."; at = path.Dir(at) {
			if came[at] {
				return true
			}
		}
		return false
	})
}

// admitNewNames tells the view that their names were free.
func (s *search) admitNewNames() {
	for _, n := range s.newNames {
		e := n.entry
		e.Events = slices.Insert(e.Events, e.EventsFrom(n.pos), Event{Pos: n.pos, After: e.At(n.pos)})
		e.Want = nil
	}
}
