package cow

import (
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"parallax/cow/internal/inventory"
)

const (
	coldAge = time.Hour // after which a pre-image is packed

	refusalMemory = time.Minute // for which a refused change makes the store count as full

	// In percent of the size limit: room is made above the first, down to the second.
	highWater, lowWater = 90, 80
)

// A Collected says what was done to keep the store small.
type Collected struct {
	Pruned        int    // snapshots
	First         uint64 // the oldest that is kept
	Evicted       int    // pre-images under regenerable folders
	Packed        int
	Before, After int64 // sizes
}

// A Pressure is how close history is to its size limit.
type Pressure int

// The levels of pressure.
const (
	Roomy Pressure = iota
	Tight          // retention could not get below its mark
	Full           // changes are being refused
)

// tender is the state of the work that keeps the store small.
type tender struct {
	tending  sync.Mutex
	pruning  sync.RWMutex // held shared to read the journal without the door
	summon   signal
	heldSize atomic.Int64
	refused  atomic.Int64 // the time at which a change was, unless one has passed or room was made since

	// These are guarded by tending.
	pressure Pressure
	futile   struct { // the last time that no room could be made for a change
		until  time.Time
		policy *Policy
	}
}

func percent(size, part int64) int64 { return size / 100 * part }

// Pressure says how close history is to its size limit now.
func (s *Store) Pressure() Pressure {
	switch size, limit := s.Size(), s.policy.Load().MaxSize; {
	case limit == 0:
		return Roomy
	case size <= percent(limit, lowWater): // a change that is refused now is too large, and no sign of the store
		return Roomy
	case size >= limit || time.Since(time.Unix(0, s.refused.Load())) < refusalMemory:
		return Full
	}
	return Tight
}

// Collect applies a policy now, and packs all that it can.
func (s *Store) Collect(policy Policy) (Collected, error) {
	s.reserve.releaseIfFull()
	if err := s.exclusively(s.endAll); err != nil {
		return Collected{}, err
	}
	s.tending.Lock()
	c, err := s.collect(&policy, chore{packBefore: math.MaxInt64})
	if s.tending.Unlock(); err != nil {
		return c, err
	}
	err = s.sumPending(s.stopping, false)
	c.After = s.Size()
	return c, err
}

// A chore is what a round of retention has to do besides meeting its policy.
type chore struct {
	packBefore int64 // a time; 0 packs nothing
	room       int64 // that a change is waiting for
}

// collect drops the cheapest first: what is over the limits of age and number, then
// what can be made again, then duplicates, and only then the oldest of the rest.
func (s *Store) collect(policy *Policy, todo chore) (c Collected, err error) {
	c.Before = s.Size()
	defer func() { c.First, c.After = s.FirstID(), s.Size() }()
	if err := s.Settle(); err != nil {
		return c, err
	}
	k, err := s.takeStock(true)
	if err != nil {
		return c, err
	}
	pressed := policy.MaxSize > 0 && s.Size()+todo.room > percent(policy.MaxSize, highWater)
	excess := func() int64 {
		if !pressed {
			return 0
		}
		return s.Size() + todo.room - percent(policy.MaxSize, lowWater)
	}
	if err := s.prune(k, policy, 0, &c); err != nil {
		return c, err
	}
	if err := s.evict(k, excess(), &c); err != nil {
		return c, err
	}
	if todo.room == 0 && excess() > 0 {
		todo.packBefore = math.MaxInt64
	}
	if todo.packBefore != 0 {
		if c.Packed, err = s.pack(k, todo.packBefore); err != nil && !isFull(err) {
			return c, err
		}
		if k, err = s.takeStock(true); err != nil {
			return c, err
		}
	}
	if err := s.sweep(k, nil); err != nil {
		return c, err
	}
	if err := s.prune(k, policy, excess(), &c); err != nil {
		return c, err
	}
	if s.Size() < c.Before {
		s.refused.Store(0)
	}
	return c, nil
}

// evict drops the oldest pre-images under regenerable folders, to free so many bytes.
func (s *Store) evict(k *stock, bytes int64, c *Collected) error {
	var last int64 // the parts of one file go together
	items := k.Remove(func(item *inventory.Item) bool {
		if item.Regenerable == "" || bytes <= 0 && item.Since != last {
			return false
		}
		bytes, last = bytes-item.Size, item.Since
		return true
	})
	if len(items) == 0 {
		return nil
	}
	erasure := Erasure{Evicted: len(items)}
	for _, item := range items {
		if erasure.Bytes += item.Size; len(erasure.Paths) == 0 || erasure.Paths[len(erasure.Paths)-1] != item.Regenerable {
			erasure.Paths = append(erasure.Paths, item.Regenerable)
		}
	}
	if err := s.options.Erasing(erasure); err != nil {
		return err
	}
	c.Evicted += len(items)
	return s.drop(k, items, 0)
}

// admit comes before so many bytes are saved for a change that is not a rollback.
func (s *Store) admit(bytes int64) error {
	if limit := s.policy.Load().MaxSize; limit > 0 && s.Size()+bytes > limit {
		return overLimit{bytes}
	}
	if s.refused.Swap(0) != 0 {
		s.summonTender()
	}
	if bytes < fullDisk {
		return nil
	}
	return s.reserve.lacks(bytes) // or saving a part would fill the disk in vain
}

// overLimit refuses a change that would make history grow.
type overLimit struct{ bytes int64 }

func (e overLimit) Error() string {
	return fmt.Sprintf("saving %s more would take history over chronicle.max_size", humanize.IBytes(uint64(e.bytes)))
}

func (overLimit) Unwrap() error { return unix.ENOSPC }

// reclaim tries to make room for a change, and reports whether it is worth another try.
func (s *Store) reclaim(bytes int64) bool {
	s.tending.Lock()
	defer s.tending.Unlock()
	policy := s.policy.Load()
	fits := func() bool { return policy.MaxSize == 0 || s.Size()+bytes <= policy.MaxSize }
	if !fits() && bytes < policy.MaxSize && (s.futile.policy != policy || time.Now().After(s.futile.until)) {
		began := time.Now()
		if _, err := s.collect(policy, chore{room: bytes}); err != nil {
			slog.Error("cannot make room in the store", "cause", err)
		}
		if !fits() {
			s.futile.policy, s.futile.until = policy, time.Now().Add(max(time.Second, 10*time.Since(began)))
		}
	}
	if !fits() {
		s.refused.Store(time.Now().UnixNano())
		s.summonTender()
	}
	return fits()
}
