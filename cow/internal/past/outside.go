package past

import (
	"path"
	"slices"
	"strings"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/roster"
)

// Sources are what a view may ask besides the journal and the tree.
type Sources struct {
	// Roster returns the names that the workspace had when it was closed at a time, if they are known.
	Roster func(closed int64) roster.Roster
	// Unwatched says that a change beneath the mount may have left no record.
	Unwatched bool
	// Interrupt is asked at each step of a replay or a comparison. Its error ends the view.
	Interrupt func() error

	rosters map[int64]roster.Roster
}

// An outsideEvent is a change to a name that did not pass the mount. It is no event: too little
// is known of it to take it back.
type outsideEvent struct {
	pos    int64
	below  string // the rest of the path, if the name is of a directory that is gone
	fresh  bool   // nothing had that name before
	folder bool
}

func (v *View) replayOutside(r *journal.Record) {
	v.opening = r.Pos
	if r.Flags&journal.Regenerable != 0 {
		v.Regenerable = append(v.Regenerable, r.Path)
	}
	e, dir, rest := &Entry{}, v.Root, r.Path
	for rest != "" && dir.IsDir() {
		var base string
		base, rest, _ = strings.Cut(rest, "/")
		e = v.Entry(dir, base)
		dir = e.oldest
	}
	e.outsideEvents = append(e.outsideEvents, outsideEvent{r.Pos, rest, r.Flags&journal.Fresh != 0, r.Flags&journal.Folder != 0})
}

// outsideEventAt returns the first outsideEvent at or after pos about e, or a path below it,
// unless a record has said by then what e was.
func (e *Entry) outsideEventAt(pos int64, below string) (first outsideEvent, ok bool) {
	for _, r := range e.outsideEvents {
		if r.below == below && r.pos >= pos && (!ok || r.pos < first.pos) {
			first, ok = r, true
		}
	}
	return first, ok && !e.recorded(pos, first.pos)
}

// recorded reports whether a record between two positions changed e.
func (e *Entry) recorded(from, to int64) bool {
	return slices.ContainsFunc(e.Events[e.EventsFrom(to):e.EventsFrom(from)], func(e Event) bool { return e.Snapshot != 0 })
}

// lacking reports whether something that history does not have was at e at pos.
func (e *Entry) lacking(pos int64) (outsideEvent, bool) {
	r, ok := e.outsideEventAt(pos, "")
	return r, ok && !r.fresh && e.At(pos) == nil
}

// busy reports whether anything is known to have happened to e between two positions.
func (e *Entry) busy(from, to int64) bool {
	return e.EventsFrom(from) > e.EventsFrom(to) ||
		slices.ContainsFunc(e.outsideEvents, func(r outsideEvent) bool { return from <= r.pos && r.pos < to })
}

func (v *View) rosterOf(g gap) roster.Roster {
	if !g.orderly || v.Roster == nil {
		return roster.Roster{}
	}
	if _, asked := v.rosters[g.from]; !asked {
		if v.rosters == nil {
			v.rosters = map[int64]roster.Roster{}
		}
		v.rosters[g.from] = v.Roster(g.from)
	}
	return v.rosters[g.from]
}

// pathAt returns the path that a directory had at pos, if it had one.
func (v *View) pathAt(dir *Node, pos int64) (name string, ok bool) {
	for range v.Nodes {
		if dir == v.Root {
			return path.Join(".", name), true
		}
		i := slices.IndexFunc(dir.Places, func(e *Entry) bool { return e.At(pos) == dir })
		if i < 0 {
			break
		}
		name, dir = path.Join(dir.Places[i].Base, name), dir.Places[i].Dir
	}
	return "", false
}

// recall turns what became of the selected names of dir during a gap into outside events. It
// reports false if some of them changed, and it cannot tell which.
func (v *View) recall(dir *Node, s *Selection, g gap) bool {
	seen, ok := dir.observationAt(g.pos)
	since := max(g.from, v.clock.since) - int64(ClockTick)
	if ok && !seen.excused && max(seen.Mtime, seen.Ctime) < since {
		return true
	}
	at, named := v.pathAt(dir, g.pos)
	if !named {
		return true
	}
	names := v.rosterOf(g)
	if _, listed := names.Folders[at]; !listed {
		return !ok || !seen.writtenAfter(max(g.from, v.clock.since)) || seen.Mtime >= g.to
	}
	present := v.presentNames(dir)
	for base, was := range names.Folders[at] {
		untouched := present[base] && dir.Entries[base] == nil && !was.IsDir
		if s.below(base) != nil && !untouched {
			v.recallName(v.Entry(dir, base), g, names, path.Join(at, base), was)
		}
	}
	for base := range present {
		if _, had := names.Folders[at][base]; !had && s.below(base) != nil {
			v.Entry(dir, base)
		}
	}
	for base, e := range dir.Entries {
		if _, had := names.Folders[at][base]; !had && e.At(g.end).IsDir() {
			e.outsideEvents = append(e.outsideEvents, outsideEvent{pos: g.pos, fresh: true, folder: true})
		}
	}
	return true
}

// recallName compares e with what the roster has for it, under the path at.
func (v *View) recallName(e *Entry, g gap, names roster.Roster, at string, was roster.Entry) {
	n := e.At(g.end)
	if n != nil && !n.MadeUp && n.IsDir() == was.IsDir && !v.swapped(n, g, was) {
		return
	}
	e.outsideEvents = append(e.outsideEvents, outsideEvent{pos: g.pos, folder: was.IsDir})
	for below, entry := range names.Below(at) {
		e.outsideEvents = append(e.outsideEvents, outsideEvent{pos: g.pos, below: below, folder: entry.IsDir})
	}
}

// swapped reports whether n is another directory than the one that the roster has. An inode
// number says nothing of a copy, nor of a directory that has been removed and made again.
func (v *View) swapped(n *Node, g gap, was roster.Entry) bool {
	if !n.IsDir() || n.Inode == nil {
		return false
	}
	_, ino := n.Inode.Identity()
	return !n.reborn && was.Ino != 0 && ino != was.Ino && v.clock.arrived < g.from
}

// presentNames loads nothing. What cannot be listed cannot be restored either.
func (v *View) presentNames(dir *Node) map[string]bool {
	names := map[string]bool{}
	if dir.Inode != nil {
		bases, _ := v.Tree.List(dir.Inode)
		for _, base := range bases {
			names[base] = true
		}
	}
	return names
}
