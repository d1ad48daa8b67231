package ledger

import (
	"cmp"
	"maps"
	"slices"
)

// List returns up to limit snapshots with ids up to from, newest first. Where
// the index fails, it reads the journal.
func (l *Ledger) List(from uint64, limit int) ([]Snapshot, error) {
	from = min(from, l.LastID())
	if !l.suspect.Load() {
		// Badger passes over some damage in silence. The ids have no gaps.
		found, err := l.list(from, limit, l.fromIndex)
		if err == nil && l.isWhole(found, from, limit) {
			return found, nil
		}
		l.suspect.Store(true)
	}
	return l.list(from, limit, func(from, firstID uint64, _ int) ([]Snapshot, error) {
		all, err := l.readAll()
		return slices.DeleteFunc(all, func(s Snapshot) bool { return s.ID > from || s.ID < firstID }), err
	})
}

func (l *Ledger) isWhole(found []Snapshot, from uint64, limit int) bool {
	for i, s := range found {
		if s.ID != from-uint64(i) {
			return false
		}
	}
	return len(found) == limit || from-uint64(len(found)) < l.FirstID()
}

func (l *Ledger) fromIndex(from, firstID uint64, limit int) ([]Snapshot, error) {
	a, err := l.index.read(from, firstID, limit)
	return a.Found, err
}

func (l *Ledger) list(from uint64, limit int, older func(from, firstID uint64, limit int) ([]Snapshot, error)) ([]Snapshot, error) {
	// Memory first: a snapshot leaves it only after it is in the index.
	var all []Snapshot
	l.mu.Lock()
	from = min(from, l.lastID)
	for _, e := range slices.AppendSeq(slices.Clone(l.closed), maps.Values(l.open)) {
		if e.ID <= from && e.ID >= l.firstID {
			all = append(all, e.snapshot())
		}
	}
	limit = int(min(uint64(limit), from+1-min(l.firstID, from+1)))
	firstID := l.firstID
	l.mu.Unlock()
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
