package cow_test

import (
	"slices"

	"parallax/cow"
)

// A history is the model's own account of what has happened. It only grows, so a copy stays true.
type history struct {
	snapshots []snapshot // the one with id 1 first
	steps     []step
	now       manifest
}

type snapshot struct {
	id      uint64
	kind    cow.Kind
	session string
	began   manifest

	// Of the snapshots of an outsider.
	blurred bool // the model does not know at which moment it began
	raced   bool // changes that are worth no snapshot may have moved some mtimes before that
}

// A step is one change, one rollback or one undo.
type step struct {
	snapshot      uint64
	before, after manifest
	from, to      string // of a plain rename
	raced         bool   // the store may have seen states between before and after
	footprint
}

// A footprint is what some steps have touched. Steps whose footprints lie apart cannot
// disturb each other, so the model can say what taking back one of them must give.
type footprint struct {
	paths []string
	files []uint64 // inode numbers
}

func (f *footprint) add(other footprint) {
	f.paths, f.files = append(f.paths, other.paths...), append(f.files, other.files...)
}

func (f footprint) has(path string) bool { return slices.Contains(f.paths, path) }

func (f footprint) overlaps(other footprint) bool {
	return slices.ContainsFunc(f.files, func(ino uint64) bool { return slices.Contains(other.files, ino) }) ||
		slices.ContainsFunc(f.paths, func(path string) bool { return isUnderAny(path, other.paths) }) ||
		slices.ContainsFunc(other.paths, func(path string) bool { return isUnderAny(path, f.paths) })
}

// record adds a step, whose footprint so far has only what the step was aimed at.
func (h *history) record(s step) {
	for _, path := range s.before.paths(s.after) {
		was, is := s.before[path], s.after[path]
		if was.isDir() && h.snapshots[s.snapshot-1].kind.Works() || path == "." {
			was.mtime = is.mtime // it moves with every name that comes or goes
		}
		if was != is || s.has(path) {
			s.paths = append(s.paths, path)
			for _, e := range []entry{was, is} {
				if e.isFile() {
					s.files = append(s.files, e.ino)
				}
			}
		}
	}
	h.steps, h.now = append(h.steps, s), s.after
}

func (h history) byCommand(s step) bool { return h.snapshots[s.snapshot-1].kind == cow.KindCommand }

func (h history) lastID() uint64 { return uint64(len(h.snapshots)) }

func (h history) began(id uint64) manifest { return h.snapshots[id-1].began }

// span returns the steps from the first to the last that some snapshots took, and all after those.
func (h history) span(ids ...uint64) (during, later []step) {
	first, last := len(h.steps), len(h.steps)-1
	for i, s := range h.steps {
		if slices.Contains(ids, s.snapshot) {
			first, last = min(first, i), i
		}
	}
	return h.steps[first : last+1], h.steps[last+1:]
}

// without returns the tree after some steps as it would be without those of some snapshots.
// It is not ok if the others have touched the same things.
func without(steps []step, ids ...uint64) (_ manifest, ok bool) {
	var own, others footprint
	for _, s := range steps {
		if slices.Contains(ids, s.snapshot) {
			own.add(s.footprint)
		} else {
			others.add(s.footprint)
		}
	}
	return steps[len(steps)-1].after.with(steps[0].before, own.has), !own.overlaps(others)
}

// undone returns the present as it would be without some snapshots, if the model can tell.
func (h history) undone(ids ...uint64) (_ manifest, ok bool) {
	during, later := h.span(ids...)
	if len(during) == 0 {
		return h.now, true
	}
	return without(slices.Concat(during, later), ids...)
}

// changed reports whether a step changed anything at or below dir, of what the journal tells.
// It has only one name of a file that was written to.
func (h history) changed(s step, dir string) bool {
	return slices.ContainsFunc(s.paths, func(path string) bool {
		was, is := s.before[path], s.after[path]
		linked := was.ino == is.ino && len(s.before.names(path))+len(s.after.names(path)) > 2
		return isUnder(path, dir) && was.look != is.look && !linked
	})
}

// mustTouch returns the snapshots that changed a path, or the file that is there now under
// an earlier name.
func (h history) mustTouch(path string) (ids []uint64) {
	name := path
	for _, s := range slices.Backward(h.steps) {
		if h.changed(s, path) || h.changed(s, name) {
			ids = append(ids, s.snapshot)
		}
		file := s.after[name]
		temporary := len(h.began(s.snapshot).namesOf(file.ino)) == 0
		switch {
		case !file.isFile():
			name = path
		case s.before[name].ino == file.ino && h.byCommand(s):
		case s.to != "" && isUnder(name, s.to) && !temporary:
			name = s.from + name[len(s.to):]
		default:
			name = path
		}
	}
	return ids
}

// mayTouch returns the snapshots that have anything to do with a path, however remotely.
func (h history) mayTouch(path string) (ids []uint64) {
	related := footprint{paths: []string{path}}
	for _, s := range slices.Backward(h.steps) {
		if s.overlaps(related) || !h.byCommand(s) {
			ids = append(ids, s.snapshot)
			related.add(s.footprint)
		}
	}
	return ids
}

// statesSince returns each tree that there has been since an earlier copy of h.
func (h history) statesSince(earlier history) []manifest {
	states := []manifest{earlier.now}
	for _, s := range h.steps[len(earlier.steps):] {
		states = append(states, s.after)
	}
	return states
}

// reach returns the footprint of some snapshots, and of all later work that built on theirs.
func (h history) reach(ids ...uint64) (f footprint) {
	for _, s := range h.steps {
		if slices.Contains(ids, s.snapshot) || s.overlaps(f) {
			f.add(s.footprint)
		}
	}
	return f
}
