package index

import (
	"cmp"
	"maps"
	"slices"
)

// Snapshots returns up to limit snapshots with ids up to from, newest first. Where
// the index fails, it reads the journal.
func (x *Index) Snapshots(from uint64, limit int) ([]Snapshot, error) {
	from, limit = min(from, x.LastID()), max(limit, 1)
	if !x.suspect.Load() {
		// Badger passes over some damage in silence. The ids have no gaps.
		found, err := x.list(from, limit, x.fromIndex)
		if err == nil && x.isWhole(found, from, limit) {
			return found, nil
		}
		x.suspect.Store(true)
	}
	return x.list(from, limit, func(from, firstID uint64, _ int) ([]Snapshot, error) {
		all, err := x.readAll()
		return slices.DeleteFunc(all, func(s Snapshot) bool { return s.ID > from || s.ID < firstID }), err
	})
}

func (x *Index) isWhole(found []Snapshot, from uint64, limit int) bool {
	for i, s := range found {
		if s.ID != from-uint64(i) {
			return false
		}
	}
	return len(found) == limit || from-uint64(len(found)) < x.FirstID()
}

func (x *Index) fromIndex(from, firstID uint64, limit int) ([]Snapshot, error) {
	a, err := x.db.read(from, firstID, limit)
	return a.Found, err
}

func (x *Index) list(from uint64, limit int, older func(from, firstID uint64, limit int) ([]Snapshot, error)) ([]Snapshot, error) {
	// Memory first: a snapshot leaves it only after it is in the index.
	var all []Snapshot
	x.mu.Lock()
	from = min(from, x.lastID)
	for _, e := range slices.AppendSeq(slices.Clone(x.closed), maps.Values(x.open)) {
		if e.ID <= from && e.ID >= x.floor.First {
			all = append(all, e.snapshot())
		}
	}
	limit = int(min(uint64(limit), from+1-min(x.floor.First, from+1)))
	firstID := x.floor.First
	x.mu.Unlock()
	newestFirst := func(a, b Snapshot) int { return cmp.Compare(b.ID, a.ID) }
	slices.SortFunc(all, newestFirst)
	if limit == 0 || len(all) >= limit && all[limit-1].ID == from-uint64(limit)+1 {
		return all[:limit], nil
	}
	indexed, err := older(from, firstID, limit)
	all = append(all, indexed...)
	slices.SortStableFunc(all, newestFirst)
	all = slices.CompactFunc(all, func(a, b Snapshot) bool { return a.ID == b.ID })
	return all[:min(limit, len(all))], err
}
