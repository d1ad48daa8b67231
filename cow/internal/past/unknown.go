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
	ErrVanished       = errors.New("it was removed or moved while parallax was not watching, so its old contents are not known")
	errFolderReplaced = errors.New("the folder was made, moved or removed while parallax was not watching, so what was there is not known")
	errNamesChanged   = errors.New("names in the folder changed while parallax was not watching, so a file may be missing")
	ErrUnlisted       = errors.New("its folder changed while parallax was not watching, so it is not known whether it existed")
)

// IsUnseen reports whether a reason is that history lacks a change.
func IsUnseen(reason string) bool {
	unseen := []error{ErrVanished, errFolderReplaced, errNamesChanged, ErrUnlisted, ErrUnproven, ErrLost}
	return slices.ContainsFunc(unseen, func(err error) bool { return err.Error() == reason })
}

// An UnknownPath is a path that may have changed between two moments, in a way that history lacks.
type UnknownPath struct {
	Path   string
	Reason error
	folder bool
	same   bool // it is a git index that stages what it did
}

// A search looks for the unknownPaths between two positions, in the tree as it was at the first.
type search struct {
	*View
	from, to int64
	thorough bool             // it looks at the files that no record mentions too
	mounts   map[string]int64 // each with the position from which records tell of it; the search does not enter one that came after from
	found    []UnknownPath
	entered  map[*Node]bool

	newNames []newName
}

// A suspicion is what speaks against the names in a directory.
type suspicion struct {
	replaced     int64 // the position at which it, or one above it, was exchanged; or 0
	namesChanged bool  // some may be missing
}

// unknownPaths lists them by their paths.
func (v *View) unknownPaths(from, to int64, paths []string, thorough bool) []UnknownPath {
	s := &search{View: v, from: from, to: to, thorough: thorough}
	unknownPaths := s.run(SelectPaths(paths))
	s.admitNewNames()
	return s.besideNewNames(unknownPaths)
}

// UnknownPathsOfRollback lists those of the selection since the oldest record. It looks at all files before a
// rollback says that nothing differs, and if some were named. It does not enter a mount that came since.
//
// Names that came while the store was closed are wanted gone, unless something cannot come back:
// a new file may then be all that is left of it.
func (v *View) UnknownPathsOfRollback(sel *Selection, mounts map[string]int64, wantsVanished func() bool) []UnknownPath {
	s := &search{View: v, from: v.Earliest, to: Now, thorough: !sel.Whole || len(v.stretches) == 0, mounts: mounts}
	unknownPaths := slices.DeleteFunc(s.run(sel), func(l UnknownPath) bool { return l.same })
	if len(s.newNames) > 0 && len(s.besideNewNames(unknownPaths)) == 0 && !wantsVanished() {
		s.admitNewNames()
		return nil
	}
	return unknownPaths
}

// run is thorough anyway where changes may have left no record.
func (s *search) run(sel *Selection) []UnknownPath {
	s.thorough, s.entered = s.thorough || s.Unwatched || s.spansGap(), map[*Node]bool{}
	if s.from < s.to && !s.clock.sheltered {
		s.directory(sel, ".", s.Root, 0)
	}
	slices.SortStableFunc(s.found, func(a, b UnknownPath) int { return ComparePaths(a.Path, b.Path) })
	return slices.CompactFunc(s.found, func(a, b UnknownPath) bool { return a.Path == b.Path })
}

// ComparePaths orders paths as a walk comes by them.
func ComparePaths(a, b string) int {
	return strings.Compare(strings.ReplaceAll(a, "/", "\x00"), strings.ReplaceAll(b, "/", "\x00"))
}

func (s *search) spans(g gap) bool { return s.from <= g.pos && g.pos < s.to }
func (s *search) spansGap() bool   { return slices.ContainsFunc(s.gaps, s.spans) }

// report names the selected paths at or below at.
func (s *search) report(sel *Selection, at string, reason error, folder bool) {
	for _, path := range sel.leaves(at) {
		s.found = append(s.found, UnknownPath{Path: path, Reason: reason, folder: folder && path == at})
	}
}

func (s *search) directory(sel *Selection, at string, dir *Node, replaced int64) {
	if s.entered[dir] {
		return
	}
	s.entered[dir] = true
	doubt := suspicion{replaced, s.namesChanged(sel, dir)}
	bases := slices.Sorted(maps.Keys(sel.Children))
	if sel.Whole {
		if doubt.namesChanged {
			s.report(sel, at, errNamesChanged, true)
		}
		if s.thorough || replaced != 0 {
			s.loadSuspects(dir, replaced != 0)
		}
		bases = s.Bases(dir, false)
	}
	for _, base := range bases {
		s.name(sel.below(base), path.Join(at, base), s.Entry(dir, base), doubt, !sel.Whole)
	}
}

