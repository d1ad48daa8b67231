package index

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"
	"time"
)

// Now stands for a snapshot that would begin at this moment.
const Now uint64 = math.MaxUint64

// Why a snapshot cannot be found.
var (
	ErrUnknownSnapshot = errors.New("there is no such snapshot")
	ErrPruned          = errors.New("that part of history has been pruned")
)

// SnapshotOrNow is Snapshot, and takes Now for a mark that comes after every record.
func (x *Index) SnapshotOrNow(id uint64) (Snapshot, error) {
	if id == Now {
		return Snapshot{ID: Now, Kind: KindMark, Start: math.MaxInt64}, nil
	}
	return x.Snapshot(id)
}

// Snapshot returns the one with the given id.
func (x *Index) Snapshot(id uint64) (Snapshot, error) {
	if id > 0 && id < x.FirstID() {
		return Snapshot{}, fmt.Errorf("snapshot %d: %w", id, ErrPruned)
	}
	found, err := x.Snapshots(id, 1)
	if err != nil {
		return Snapshot{}, err
	}
	if len(found) == 0 || found[0].ID != id {
		return Snapshot{}, fmt.Errorf("%w: %d", ErrUnknownSnapshot, id)
	}
	return found[0], nil
}

const smallPage, largePage = 16, 4096

// NewestFirst yields the snapshots with ids up to from.
func (x *Index) NewestFirst(from uint64) iter.Seq2[Snapshot, error] {
	return func(yield func(Snapshot, error) bool) {
		for from, size := from, smallPage; from >= x.FirstID(); size = largePage {
			page, err := x.Snapshots(from, size)
			if err != nil {
				yield(Snapshot{}, err)
			}
			if err != nil || len(page) == 0 {
				return
			}
			for _, snapshot := range page {
				from = snapshot.ID - 1
				if !yield(snapshot, nil) {
					return
				}
			}
		}
	}
}

// OldestFirst yields all snapshots.
func (x *Index) OldestFirst() iter.Seq2[Snapshot, error] {
	return func(yield func(Snapshot, error) bool) {
		for from, size := x.FirstID(), uint64(smallPage); from <= x.LastID(); size = largePage {
			to := min(from+size-1, x.LastID())
			page, err := x.Snapshots(to, int(to-from+1))
			if err != nil {
				yield(Snapshot{}, err)
				return
			}
			for i := len(page) - 1; i >= 0; i-- {
				if page[i].ID >= from && !yield(page[i], nil) {
					return
				}
			}
			from = to + 1
		}
	}
}

// listedUnder returns the ids up to from, descending, of the snapshots that may be in some lists.
// Where the index cannot tell, that is all of them.
func (x *Index) listedUnder(from uint64, names ...string) (ids []uint64) {
	from = min(from, x.LastID())
	s, err := x.Search(x.Floor().Pos, x.journal.End())
	if err != nil {
		return idsDown(from, x.FirstID())
	}
	defer s.Close()
	lists, err := s.Find(names, nil)
	if err != nil {
		return idsDown(from, x.FirstID())
	}
	for _, list := range lists {
		for _, m := range list {
			ids = append(ids, uint64(m.Ref))
		}
	}
	slices.SortFunc(ids, descending)
	return slices.DeleteFunc(slices.Compact(ids), func(id uint64) bool { return id > from })
}

// each yields the snapshots with some ids, which descend.
func (x *Index) each(ids []uint64) iter.Seq2[Snapshot, error] {
	return func(yield func(Snapshot, error) bool) {
		for rest, size := ids, smallPage; len(rest) > 0; size = largePage {
			size = min(size, len(rest))
			page, err := x.Pick(rest[:size])
			if err != nil {
				yield(Snapshot{}, err)
				return
			}
			for _, snapshot := range page {
				if !yield(snapshot, nil) {
					return
				}
			}
			rest = rest[size:]
		}
	}
}

// Marked returns the id of the newest mark with the given message.
func (x *Index) Marked(message string) (uint64, error) {
	for snapshot, err := range x.each(x.listedUnder(Now, markList(message))) {
		if err != nil || snapshot.Kind == KindMark && snapshot.Message == message {
			return snapshot.ID, err
		}
	}
	return 0, fmt.Errorf("%w: %q is not an id, a time or the name of a mark", ErrUnknownSnapshot, message)
}

// InSession returns some ids, descending, among which are those of all the snapshots of a session.
func (x *Index) InSession(session string) []uint64 { return x.listedUnder(Now, sessionList(session)) }

// HasSession reports whether a session has a snapshot.
func (x *Index) HasSession(session string) (bool, error) {
	for snapshot, err := range x.each(x.InSession(session)) {
		if err != nil || snapshot.Session == session {
			return err == nil, err
		}
	}
	return false, nil
}

// Since returns the id of the first snapshot that began at or after t, or Now.
func (x *Index) Since(t time.Time) (id uint64, err error) {
	r := &reading{database: x.db}
	defer r.Close()
	first, last := x.FirstID(), x.LastID()
	id = first + uint64(sort.Search(int(last+1-first), func(i int) bool {
		found, failure := x.page(r, first+uint64(i), 1)
		err = errors.Join(err, failure)
		return len(found) > 0 && !found[0].Time.Before(t)
	}))
	if id > last {
		id = Now
	}
	if floor := x.Floor(); floor.First > 1 && t.Before(time.Unix(0, floor.Time)) {
		err = errors.Join(err, fmt.Errorf("%s: %w", t.Format(time.DateTime), ErrPruned))
	}
	return id, err
}
