package past

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/gitindex"
	"parallax/cow/internal/roster"
	"parallax/cow/internal/tree"
)

// Why history cannot say what a path was. ErrUnproven is another.
var (
	ErrVanished = errors.New("it was removed or moved while parallax was not watching, so its old contents are not known")
	ErrStranger = errors.New("the folder was made, moved or removed while parallax was not watching, so what was there is not known")
	ErrStirred  = errors.New("names in the folder changed while parallax was not watching, so a file may be missing")
	ErrUnlisted = errors.New("its folder changed while parallax was not watching, so it is not known whether it existed")
)

// A lapse is a path that may have changed between two moments, in a way that history lacks.
type lapse struct {
	path   string
	reason error
	folder bool
	same   bool // it is a git index that stages what it did
}

// A search looks for the lapses between two positions, in the tree as it was at the first.
type search struct {
	*View
	from, to int64
	thorough bool             // it looks at the files that no record mentions too
	mounts   map[string]int64 // as in Limits; it does not enter one that came after from
	found    []lapse
	entered  map[*Node]bool

	newcomers []newcomer
}

// A suspicion is what speaks against the names in a directory.
type suspicion struct {
	stranger int64 // the position at which it, or one above it, was exchanged; or 0
	stirred  bool  // some may be missing
}

// lapses lists them by their paths.
func (v *View) lapses(from, to int64, paths []string, thorough bool) []lapse {
	s := &search{View: v, from: from, to: to, thorough: thorough}
	lapses := s.run(selectPaths(paths))
	s.admitNewcomers()
	return s.besideNewcomers(lapses)
}

// findLapses looks at all files before a rollback says that nothing differs, and if some were named.
func (p *planner) findLapses() {
	s := &search{View: p.View, from: p.earliest, to: Now, thorough: p.partial() || len(p.lastChange) == 0, mounts: p.Mounts}
	p.lapses = slices.DeleteFunc(s.run(p.selection), func(l lapse) bool { return l.same })
	// Where something cannot come back, a new file may be all that is left of it.
	if len(s.newcomers) > 0 && len(s.besideNewcomers(p.lapses)) == 0 && !p.wantsVanished() {
		s.admitNewcomers()
		p.lapses = nil
	}
}

// run is thorough anyway where changes may have left no record.
func (s *search) run(sel *selection) []lapse {
	s.thorough, s.entered = s.thorough || s.Unwatched || s.spansGap(), map[*Node]bool{}
	if s.from < s.to {
		s.directory(sel, ".", s.root, 0)
	}
	slices.SortStableFunc(s.found, func(a, b lapse) int { return ComparePaths(a.path, b.path) })
	return slices.CompactFunc(s.found, func(a, b lapse) bool { return a.path == b.path })
}

// ComparePaths orders paths as a walk comes by them.
func ComparePaths(a, b string) int {
	return strings.Compare(strings.ReplaceAll(a, "/", "\x00"), strings.ReplaceAll(b, "/", "\x00"))
}

func (s *search) spans(g gap) bool { return s.from <= g.pos && g.pos < s.to }
func (s *search) spansGap() bool   { return slices.ContainsFunc(s.gaps, s.spans) }

// report names the selected paths at or below at.
func (s *search) report(sel *selection, at string, reason error, folder bool) {
	for _, path := range sel.leaves(at) {
		s.found = append(s.found, lapse{path: path, reason: reason, folder: folder && path == at})
	}
}

func (s *search) directory(sel *selection, at string, dir *Node, stranger int64) {
	if s.entered[dir] {
		return
	}
	s.entered[dir] = true
	doubt := suspicion{stranger, s.stirred(sel, dir)}
	bases := slices.Sorted(maps.Keys(sel.children))
	if sel.whole {
		if doubt.stirred {
			s.report(sel, at, ErrStirred, true)
		}
		if s.thorough || stranger != 0 {
			s.loadSuspects(dir, stranger != 0)
		}
		bases = s.bases(dir, false)
	}
	for _, base := range bases {
		s.name(sel.below(base), path.Join(at, base), s.entry(dir, base), doubt, !sel.whole)
	}
}

// stirred reports whether names in dir have changed, and no rumour says which. It gathers
// the rumours of all gaps: a later one may have taken what was there at s.to.
func (s *search) stirred(sel *selection, dir *Node) (stirred bool) {
	for _, g := range s.gaps {
		if g.pos >= s.from && !s.recall(dir, sel, g) && s.spans(g) {
			stirred = true
		}
	}
	if stirred || s.to != Now || s.spansGap() {
		return stirred
	}
	for _, e := range dir.entries {
		if len(e.rumours) > 0 {
			return false
		}
	}
	seen, ok := dir.sightingAt(s.from)
	return ok && seen.writtenAfter(s.clock.deadline(s.from))
}