// namesChanged reports whether names in dir have changed, and no outsideEvent says which. It gathers
// the outside events of all gaps: a later one may have taken what was there at s.to.
func (s *search) namesChanged(sel *Selection, dir *Node) (namesChanged bool) {
	for _, g := range s.gaps {
		if g.pos >= s.from && !s.recall(dir, sel, g) && s.spans(g) {
			namesChanged = true
		}
	}
	if namesChanged || s.to != Now || s.spansGap() {
		return namesChanged
	}
	for _, e := range dir.Entries {
		if len(e.outsideEvents) > 0 {
			return false
		}
	}
	seen, ok := dir.observationAt(s.from)
	return ok && seen.writtenAfter(s.clock.deadline(s.from))
}

// loadSuspects brings into the view the directories in dir, and the files that have changed since.
func (s *search) loadSuspects(dir *Node, all bool) {
	deadline := s.clock.deadline(s.from)
	for base := range s.presentNames(dir) {
		if dir.Entries[base] != nil {
			continue
		}
		var st unix.Stat_t
		inode, err := s.Tree.Lookup(tree.Name{Dir: dir.Inode, Base: base}, &st)
		if err != nil {
			continue
		}
		if all || inode.IsDir() || s.clock.changedAfter(observationOf(&st), deadline) {
			s.Entry(dir, base)
		}
		s.Tree.Release(inode)
	}
}

// name looks at e, which the user has asked for if it is named.
func (s *search) name(sel *Selection, at string, e *Entry, doubt suspicion, named bool) {
	if s.mounts[at] > s.from {
		return
	}
	if doubt.replaced != 0 && e.recorded(s.from, doubt.replaced) {
		doubt.replaced = 0
	}
	s.missing(sel, at, e)
	n := e.At(s.from)
	if n != nil {
		s.noteNewName(at, e)
	}
	switch {
	case n == nil:
		if named && (doubt.replaced != 0 || doubt.namesChanged && len(e.Events) == 0) {
			s.report(sel, at, ErrUnlisted, false)
		}
	case n.IsDir():
		if r, ok := e.outsideEventAt(s.from, ""); ok && r.pos < s.to {
			doubt.replaced = r.pos
			s.missingBelow(sel, at, e)
		} else if doubt.namesChanged && s.movedInGap(n) {
			doubt.replaced = s.to
		}
		if doubt.replaced != 0 && sel.Whole {
			s.report(sel, at, errFolderReplaced, true)
		}
		s.directory(sel, at, n, doubt.replaced)
	case sel.Whole && doubt.replaced == 0 && s.refreshed(e):
		s.found = append(s.found, UnknownPath{Path: at, Reason: ErrUnproven, same: true})
	case s.changed(n, doubt.replaced):
		s.report(sel, at, ErrUnproven, false)
		s.missingBelow(sel, at, e)
	}
}

// refreshed reports whether e is a git index that was rewritten unseen, as by "git status",
// and stages what it did at s.from.
func (s *search) refreshed(e *Entry) bool {
	n := e.At(s.from)
	if e.Base != roster.IndexName || !s.changed(n, 0) {
		return false
	}
	g, ok := s.firstGap()
	dir, named := s.pathAt(e.Dir, g.pos)
	if !ok || !named || e.busy(s.from, g.pos) || n.CapturesFrom(s.from) != n.CapturesFrom(g.pos) {
		return false
	}
	was, known := s.rosterOf(g).Indexes[dir]
	if !known || was.Ctime > s.clock.deadline(s.from) {
		return false
	}
	data, _ := s.Text(n.At(s.from), roster.MaxIndex)
	return gitindex.Digest(data) == was.Digest
}

// missing reports e if something was there, at either end, that has gone without a record.
func (s *search) missing(sel *Selection, at string, e *Entry) {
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
func (s *search) missingBelow(sel *Selection, at string, e *Entry) {
	first := map[string]outsideEvent{}
	for _, r := range e.outsideEvents {
		if known, ok := first[r.below]; r.below != "" && r.pos >= s.from && (!ok || r.pos < known.pos) {
			first[r.below] = r
		}
	}
	for below, r := range first {
		if !r.fresh && sel.Covers(below) && !s.has(e, below) {
			s.found = append(s.found, UnknownPath{Path: path.Join(at, below), Reason: ErrVanished, folder: r.folder})
		}
	}
}

// has reports whether history knows what was at a path below e.
func (s *search) has(e *Entry, below string) bool {
	for base := range strings.SplitSeq(below, "/") {
		e = s.Entry(e.At(s.from), base)
	}
	return e.At(s.from) != nil || len(e.Events) > 0
}

// movedInGap goes by the ctime of a directory, which a change to the names in it would share with the mtime.
func (s *search) movedInGap(dir *Node) bool {
	seen, ok := dir.observationAt(s.from)
	return ok && !seen.excused && seen.Ctime > seen.Mtime && s.clock.changedAfter(seen, s.clock.deadline(s.from))
}

// changed reports whether a file may have changed unseen between the two positions.
func (s *search) changed(n *Node, replaced int64) bool {
	seen, _ := n.observationAt(s.from)
	switch {
	case replaced != 0 && seen.pos >= replaced:
		return true
	case !n.unseenAt(s.from):
		return false
	}
	return !n.unseenAt(s.to) || seen.pos < s.to && n.overdue(s.from) || s.spansGap() || anyWithin(n.heard, s.from, s.to)
}
