package cow

import (
	"errors"

	"parallax/cow/internal/history"
	"parallax/cow/internal/journal"
)

// NewReader returns a reader with a fixed budget. With none, it scans the journal for every answer.
func (s *Store) NewReader(budget int) *history.Reader {
	reader := history.NewReader(s.recorder)
	reader.Budget = func(int64) int { return budget }
	return reader
}

// Record stands in for the watcher, and for the recovery from a power cut.
func (s *Store) Record(r journal.Record) error { return s.recorder.Append(&r) }

// Paused keeps the store from looking at the workspace while f runs.
func (s *Store) Paused(f func() error) error { return s.recorder.Paused(f) }

// EndAll stands in for a pause that ends the open snapshots.
func (s *Store) EndAll() error { return s.recorder.EndAll(nil) }

// Crash lets go of the store without a word to the journal.
func (s *Store) Crash() error {
	s.chronicle.Tasks.Stop()
	s.recorder.Watcher.Wake()
	s.chronicle.Tasks.Wait()
	return errors.Join(s.recorder.Watcher.Close(), s.chronicle.Close())
}