// loadSuspects brings into the view the directories in dir, and the files that have changed since.
func (s *search) loadSuspects(dir *Node, all bool) {
	deadline := s.clock.deadline(s.from)
	for base := range s.presentNames(dir) {
		if dir.entries[base] != nil {
			continue
		}
		var st unix.Stat_t
		inode, err := s.tree.Lookup(tree.Name{Dir: dir.Inode, Base: base}, &st)
		if err != nil {
			continue
		}
		if all || inode.IsDir() || s.clock.changedAfter(sightingOf(&st), deadline) {
			s.entry(dir, base)
		}
		s.tree.Release(inode)
	}
}

// name looks at e, which the user has asked for if it is named.
func (s *search) name(sel *selection, at string, e *entry, doubt suspicion, named bool) {
	if s.mounts[at] > s.from {
		return
	}
	if doubt.stranger != 0 && e.recorded(s.from, doubt.stranger) {
		doubt.stranger = 0
	}
	s.missing(sel, at, e)
	n := e.at(s.from)
	if n != nil {
		s.noteNewcomer(at, e)
	}
	switch {
	case n == nil:
		if named && (doubt.stranger != 0 || doubt.stirred && len(e.events) == 0) {
			s.report(sel, at, ErrUnlisted, false)
		}
	case n.isDir():
		if r, ok := e.rumourAt(s.from, ""); ok && r.pos < s.to {
			doubt.stranger = r.pos
			s.missingBelow(sel, at, e)
		} else if doubt.stirred && s.movedInGap(n) {
			doubt.stranger = s.to
		}
		if doubt.stranger != 0 && sel.whole {
			s.report(sel, at, ErrStranger, true)
		}
		s.directory(sel, at, n, doubt.stranger)
	case sel.whole && doubt.stranger == 0 && s.refreshed(e):
		s.found = append(s.found, lapse{path: at, reason: ErrUnproven, same: true})
	case s.changed(n, doubt.stranger):
		s.report(sel, at, ErrUnproven, false)
		s.missingBelow(sel, at, e)
	}
}

// refreshed reports whether e is a git index that was rewritten unseen, as by "git status",
// and stages what it did at s.from.
func (s *search) refreshed(e *entry) bool {
	n := e.at(s.from)
	if e.base != roster.IndexName || !s.changed(n, 0) {
		return false
	}
	g, ok := s.firstGap()
	dir, named := s.pathAt(e.dir, g.pos)
	if !ok || !named || e.busy(s.from, g.pos) || n.capturesFrom(s.from) != n.capturesFrom(g.pos) {
		return false
	}
	was, known := s.rosterOf(g).Indexes[dir]
	if !known || was.Ctime > s.clock.deadline(s.from) {
		return false
	}
	data, _ := s.text(n.at(s.from), roster.MaxIndex)
	return gitindex.Digest(data) == was.Digest
}

// missing reports e if something was there, at either end, that has gone without a record.
func (s *search) missing(sel *selection, at string, e *entry) {
	r, lacks := e.lacking(s.from)
	if !lacks {
		r, lacks = e.lacking(s.to)
	}
	if lacks && (e.busy(s.from, s.to) || s.spansGap()) {
		s.report(sel, at, ErrVanished, r.folder)
		s.missingBelow(sel, at, e)
	}
}

// missingBelow reports what was in a directory at e that has gone.
func (s *search) missingBelow(sel *selection, at string, e *entry) {
	first := map[string]rumour{}
	for _, r := range e.rumours {
		if known, ok := first[r.below]; r.below != "" && r.pos >= s.from && (!ok || r.pos < known.pos) {
			first[r.below] = r
		}
	}
	for below, r := range first {
		if !r.fresh && sel.covers(below) && !s.has(e, below) {
			s.found = append(s.found, lapse{path: path.Join(at, below), reason: ErrVanished, folder: r.folder})
		}
	}
}

// has reports whether history knows what was at a path below e.
func (s *search) has(e *entry, below string) bool {
	for base := range strings.SplitSeq(below, "/") {
		e = s.entry(e.at(s.from), base)
	}
	return e.at(s.from) != nil || len(e.events) > 0
}

// movedInGap goes by the ctime of a directory, which a change to the names in it would share with the mtime.
func (s *search) movedInGap(dir *Node) bool {
	seen, ok := dir.sightingAt(s.from)
	return ok && !seen.excused && seen.Ctime > seen.Mtime && s.clock.changedAfter(seen, s.clock.deadline(s.from))
}

// changed reports whether a file may have changed unseen between the two positions.
func (s *search) changed(n *Node, stranger int64) bool {
	seen, _ := n.sightingAt(s.from)
	switch {
	case stranger != 0 && seen.pos >= stranger:
		return true
	case !n.unseenAt(s.from):
		return false
	}
	return !n.unseenAt(s.to) || seen.pos < s.to && n.overdue(s.from) || s.spansGap() || anyWithin(n.heard, s.from, s.to)
}
