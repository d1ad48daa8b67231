package history

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/evidence"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
	"parallax/internal/fspath"
)

// A skim saves a folded comparison the replay of what happened inside generated folders, which is
// most of an install or a build. It counts their files by the records alone. That holds only
// while nothing ties the inside of such a folder to the rest: else the work is done again in full.
type skim struct {
	view     *View
	mine     map[uint64]bool
	folderOf func(path string, isDir bool) Folder // by the evidence of the present

	folders map[Folder]map[string]existence // the files that the work changed in each
	moved   []string                        // directories outside them
	tied    bool
}

// existence says whether a path was there before the work, and after it.
type existence struct{ before, after bool }

// around returns the generated folder that has name somewhere in it.
func (s *skim) around(name string) Folder {
	if name == "" || name == "." || journal.IsHeld(name) {
		return Folder{}
	}
	if f := s.folderOf(evidence.Parent(name), true); f.Kind != Git {
		return f
	}
	return Folder{}
}

func (s *skim) replay(r *journal.Record) error {
	f := s.around(r.Path)
	for _, other := range []string{r.Other, r.Heir} {
		s.tied = s.tied || other != "" && !journal.IsHeld(other) && s.around(other) != f
	}
	if f.Path == "" {
		if r.Kind == journal.Exchange || r.Kind == journal.Rename && r.Mode == unix.S_IFDIR {
			s.moved = append(s.moved, r.Path, r.Other)
		}
		return s.view.Replay(r)
	}
	if s.folders[f] == nil {
		s.folders[f] = map[string]existence{}
	}
	s.tied = s.tied || !isPlain(r) || s.mayBeLinked(r)
	if s.tied {
		return errUnsure
	}
	if s.mine[r.Snapshot] && !r.Voided {
		tally(s.folders[f], r)
	}
	return nil
}

// isPlain reports a record that tells of its own paths and nothing else.
func isPlain(r *journal.Record) bool {
	return r.Kind >= journal.Attrs && r.Kind <= journal.Seen && r.Kind != journal.Outside && r.Kind != journal.Exchange || r.Kind.IsLoan()
}

// mayBeLinked reports a change to a file that may have another name elsewhere.
func (s *skim) mayBeLinked(r *journal.Record) bool {
	if r.Kind != journal.Attrs || r.Attrs.Type() == unix.S_IFDIR || r.Has(journal.Fresh) {
		return false
	}
	n := s.view.Find(r.Path, past.AsNow).Now
	return n.IsFile() && n.Present().Links > 1
}

// tally takes the records newest first.
func tally(files map[string]existence, r *journal.Record) {
	note := func(name string, before, after bool) {
		if later, seen := files[name]; seen {
			after = later.after
		}
		files[name] = existence{before, after}
	}
	switch {
	case r.Kind == journal.Attrs && r.Attrs.Type() != unix.S_IFDIR:
		note(r.Path, true, true)
	case r.Mode == unix.S_IFDIR:
	case r.Kind == journal.Create, r.Kind == journal.Link:
		note(r.Path, false, true)
	case r.Kind == journal.Remove:
		note(r.Path, true, false)
	case r.Kind == journal.Rename:
		note(r.Path, true, false)
		note(r.Other, r.Victim != 0, true)
	}
}

// finish comes after the replay. It has the view pass over the folders.
func (s *skim) finish() error {
	s.view.Skipped = map[string]bool{}
	for f := range s.folders {
		s.view.Skipped[f.Path] = true
		s.tied = s.tied || slices.ContainsFunc(s.moved, func(dir string) bool { return fspath.Within(f.Path, dir) })
	}
	if s.tied && len(s.folders) > 0 {
		return errUnsure
	}
	return nil
}

// count adds the selected files to their folds. It fails if one does not belong in a fold after all.
func (s *skim) count(to *folding) error {
	for _, f := range slices.SortedFunc(maps.Keys(s.folders), func(a, b Folder) int { return past.ComparePaths(a.Path, b.Path) }) {
		for name, existed := range s.folders[f] {
			if !existed.before && !existed.after || !to.paths.Has(name) {
				continue
			}
			if to.folderOf(name, false) != f {
				return errUnsure
			}
			to.foldOf(f).Files++
		}
	}
	return nil
}
