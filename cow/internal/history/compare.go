package history

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
	"parallax/internal/fspath"
)

// ErrUncaptured is why history has only the name of a change.
var ErrUncaptured = errors.New("its change did not pass the mount, and the baseline did not have its old contents")

// A Comparison is between the moments at which two snapshots began. If To is 0,
// it is between the workspace without and with what From did.
type Comparison struct {
	From, To uint64
	Since    time.Time // that named From, if one did
	Paths    []string  // none means all
}

// Compare calls each for the differences, in the order of their paths. It may read the
// files. Changes to the workspace go on meanwhile, but gc waits.
func (h *Reader) Compare(c Comparison, each func(past.Difference) error) error {
	if err := CheckPaths(c.Paths...); err != nil {
		return err
	}
	return h.withView(func(v *View) error {
		differences, err := v.differences(c)
		for i := 0; i < len(differences) && err == nil; i++ {
			err = each(differences[i])
		}
		return err
	})
}

func (v *View) differences(c Comparison) ([]past.Difference, error) {
	from, err := v.backToSnapshot(c.From)
	if err != nil {
		return nil, err
	}
	if c.To == 0 {
		return v.changesOf(from, c.Paths)
	}
	start, err := v.BackToTime(from.Start, c.Since)
	if err != nil {
		return nil, err
	}
	to, err := v.backToSnapshot(c.To)
	if err != nil {
		return nil, err
	}
	return v.Compare(past.At(start), past.At(to.Start), c.Paths)
}

// changesOf returns what a snapshot did under some paths, or all. The view has come back to it.
func (v *View) changesOf(snapshot index.Snapshot, paths []string) ([]past.Difference, error) {
	before, after := v.Around(snapshot.ID, snapshot.Start)
	if snapshot.Kind != index.KindOutside {
		return v.Compare(before, after, paths)
	}
	uncaptured, err := v.outsideChanges(snapshot)
	if err != nil {
		return nil, err
	}
	unmatched := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return slices.ContainsFunc(uncaptured, func(d past.Difference) bool { return fspath.Within(d.Path, path) })
	})
	if len(unmatched) > 0 && len(unmatched) < len(paths) {
		_, err = v.Compare(before, after, unmatched) // which finds those that match nothing at all
	}
	if len(unmatched) < len(paths) {
		unmatched = nil
	}
	all, failure := v.Compare(before, after, unmatched)
	named := map[string]bool{}
	for _, d := range uncaptured {
		named[d.Path] = true
	}
	all = append(slices.DeleteFunc(all, func(d past.Difference) bool { return named[d.Path] }), uncaptured...)
	slices.SortStableFunc(all, func(a, b past.Difference) int { return past.ComparePaths(a.Path, b.Path) })
	outside := func(d past.Difference) bool { return !past.Covers(paths, d.Path) && !past.Covers(paths, d.From) }
	return slices.DeleteFunc(all, outside), cmp.Or(err, failure)
}

// Uncaptured lists the changes of a snapshot that have no pre-images.
func (v *View) Uncaptured(snapshot index.Snapshot) ([]past.Difference, error) {
	if snapshot.Kind != index.KindOutside {
		return nil, nil
	}
	return v.outsideChanges(snapshot)
}

func (v *View) outsideChanges(snapshot index.Snapshot) ([]past.Difference, error) {
	var outside index.Outside
	err := v.chronicle.Journal.Scan(snapshot.Start, min(cmp.Or(snapshot.End, past.Now), v.Pin.End), func(r *journal.Record) error {
		if r.Kind == journal.Outside && r.Snapshot == snapshot.ID {
			outside.Add(r)
		}
		return nil
	})
	var differences []past.Difference
	for _, c := range outside.Changes() {
		effect := past.EffectModified
		if !c.Before {
			effect = past.EffectCreated
		} else if !c.After {
			effect = past.EffectDeleted
		}
		differences = append(differences, past.Untold(c.Path, effect, c.Folder, ErrUncaptured))
	}
	slices.SortFunc(differences, func(a, b past.Difference) int { return past.ComparePaths(a.Path, b.Path) })
	return differences, err
}
