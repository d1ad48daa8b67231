package index

import (
	"cmp"
	"maps"
	"slices"

	"parallax/cow/internal/wire"
)

// Snapshots returns up to limit snapshots with ids up to from, newest first. Where
// the index fails, it reads the journal.
func (x *Index) Snapshots(from uint64, limit int) ([]Snapshot, error) {
	r := &reading{database: x.db}
	defer r.Close()
	return x.page(r, from, limit)
}

func (x *Index) page(r *reading, from uint64, limit int) ([]Snapshot, error) {
	from, limit = min(from, x.LastID()), max(limit, 1)
	ids := idsDown(from, max(from-min(from, uint64(limit-1)), x.FirstID()))
	found, err := x.orFromJournal(r, ids, func(id uint64) bool { return id <= from })
	return found[:min(limit, len(found))], err
}

// Pick returns the snapshots with some ids, which descend, but for those that have been pruned.
func (x *Index) Pick(ids []uint64) ([]Snapshot, error) {
	r := &reading{database: x.db}
	defer r.Close()
	return x.orFromJournal(r, ids, func(id uint64) bool { return hasID(ids, id) })
}

func idsDown(from, to uint64) (ids []uint64) {
	for id := from; id >= max(to, 1); id-- {
		ids = append(ids, id)
	}
	return ids
}

func descending(a, b uint64) int { return cmp.Compare(b, a) }

func hasID(ids []uint64, id uint64) bool {
	_, found := slices.BinarySearchFunc(ids, id, descending)
	return found
}

// orFromJournal returns the snapshots with some ids. If the index lacks one, it returns all that are wanted.
func (x *Index) orFromJournal(r *reading, ids []uint64, wanted func(uint64) bool) ([]Snapshot, error) {
	found, err := x.fetch(r, ids)
	first := x.FirstID()
	lacks := func(id uint64) bool {
		_, has := slices.BinarySearchFunc(found, id, func(s Snapshot, id uint64) int { return descending(s.ID, id) })
		return !has && id >= first
	}
	if err == nil && !slices.ContainsFunc(ids, lacks) {
		return found, nil
	}
	if err == nil {
		x.db.suspect.Store(true)
	}
	r.Close()
	found = x.inMemory(wanted)
	all, err := x.readAll()
	return x.kept(append(found, slices.DeleteFunc(all, func(s Snapshot) bool { return !wanted(s.ID) })...)), err
}

// fetch looks in memory first, as a snapshot leaves it only after it is in the index.
func (x *Index) fetch(r *reading, ids []uint64) ([]Snapshot, error) {
	found := x.inMemory(func(id uint64) bool { return hasID(ids, id) })
	known := map[uint64]bool{}
	for _, s := range found {
		known[s.ID] = true
	}
	var q question
	for _, id := range slices.Backward(ids) {
		switch n := len(q); {
		case known[id]:
		case n > 0 && q[n-1].To == snapshotKey(id):
			q[n-1].To = snapshotKey(id + 1)
		default:
			q = append(q, span{From: snapshotKey(id), To: snapshotKey(id + 1)})
		}
	}
	if len(q) == 0 {
		return x.kept(found), nil
	}
	stored, err := r.ask(0, q)
	for _, p := range stored {
		var s Snapshot
		if err := wire.Decode([]byte(p.Value), &s); err != nil {
			return nil, r.fail(err)
		}
		found = append(found, s)
	}
	return x.kept(found), err
}

func (x *Index) inMemory(wanted func(uint64) bool) (found []Snapshot) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, e := range slices.AppendSeq(slices.Clone(x.closed), maps.Values(x.open)) {
		if wanted(e.ID) {
			found = append(found, e.snapshot())
		}
	}
	return found
}

// kept puts the newest first, and leaves out the pruned and the repeated.
func (x *Index) kept(all []Snapshot) []Snapshot {
	first := x.FirstID()
	all = slices.DeleteFunc(all, func(s Snapshot) bool { return s.ID < first })
	slices.SortFunc(all, func(a, b Snapshot) int { return cmp.Or(descending(a.ID, b.ID), cmp.Compare(b.End, a.End)) })
	return slices.CompactFunc(all, func(a, b Snapshot) bool { return a.ID == b.ID })
}
