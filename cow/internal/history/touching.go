package history

import (
	"fmt"
	"slices"
	"strings"

	"parallax/cow/internal/journal"
	"parallax/internal/fspath"
)

// Touching returns the ids of the snapshots that changed path, or anything below it,
// also under the names that it had before.
func (h *Reader) Touching(path string) (map[uint64]bool, error) {
	if err := CheckPaths(path); err != nil {
		return nil, err
	}
	ids, names, named := map[uint64]bool{}, []string{path}, false
	err := h.scanBack(0, func(r *journal.Record) error {
		if !r.Touches() {
			return nil
		}
		named = named || !journal.IsHeld(r.Path) && fspath.Within(r.Path, path) || r.Other != "" && fspath.Within(r.Other, path)
		moves := r.Kind == journal.Rename || r.Kind == journal.Exchange
		for i, name := range slices.Clone(names) {
			if fspath.Within(r.Path, name) && !journal.IsHeld(r.Path) || moves && (fspath.Within(r.Other, name) || fspath.Within(name, r.Path)) {
				ids[r.Snapshot] = true
			}
			if !moves || !fspath.Within(name, r.Other) {
				continue
			}
			ids[r.Snapshot] = true
			former := r.Path + strings.TrimPrefix(name, r.Other)
			switch temporary := r.Flags&journal.Fresh != 0 && name == r.Other; {
			case temporary || journal.IsHeld(r.Path) || slices.Contains(names, former):
			case i > 0 && r.Victim == 0:
				names[i] = former
			default:
				names = append(names, former)
			}
		}
		return nil
	})
	if err != nil || named {
		return ids, err
	}
	return ids, h.checkKnown(path)
}

// checkKnown fails for a path at which there has never been anything, as far as history goes.
func (h *Reader) checkKnown(path string) error {
	return h.withView(func(v *View) error {
		lineage := v.Trace(path)
		if lineage.Known() {
			return nil
		}
		if err := v.BackWith(h.Index.Floor().Pos, lineage.Replay); err != nil {
			return err
		}
		if !lineage.Known() {
			return fmt.Errorf("%q: %w", path, ErrNeverSeen)
		}
		return nil
	})
}
