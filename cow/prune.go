package cow

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"time"

	"parallax/cow/internal/inventory"
	"parallax/cow/internal/journal"
)

const floorFile = chronicle + "/floor"

// A floor is where history begins.
type floor struct {
	First uint64 `json:"first"` // the oldest snapshot
	Pos   int64  `json:"pos"`   // its Begin record
	Time  int64  `json:"time"`  // when the last that was pruned ended
	Sum   uint32 `json:"sum"`

	damaged bool
}

func (f *floor) checksum() uint32 {
	return crc32.Checksum(fmt.Appendf(nil, "%d %d %d", f.First, f.Pos, f.Time), crc32.MakeTable(crc32.Castagnoli))
}

func (f floor) line() []byte {
	f.Sum = f.checksum()
	data, _ := json.Marshal(f) // it has only numbers
	return data
}

// readFloor believes only a position that the journal bears out, as all before it will be
// erased. Without one, what has been pruned reads as damage.
func (s *Store) readFloor() error {
	data, err := s.folder.Root.ReadFile(floorFile)
	if err != nil {
		s.floor = floor{First: 1}
		return errorIf(!errors.Is(err, fs.ErrNotExist), err)
	}
	if json.Unmarshal(data, &s.floor) != nil || s.floor.First == 0 || string(data) != string(s.floor.line())+"\n" {
		s.floor = floor{First: 1, damaged: true}
		return nil //nolint:nilerr // it is for Check to report
	}
	r, err := s.journal.At(s.floor.Pos)
	if err == nil && (r.Kind == journal.Damage || r.Kind == journal.Begin && r.Snapshot != s.floor.First) {
		s.floor = floor{First: s.floor.First, damaged: true}
	}
	return err
}

// An Erasure is something that is about to leave history.
type Erasure struct {
	From, To  uint64 // snapshots that are pruned, if any
	Evicted   int    // regenerable pre-images that are dropped to make room
	Dropped   int    // others that are, for a Reason
	Forgotten int    // pre-images that are erased by Forget
	Reason    Reason
	Paths     []string // where those are from, the largest first
	Bytes     int64
}

// expires reports whether a snapshot is over the limits of age or number.
func (p *Policy) expires(s Snapshot, lastID uint64) bool {
	return p.MaxAge > 0 && time.Since(s.Ended) > p.MaxAge || p.MaxSnapshots > 0 && lastID-s.ID >= uint64(p.MaxSnapshots)
}

func (p *Policy) mayDrop(s Snapshot) bool { return s.End != 0 && time.Since(s.Ended) >= p.MinAge }

// nextFloor finds how much may go of what has expired, or else frees so many bytes.
func (s *Store) nextFloor(k *stock, policy *Policy, bytes int64) (next floor, freed int64, err error) {
	next, items := k.floor, k.Items
	next.damaged = false
	raise := func(pos int64) {
		for freed += pos - next.Pos; len(items) > 0 && items[0].Since < pos; items = items[1:] {
			freed += items[0].Size
		}
		next.Pos = pos
	}
	reported := s.ledger.Reported()
	for snapshot, err := range s.oldestFirst() {
		if err != nil || snapshot.ID > k.lastID {
			raise(k.End)
			return next, freed, err
		}
		if snapshot.ID < k.floor.First { // a dry run has pruned it
			continue
		}
		raise(snapshot.Start)
		if !policy.mayDrop(snapshot) || snapshot.End > reported || freed >= bytes && !policy.expires(snapshot, k.lastID) {
			return next, freed, nil
		}
		next.First, next.Time = snapshot.ID+1, max(next.Time, snapshot.Ended.UnixNano())
	}
	raise(k.End)
	return next, freed, nil
}

// prune drops the oldest end of history: what has expired, or else so many bytes.
func (c *collection) prune(bytes int64) error {
	s, k := c.s, c.stock
	next, freed, err := s.nextFloor(k, c.policy, bytes)
	if err != nil || next.First == k.floor.First {
		return err
	}
	if !c.DryRun {
		if err := s.pruneTo(next, Erasure{From: k.floor.First, To: next.First - 1, Bytes: freed}); err != nil {
			return err
		}
	}
	c.done.Pruned += int(next.First - k.floor.First)
	k.floor = next
	items := k.Remove(func(item *inventory.Item) bool { return item.Since < next.Pos })
	c.lost.add(Oldest, items)
	if c.DryRun {
		c.spared += freed
		return nil
	}
	return s.sweep(k, items)
}

// pruneTo keeps this order: audit, floor, erase.
func (s *Store) pruneTo(next floor, erasure Erasure) error {
	if err := s.options.Erasing(erasure); err != nil {
		return err
	}
	// A start learns from an anchor above the floor how the last process stopped.
	began := time.Now()
	if err := s.sync(); err != nil {
		return err
	}
	if err := s.exclusively(func() error { return s.append(s.anchor(journal.Synced, began)) }); err != nil {
		return err
	}
	if err := s.sync(); err != nil {
		return err
	}
	return s.raiseFloor(next)
}

func (s *Store) raiseFloor(next floor) error {
	if err := s.folder.replace(floorFile, next.line()); err != nil {
		return err
	}
	s.pruning.Lock()
	defer s.pruning.Unlock()
	err := s.exclusively(func() error {
		s.floor = next
		s.ledger.Prune(next.First, next.Pos)
		return nil
	})
	if err != nil {
		return err
	}
	return s.journal.DropBefore(next.Pos)
}
