package cow

import (
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// Linux keeps what programs write in memory for about half a minute, and a snapshot
// is made of those bytes too. So history knows how far they have reached the disk,
// and after a power cut it doubts the files that were written since.

// flushPeriod is the longest wait for a pause. By then, Linux is writing anyway.
const flushPeriod = 30 * time.Second

// flusher is the state of that. The numbers are guarded by mu.
type flusher struct {
	summon  signal
	copied  atomic.Bool // a held file is a copy, and may not be on the disk
	copying sync.Mutex  // held while that is seen to

	writes, flushedWrites uint64
	upTo                  int64 // a position
}

func (s *Store) noteWrite() {
	s.flusher.writes++
	if s.flusher.writes == s.flusher.flushedWrites+1 {
		s.flusher.summon.raise()
	}
}

// horizon is a position after which each write that is yet to come has a record of its file.
func (s *Store) horizon() int64 {
	pos := s.journal.End()
	for _, o := range s.open {
		pos = min(pos, o.start)
	}
	return pos
}

func (s *Store) flushedUpTo() int64 {
	if s.flusher.writes == s.flusher.flushedWrites {
		s.flusher.upTo = s.horizon()
	}
	return s.flusher.upTo
}

// flush puts the contents of the workspace on the disk. Changes go on meanwhile.
func (s *Store) flush() error {
	f := &s.flusher
	var writes uint64
	var upTo int64
	var clean bool
	err := s.exclusively(func() error {
		writes, upTo, clean = f.writes, s.horizon(), f.writes == f.flushedWrites
		return nil
	})
	if err != nil || clean {
		return err
	}
	if err := s.folder.syncAll(); err != nil {
		return fmt.Errorf("put the workspace on the disk: %w", err)
	}
	return s.locked(func() error {
		f.flushedWrites, f.upTo = writes, upTo
		if f.writes != writes {
			f.summon.raise()
		}
		s.stir() // for an anchor that says so
		return nil
	})
}

// syncCopies is for the pre-images that are neither blobs nor the inodes that they were.
func (s *Store) syncCopies() error {
	s.flusher.copying.Lock()
	defer s.flusher.copying.Unlock()
	if !s.flusher.copied.Swap(false) {
		return nil
	}
	if err := s.folder.syncAll(); err != nil {
		s.flusher.copied.Store(true)
		return fmt.Errorf("sync the copies of deleted files: %w", err)
	}
	return nil
}

func (s *Store) keepFlushed() {
	for s.awaits(s.flusher.summon) && s.awaitPause(flushPeriod) {
		began := time.Now()
		if err := s.flush(); err != nil {
			slog.Error("cannot flush; trying on", "cause", err)
			s.flusher.summon.raise()
			s.rest(flushPeriod)
		}
		s.rest(10 * time.Since(began)) // the whole filesystem pays for it
	}
}

// awaitPause reports whether the store is still open, once nothing has changed for a
// second, or after a while.
func (s *Store) awaitPause(atMost time.Duration) bool {
	progress := func() (changes uint64) {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.passed
	}
	for deadline := time.Now().Add(atMost); ; {
		before := progress()
		if !s.rest(time.Second) {
			return false
		}
		if progress() == before || time.Now().After(deadline) {
			return true
		}
	}
}
