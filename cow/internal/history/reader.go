// Package history reads the past: differences, old contents, and what snapshots add up to.
//
// Each reader works on a pinned view, and holds no lock that a change to the workspace needs.
package history

import (
	"cmp"

	"parallax/cow/internal/capture"
	"parallax/cow/internal/chronicle"
	"parallax/cow/internal/journal"
)

// A Reader is safe for concurrent use.
type Reader struct {
	*chronicle.Chronicle
	rec *capture.Recorder
}

// NewReader reads what rec writes.
func NewReader(rec *capture.Recorder) *Reader { return &Reader{rec.Chronicle, rec} }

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
