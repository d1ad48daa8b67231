package workspace

import (
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"parallax/cow"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/event"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/proc"
)

// worthDropping keeps a hint from offering up a document for a few blocks.
const worthDropping = 1 << 20

func sizeText(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// RoomWarnings says when the disk is full or history is over its target, and how to get out.
func (w *Workspace) RoomWarnings() []string {
	size, target := w.store.Size(), w.Settings.Current().MaxSize
	switch {
	case w.store.GC.Pressure() == cow.Full:
		return []string{`the disk is full, and changes that need room fail with "no space left"; deleting frees none, as history keeps what is deleted; ` + w.RoomHint(apierror.FreeSomeSpace)}
	case target > 0 && size > target:
		return []string{fmt.Sprintf("history takes %s, which is over chronicle.max_size; changes are still captured, and what is younger than chronicle.min_age is kept; %s",
			sizeText(size), w.RoomHint(`raise the target with "parallax config set", or run "parallax gc --force"`))}
	}
	return nil
}

// RoomHint names what takes most room in history, or else returns otherwise. It gives the path
// in full, so that the command is right in any directory. History must be open.
func (w *Workspace) RoomHint(otherwise string) string {
	bulkiest, err := w.store.GC.Bulkiest()
	if err != nil {
		slog.Error("cannot tell what takes the room in history", "cause", err)
	}
	if bulkiest.Size < worthDropping {
		return otherwise
	}
	return fit.Text(fmt.Sprintf(`history holds %s of %s, which "parallax gc --drop %s" frees for good; else %s`,
		sizeText(bulkiest.Size), bulkiest.Path, proc.Quote(filepath.Join(w.Dir.Path(), bulkiest.Path)), otherwise))
}

// RecordPressure tells both logs that the store has become more or less full.
func (w *Workspace) RecordPressure(level cow.Pressure) {
	size, target := w.store.Size(), w.Settings.Current().MaxSize
	switch level {
	case cow.Full:
		slog.Error("a change was refused, as the disk is full; " + w.RoomHint(apierror.FreeSomeSpace))
	case cow.Tight:
		slog.Warn(`history is near its size target, or over it; see "parallax status"`, "size", size, "target", target)
	}
	w.Log.TryRecord(event.Pressure(level, size, target))
}
