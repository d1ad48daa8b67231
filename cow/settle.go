package cow

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/ledger"
)

const (
	syncPeriod = 900 * time.Millisecond

	// The index is written once a start would have this much to read without it.
	indexBatch   = 256
	indexBacklog = 4 << 20
)

// settler is the state of the work that follows changes, off their path.
type settler struct {
	wake      signal
	stop      chan struct{}
	running   sync.WaitGroup
	settling  sync.Mutex
	lastWrite atomic.Int64 // about when the journal last grew
}

// rest waits, and reports whether the store is still open.
func (s *settler) rest(while time.Duration) bool {
	select {
	case <-s.stop:
		return false
	case <-time.After(while):
		return true
	}
}

func (s *settler) stopping() bool {
	select {
	case <-s.stop:
		return true
	default:
		return false
	}
}

// A signal wakes a goroutine that waits for work. Raising it never blocks.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (c signal) raise() {
	select {
	case c <- struct{}{}:
	default:
	}
}

// awaits reports whether the store is still open, once a signal is raised.
func (s *settler) awaits(c signal) bool {
	select {
	case <-s.stop:
		return false
	case <-c:
		return true
	}
}

// stir says that the journal has grown.
func (s *settler) stir() { s.wake.raise() }

// keepSettled ticks while there is work, and sleeps when there is none.
func (s *Store) keepSettled() {
	failing := false
	for s.awaits(s.wake) && s.rest(syncPeriod) {
		s.lastWrite.Store(time.Now().UnixNano())
		s.keepReserve()
		err := s.tick()
		s.summonIfDue()
		if err != nil {
			s.stir()
			if !failing {
				slog.Error("cannot put history on the disk; trying on", "cause", err)
			}
		}
		failing = err != nil
	}
}

func (s *Store) tick() error {
	// A long change must not hold up the sync, so the journal is written to only
	// if the door is free.
	ifFree := func(f func() error) error {
		if !s.door.TryLock() {
			s.stir()
			return nil
		}
		defer s.door.Unlock()
		return s.locked(f)
	}
	if err := ifFree(s.endExpired); err != nil {
		return err
	}
	select {
	case <-s.wake: // this sync covers it
	default:
	}
	began := time.Now()
	if err := s.Settle(); err != nil {
		return err
	}
	err := ifFree(func() error {
		if len(s.open) > 0 {
			s.stir()
		}
		if !s.began {
			return nil
		}
		if err := s.payDebts(); err != nil {
			return err
		}
		synced := s.anchor(journal.Synced, began)
		if err := s.journal.Append(synced); err != nil { // not append, which would stir for ever
			return err
		}
		s.ledger.Add(synced)
		return nil
	})
	if err != nil {
		return err
	}
	s.settling.Lock()
	defer s.settling.Unlock()
	return s.ledger.Flush(indexBatch, indexBacklog)
}

// Settle puts history on the disk, and reports the snapshots that have closed.
func (s *Store) Settle() error {
	s.settling.Lock()
	defer s.settling.Unlock()
	durable := s.journal.End()
	if err := s.sync(); err != nil {
		return err
	}
	return s.ledger.Report(durable, func(closed []ledger.Snapshot) error {
		return s.options.Report(exportSnapshots(closed))
	})
}
