package cow

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"sort"
	"time"

	"parallax/cow/internal/ledger"
	"parallax/cow/internal/past"
)

// Now stands for a snapshot that would begin at this moment.
const Now uint64 = math.MaxUint64

// Why a snapshot cannot be found.
var (
	ErrUnknownSnapshot = errors.New("there is no such snapshot")
	ErrPruned          = errors.New("that part of history has been pruned")
	ErrIndex           = ledger.ErrIndex
)

// FirstID is the id of the oldest snapshot that has not been pruned, or of the next to come.
func (s *Store) FirstID() uint64 { return s.ledger.FirstID() }

// LastID is the id of the newest snapshot, or 0.
func (s *Store) LastID() uint64 { return s.ledger.LastID() }

// Snapshots returns up to limit snapshots with ids up to from, newest first.
func (s *Store) Snapshots(from uint64, limit int) ([]Snapshot, error) {
	stored, err := s.ledger.List(min(from, s.LastID()), max(limit, 1))
	return exportSnapshots(stored), err
}

// Snapshot returns the one with the given id.
func (s *Store) Snapshot(id uint64) (Snapshot, error) {
	if id > 0 && id < s.FirstID() {
		return Snapshot{}, fmt.Errorf("snapshot %d: %w", id, ErrPruned)
	}
	found, err := s.Snapshots(id, 1)
	if err != nil {
		return Snapshot{}, err
	}
	if len(found) == 0 || found[0].ID != id {
		return Snapshot{}, fmt.Errorf("%w: %d", ErrUnknownSnapshot, id)
	}
	return found[0], nil
}

// snapshot also takes Now.
func (s *Store) snapshot(id uint64) (Snapshot, error) {
	if id == Now {
		return Snapshot{ID: Now, Kind: KindMark, Start: past.Now}, nil
	}
	return s.Snapshot(id)
}

const smallPage, largePage = 16, 4096

func (s *Store) newestFirst() iter.Seq2[Snapshot, error] {
	return func(yield func(Snapshot, error) bool) {
		for from, size := Now, smallPage; from >= s.FirstID(); size = largePage {
			page, err := s.Snapshots(from, size)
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

func (s *Store) oldestFirst() iter.Seq2[Snapshot, error] {
	return func(yield func(Snapshot, error) bool) {
		for from, size := s.FirstID(), uint64(smallPage); from <= s.LastID(); size = largePage {
			to := min(from+size-1, s.LastID())
			page, err := s.Snapshots(to, int(to-from+1))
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

// Marked returns the id of the newest mark with the given message.
func (s *Store) Marked(message string) (uint64, error) {
	for snapshot, err := range s.newestFirst() {
		if err != nil || snapshot.Kind == KindMark && snapshot.Message == message {
			return snapshot.ID, err
		}
	}
	return 0, fmt.Errorf("%w: %q is not an id, a time or the name of a mark", ErrUnknownSnapshot, message)
}

// HasSession reports whether a session has a snapshot.
func (s *Store) HasSession(session string) (bool, error) {
	for snapshot, err := range s.newestFirst() {
		if err != nil || snapshot.Session == session {
			return err == nil, err
		}
	}
	return false, nil
}

// Since returns the id of the first snapshot that began at or after t, or Now.
func (s *Store) Since(t time.Time) (id uint64, err error) {
	first, last := s.FirstID(), s.LastID()
	id = first + uint64(sort.Search(int(last+1-first), func(i int) bool {
		found, failure := s.Snapshots(first+uint64(i), 1)
		err = errors.Join(err, failure)
		return len(found) > 0 && !found[0].Time.Before(t)
	}))
	return id, errors.Join(err, s.locked(func() error {
		if id > last {
			id = Now
		}
		return errorIf(s.floor.First > 1 && t.Before(time.Unix(0, s.floor.Time)), fmt.Errorf("%s: %w", t.Format(time.DateTime), ErrPruned))
	}))
}
