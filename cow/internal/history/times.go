package history

import (
	"errors"
	"fmt"
	"time"

	"parallax/cow/internal/capture"
	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
)

// ErrUnwatchedTime reports a time of which history knows only a state before and a state after.
var ErrUnwatchedTime = errors.New("the project was not mounted then, and changed")

// SnapshotSince returns the id of the first snapshot that began at or after t, or index.Now. That
// stands for the workspace at t, unless it has what happened while unmounted, some of it before t.
func (h *Reader) SnapshotSince(t time.Time) (uint64, error) {
	id, err := h.Index.Since(t)
	if err != nil || id == index.Now {
		return id, err
	}
	snapshot, err := h.Index.Snapshot(id)
	if err != nil || snapshot.Kind != index.KindOutside || snapshot.Command != capture.WhileUnmounted {
		return id, err
	}
	stopped, err := h.lastStop(snapshot.Start)
	if err == nil && stopped.Before(t) {
		err = fmt.Errorf("%s: %w; snapshot %d begins at %s", t.Local().Format(time.DateTime), ErrUnwatchedTime, id, stopped.Format(time.DateTime))
	}
	return id, err
}

// lastStop returns when the process before the one that wrote at pos was last heard of.
func (h *Reader) lastStop(pos int64) (time.Time, error) {
	h.Erasing.RLock()
	defer h.Erasing.RUnlock()
	floor, opened, enough := h.Index.Floor(), false, errors.New("far enough")
	stopped := floor.Time
	err := h.Journal.ScanBack(floor.Pos, pos, func(r *journal.Record) error {
		if opened && r.Time != 0 && r.Kind != journal.End && r.Kind != journal.Opened { // which a recovery writes too
			stopped = r.Time
			return enough
		}
		opened = opened || r.Kind == journal.Opened
		return nil
	})
	if errors.Is(err, enough) {
		err = nil
	}
	return time.Unix(0, stopped), err
}
