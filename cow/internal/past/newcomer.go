package past

import (
	"path"
	"slices"
)

// A newcomer is a name that came while the store was closed, or later, and no record says so.
// The roster of that closing vouches that it was free before.
type newcomer struct {
	path  string
	entry *entry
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

// noteNewcomer takes e, which seems to have been at a path at s.from.
func (s *search) noteNewcomer(at string, e *entry) {
	g, ok := s.firstGap()
	if !ok || s.to != Now || e.busy(s.from, g.pos) {
		return
	}
	if slices.ContainsFunc(e.rumours, func(r rumour) bool { return r.pos >= s.from && !s.inAGap(r.pos) }) {
		return // it has been changed beneath the mount, and may be in use there
	}
	dir, named := s.pathAt(e.dir, g.pos)
	names, listed := s.rosterOf(g).Folders[dir]
	if _, had := names[e.base]; named && listed && !had {
		s.newcomers = append(s.newcomers, newcomer{at, e, g.pos})
	}
}

func (s *search) inAGap(pos int64) bool {
	return slices.ContainsFunc(s.gaps, func(g gap) bool { return g.pos == pos })
}

// besideNewcomers returns the lapses that are neither at a newcomer nor below one.
func (s *search) besideNewcomers(lapses []lapse) []lapse {
	came := map[string]bool{}
	for _, n := range s.newcomers {
		came[n.path] = true
	}
	return slices.DeleteFunc(slices.Clone(lapses), func(l lapse) bool {
		for at := l.path; at != "."; at = path.Dir(at) {
			if came[at] {
				return true
			}
		}
		return false
	})
}

// admitNewcomers tells the view that their names were free.
func (s *search) admitNewcomers() {
	for _, n := range s.newcomers {
		e := n.entry
		e.events = slices.Insert(e.events, e.eventsFrom(n.pos), event{pos: n.pos, after: e.at(n.pos)})
		e.want = nil
	}
}

// wantsVanished reports whether a file that went without a record is wanted, and cannot be made again.
func (p *planner) wantsVanished() bool {
	return slices.ContainsFunc(p.nodes, func(n *Node) bool {
		return n.madeUp && n.isFile() && p.fault(n.wanted()) != nil &&
			slices.ContainsFunc(n.homes(want), func(e *entry) bool { return p.selection.covers(p.wantedPath(e)) })
	})
}
