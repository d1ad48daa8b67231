package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"

	"google.golang.org/grpc/codes"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/state"
	"parallax/ipc"
)

// A daemon whose store was removed, or a part of it, refuses changes and says why. The next
// mount goes on with what is left.

const eventLost = "store.lost"

type lostData struct {
	Part string `json:"part"`
	To   uint64 `json:"to,omitempty"` // the last snapshot of a journal that has been replaced
}

// checkStore fails while a part of a mounted store is gone. The audit log hears of it once, if it is left.
func (e *engine) checkStore() error {
	if e.daemon == nil || e.store == nil {
		return nil
	}
	gone, is := errors.AsType[*cow.GoneError](e.store.Gone())
	if !is {
		return nil
	}
	if !e.daemon.lossRecorded.Swap(true) {
		if err := e.record(audit.Event{Type: eventLost, Data: lostData{Part: gone.Part}}); err != nil {
			slog.Error("cannot record the loss of history", "cause", err)
		}
	}
	return e.explainGone(gone)
}

// A goneError is a cow.GoneError with its next step.
type goneError struct{ error }

func (e goneError) Unwrap() error { return e.error }

func isGone(err error) bool { return errors.As(err, new(goneError)) }

func (e *engine) explainGone(gone error) error {
	if e.daemon == nil {
		return &ipc.Error{Code: codes.DataLoss, Message: gone.Error(), Hint: fmt.Sprintf(`"parallax mount %s" goes on with what is left`, quote(e.path()))}
	}
	return goneError{&ipc.Error{Code: codes.DataLoss, Message: gone.Error() + " beneath the mount, so every change is refused", Hint: remountHint(e.path())}}
}

func remountHint(dir string) string {
	return fmt.Sprintf(`your files are as they were; to work again, run "parallax unmount %s" and "parallax mount %[1]s"`, quote(dir))
}

// revive opens a store without a format file, if it is the directory that this user made here.
func (w *workspace) revive(may access, foreign error) error {
	id := state.StoreOf(w.known.Workspace)
	if id == "" || !w.isStoreOf(id) {
		return foreign
	} else if may == useKnown {
		return failure(fmt.Sprintf(`"parallax mount %s" goes on with what is left`, quote(w.path())),
			"history is gone, or some of it: %s/chronicle was removed, or its format file", cow.FolderName)
	}
	folder, err := cow.ReviveFolder(w.root, id)
	if err != nil {
		return err
	}
	w.folder, w.known.Replaced = folder, !folder.Has(audit.FileName)
	w.events = append(w.events, audit.Event{Type: eventRepaired, Data: repairedData{[]string{"chronicle/format"}}})
	return nil
}

func (w *workspace) isStoreOf(id string) bool {
	known, _ := state.Load(id)
	folder, err := w.root.OpenRoot(cow.FolderName)
	if err != nil {
		return false
	}
	defer folder.Close()
	identity, err := state.Identify(folder)
	return err == nil && known != nil && known.Store == identity
}

// replaceJournal leaves it to a mount to accept that the journal is gone. So: audit, journal.
func (e *engine) replaceJournal(reported int64) error {
	gone, is := errors.AsType[*cow.GoneError](e.folder.JournalGone(reported))
	if !is {
		return nil
	} else if e.daemon == nil {
		return e.explainGone(gone)
	}
	last, err := e.highestAudited()
	if err != nil {
		return err
	}
	if err := e.record(audit.Event{Type: eventLost, Data: lostData{gone.Part, last}}); err != nil {
		return err
	}
	e.notice("%v; a new one begins with snapshot %d", gone, last+1)
	return e.folder.Restart(last, reported)
}

// highestAudited reads the whole log, as snapshots do not end in the order of their ids.
func (e *engine) highestAudited() (id uint64, err error) {
	err = audit.Read(context.Background(), e.auditPlace(), audit.Filter{Types: []string{eventSnapshot}}, false, func(entry audit.Entry) error {
		var data snapshotData
		_ = json.Unmarshal(entry.Data, &data) // a line that is not ours has no id
		id = max(id, data.ID)
		return nil
	})
	return id, err
}

// checkAuditLog fails for a log that was removed along with its store, which would read as an empty one.
func (e *engine) checkAuditLog() error {
	if e.folder.Has(audit.FileName) {
		return nil
	}
	return e.checkStore()
}

// auditWarnings are for a log that goes on in a file without a name.
func (e *engine) auditWarnings() []string {
	if e.folder.Has(audit.FileName) {
		return nil
	}
	return []string{"the audit log was removed beneath the mount, and new entries are lost with it; unmount and mount again to begin another"}
}
