package index

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// ErrUnknownSession reports a session that has no snapshot.
var ErrUnknownSession = errors.New("history has no such session")

// A Selection is the snapshots that meet all of its conditions.
type Selection struct {
	First, Last uint64 // ids, of which 0 sets no limit
	Since       time.Time
	Session     string
}

// Only selects one snapshot.
func Only(id uint64) Selection { return Selection{First: id, Last: id} }

// IsZero reports whether s has no condition.
func (s Selection) IsZero() bool { return s == Selection{} }

// Single returns the id of the one snapshot that s names, or 0.
func (s Selection) Single() uint64 {
	if s == Only(s.First) {
		return s.First
	}
	return 0
}

// Has reports whether a snapshot is selected.
func (s Selection) Has(snapshot Snapshot) bool {
	return s.First <= snapshot.ID && snapshot.ID <= cmp.Or(s.Last, Now) && !snapshot.Time.Before(s.Since) &&
		(s.Session == "" || snapshot.Session == s.Session)
}

// Select returns the selected snapshots with ids up to from, newest first. It fails rather than
// leave out some that were named by an id or a time, and have been pruned.
func (x *Index) Select(s Selection, from uint64) (found []Snapshot, _ error) {
	first, err := x.lowest(s)
	if err != nil {
		return nil, err
	}
	last := min(from, cmp.Or(s.Last, Now), x.LastID())
	var ids []uint64
	if s.Session == "" {
		ids = idsDown(last, first)
	} else {
		ids = slices.DeleteFunc(x.InSession(s.Session), func(id uint64) bool { return id < first || id > last })
	}
	for snapshot, err := range x.each(ids) {
		if err != nil {
			return nil, err
		}
		if s.Has(snapshot) {
			found = append(found, snapshot)
		}
	}
	if len(found) > 0 || s.Session == "" {
		return found, nil
	}
	known, err := x.HasSession(s.Session)
	if err == nil && !known {
		err = fmt.Errorf("%w: %q", ErrUnknownSession, s.Session)
	}
	return nil, err
}

// lowest checks the ids that s names, and returns the lowest that it may select.
func (x *Index) lowest(s Selection) (uint64, error) {
	for _, id := range slices.Compact([]uint64{s.First, s.Last}) {
		if id == 0 || id == Now {
			continue
		}
		if _, err := x.Snapshot(id); err != nil {
			return 0, err
		}
	}
	first := max(s.First, x.FirstID())
	if s.Since.IsZero() {
		return first, nil
	}
	since, err := x.Since(s.Since)
	return max(first, since), err
}
