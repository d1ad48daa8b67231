// Package history reads the past: differences, old contents, and what snapshots add up to.
//
// Each reader works on a pinned view, and holds no lock that a change to the workspace needs.
package history

import (
	"cmp"
	"sync/atomic"

	"parallax/cow/internal/capture"
	"parallax/cow/internal/chronicle"
	"parallax/cow/internal/journal"
)

// A Reader is safe for concurrent use.
type Reader struct {
	*chronicle.Chronicle
	// Budget says how many records and names a reader may look up, to spare itself the scan of a stretch of the journal.
	Budget func(stretch int64) int
	// Narrowed counts the answers that came from a narrow view.
	Narrowed atomic.Int64

	rec *capture.Recorder
}

// NewReader reads what rec writes.
func NewReader(rec *capture.Recorder) *Reader {
	return &Reader{Chronicle: rec.Chronicle, Budget: usualBudget, rec: rec}
}

// withView runs work on the workspace as it is at this moment.
func (h *Reader) withView(work func(*View) error) error {
	h.Erasing.RLock()
	defer h.Erasing.RUnlock()
	pin, err := h.rec.Pin()
	if err != nil {
		return err
	}
	v := NewView(h.Chronicle, pin)
	defer v.Close()
	err = work(v)
	return cmp.Or(pin.Tree.Err(), err)
}

// scanBack is for work that needs the records and not the files.
func (h *Reader) scanBack(from int64, each func(*journal.Record) error) error {
	h.Erasing.RLock()
	defer h.Erasing.RUnlock()
	end, err := h.rec.JournalEnd()
	if err != nil {
		return err
	}
	return h.Journal.ScanBack(max(from, h.Index.Floor().Pos), end, each)
}
