package cow

import (
	"cmp"
	"errors"
	"log/slog"
	"time"
)

func (s *Store) summonTender() { s.summon.raise() }

// overLimits is cheap. It cannot tell whether anything may be done about it.
func (s *Store) overLimits() bool {
	p := s.policy.Load()
	return s.Pressure() != Roomy || p.MaxSnapshots > 0 && s.LastID()+1-s.FirstID() > uint64(p.MaxSnapshots)
}

// summonIfDue is called after history has grown.
func (s *Store) summonIfDue() {
	if s.overLimits() {
		s.summonTender()
	}
	if s.twins.saved.Load() >= largeFile {
		s.twins.summon.raise()
	}
}

// Tend does the work of the background, until Close: digests, flushes, twins and the
// policy. It calls pressed when the pressure has changed.
func (s *Store) Tend(pressed func(Pressure)) {
	s.running.Go(s.keepSummed)
	s.running.Go(s.keepFlushed)
	s.running.Go(s.keepTwinsPacked)
	s.running.Go(func() {
		packed, packedUpTo := time.Now().Add(time.Minute-coldAge), int64(-1)
		for wait := 2 * time.Second; s.await(wait); {
			began, todo := time.Now(), chore{}
			if end := s.journal.End(); began.Sub(packed) >= coldAge && end != packedUpTo {
				// Another round follows unless all is cold by now.
				todo.packBefore, packed = began.Add(-coldAge).UnixNano(), began
				if s.lastWrite.Load() < todo.packBefore {
					packedUpTo = end
				}
			}
			if err := s.tend(todo, pressed); err != nil && !errors.Is(err, ErrClosed) {
				slog.Error("cannot keep the store small", "cause", err)
			}
			// It takes at most a tenth of the time.
			s.rest(max(time.Second, 10*time.Since(began)))
			policy := s.policy.Load()
			wait = max(coldAge-time.Since(packed), time.Minute)
			if s.overLimits() {
				wait = min(wait, max(policy.MinAge, time.Second))
			} else if policy.MaxAge > 0 {
				wait = min(wait, max(policy.MinAge, policy.MaxAge, time.Second))
			}
		}
	})
}

// await reports whether the store is still open, once the tender is summoned or after a while.
func (s *Store) await(while time.Duration) bool {
	select {
	case <-s.stop:
		return false
	case <-s.summon:
	case <-time.After(while):
	}
	return true
}

func (s *Store) tend(todo chore, pressed func(Pressure)) (err error) {
	s.tending.Lock()
	defer s.tending.Unlock()
	policy := s.policy.Load()
	todo.room = s.lacking()
	due := todo.packBefore != 0 || (todo.room > 0 || policy.pressed(s.Size())) && s.tried.stale(policy, s.Size())
	for oldest, failure := range s.oldestFirst() {
		due, err = due || failure == nil && policy.expires(oldest, s.LastID()) && policy.mayDrop(oldest), failure
		break
	}
	if due {
		_, failure := s.collect(policy, todo)
		err, s.tried = cmp.Or(err, failure), attempt{time.Now(), policy, s.Size()}
	}
	// A full disk is news only once it has cost a change.
	if now := s.Pressure(); now != s.pressure && (now != Full || s.lacking() > 0) {
		s.pressure = now
		pressed(now)
	}
	return err
}

// An attempt is the last round of retention. History may stay over its target for a
// day, and a round reads the whole journal, so not every change is followed by one.
type attempt struct {
	ended  time.Time
	policy *Policy
	size   int64
}

// stale reports whether another round could get further.
func (a attempt) stale(policy *Policy, size int64) bool {
	return a.policy != policy || size > a.size+percent(policy.MaxSize, 1) || time.Since(a.ended) >= min(policy.MinAge, time.Minute)
}
