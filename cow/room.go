package cow

import (
	"errors"
	"log/slog"
	"time"
)

// Only the disk refuses a change. The size target never does.

// refusalMemory is for how long a refused change makes the disk count as full, unless room is made.
const refusalMemory = 10 * time.Minute

// A Pressure is how short of room history is.
type Pressure int

// The levels of pressure.
const (
	Roomy Pressure = iota
	Tight          // history is near its size target, or over it
	Full           // the disk is, and changes are being refused
)

// Pressure says how short of room history is now.
func (s *Store) Pressure() Pressure {
	switch target := s.policy.Load().MaxSize; {
	case s.lacking() > 0 || s.reserve.short():
		return Full
	case target > 0 && s.Size() > percent(target, lowWater):
		return Tight
	}
	return Roomy
}

// admit comes before so many bytes are saved for a change that is not a rollback.
func (s *Store) admit(bytes int64) error {
	s.twins.saved.Add(bytes)
	if bytes < fullDisk {
		return nil
	}
	return s.reserve.lacks(bytes) // or saving a part would fill the disk in vain
}

// A refusal is a change that found no room.
type refusal struct {
	at   time.Time
	need int64 // free room, with which it would have passed
}

func needOf(err error) int64 {
	if short, ok := errors.AsType[shortage](err); ok {
		return short.need
	}
	return reserveSize + 2*fullDisk
}

func (s *Store) noteRefusal(err error) {
	s.refused.Store(&refusal{time.Now(), needOf(err)})
	s.summonTender()
}

// lacking says how much more room a change would need that was refused of late.
func (s *Store) lacking() int64 {
	r := s.refused.Load()
	if r == nil || time.Since(r.at) > refusalMemory {
		return 0
	}
	lack := max(r.need-s.reserve.free(), 0)
	if lack == 0 {
		s.refused.CompareAndSwap(r, nil)
	}
	return lack
}

// reclaim gives up regenerable pre-images for a change that the store has refused
// before it began, and reports whether that is worth another try.
func (s *Store) reclaim(refused error) bool {
	if _, short := errors.AsType[shortage](refused); !short && !errors.Is(refused, errReserved) {
		return false
	}
	s.tending.Lock()
	defer s.tending.Unlock()
	lack := needOf(refused) + fullDisk - s.reserve.free()
	if lack <= 0 || time.Now().Before(s.futile) {
		return lack <= 0
	}
	began := time.Now()
	c := &collection{chore: chore{room: lack}, s: s, policy: &Policy{}}
	done, err := c.run(c.takeStock, c.evict)
	if err != nil {
		slog.Error("cannot make room on the disk", "cause", err)
	}
	if done.Evicted == 0 {
		s.futile = time.Now().Add(max(time.Second, 10*time.Since(began)))
	}
	return done.Evicted > 0
}
