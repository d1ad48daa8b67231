package cow

import (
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
