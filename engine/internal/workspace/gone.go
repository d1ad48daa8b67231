package workspace

import (
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"

	"parallax/cow"
	"parallax/engine/internal/event"
	"parallax/engine/internal/proc"
	"parallax/ipc"
)

// A daemon whose store was removed, or a part of it, refuses changes and says why. The next
// mount goes on with what is left.

// CheckStore fails while a part of a mounted store is gone. The audit log hears of it once, if it is left.
func (w *Workspace) CheckStore() error {
	if w.Dir.mode == ForCommand || w.store == nil {
		return nil
	}
	gone, is := errors.AsType[*cow.GoneError](w.store.Gone())
	if !is {
		return nil
	}
	if !w.lossRecorded.Swap(true) {
		w.Log.TryRecord(event.Lost(gone.Part, 0))
	}
	return w.explainGone(gone)
}

func (w *Workspace) explainGone(gone error) error {
	if w.Dir.mode == ForCommand || w.store == nil {
		return &ipc.Error{Code: codes.DataLoss, Message: gone.Error(), Hint: fmt.Sprintf(`"parallax mount %s" goes on with what is left`, proc.Quote(w.Dir.Path()))}
	}
	return &ipc.Error{Code: codes.DataLoss, Message: gone.Error() + " beneath the mount, so every change is refused", Hint: RemountHint(w.Dir.Path())}
}

// RemountHint says how to go on after a mounted store was removed.
func RemountHint(dir string) string {
	return fmt.Sprintf(`to work again, run "parallax unmount %s" and "parallax mount %[1]s"`, proc.Quote(dir))
}

// replaceJournal leaves it to a mount to accept that the journal is gone. The audit log hears of it first.
func (w *Workspace) replaceJournal(reported int64) error {
	gone, is := errors.AsType[*cow.GoneError](w.Dir.Folder.JournalGone(reported))
	if !is {
		return nil
	} else if !w.Dir.mode.mends() {
		return w.explainGone(gone)
	}
	last, err := w.Log.highestSnapshot()
	if err != nil {
		return err
	}
	if err := w.Log.Record(event.Lost(gone.Part, last)); err != nil {
		return err
	}
	w.Dir.Notice("%v; a new one begins with snapshot %d", gone, last+1)
	return w.Dir.Folder.Restart(last, reported)
}
