package workspace

import (
	"errors"
	"log/slog"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/config"
	"parallax/engine/internal/event"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/policy"
)

// History returns the store, which this process has to itself from then on.
func (w *Workspace) History() (*cow.Store, error) {
	w.opening.Do(func() { w.openErr = w.openHistory() })
	if w.openErr != nil {
		return w.store, w.openErr
	}
	return w.store, w.CheckStore()
}

// openHistory opens the audit log before the store, since settings are in force only once they are audited.
func (w *Workspace) openHistory() error {
	if err := w.Dir.lock(); err != nil {
		return err
	}
	folder := w.Dir.Folder
	folder.MakeRoom()
	unix.Umask(0) // the store uses modes as they are given
	restored, err := folder.PutBack(audit.FileName, config.FileName, policy.FileName)
	if err != nil {
		return err
	}
	if err := w.Settings.load(); err != nil {
		return err
	}
	if err := w.Log.open(); err != nil {
		return err
	}
	if err := errors.Join(folder.KeepSpare(audit.FileName), w.Settings.keepSpares()); err != nil {
		slog.Warn("git clean could remove the audit log, as no second link to it can be kept", "cause", err)
	}
	events := w.Dir.pending
	if len(restored) > 0 {
		events = append(events, event.StoreRepaired(restored...))
		w.Dir.Notice("%s had been removed from %s, and is back from its second link", strings.Join(restored, " and "), cow.FolderName)
	}
	if err := w.Log.Record(events...); err != nil {
		return err
	}
	if err := w.Settings.start(); err != nil {
		return err
	}
	return w.openStore()
}

func (w *Workspace) openStore() error {
	reported, err := w.Log.lastReported()
	if err != nil {
		return err
	}
	if err := w.replaceJournal(reported); err != nil {
		return err
	}
	store, recovery, err := cow.Open(w.Dir.Folder, cow.Options{
		Policy: w.Settings.Retention(), Report: w.Log.recordSnapshots, Reported: reported, Erasing: w.erasing, Base: w.Dir.Base(),
	})
	if err != nil {
		return err
	}
	w.store = store
	if !recovery.Crashed {
		return nil
	}
	w.Dir.Notice("the last run did not end in good order; its history has been recovered")
	if recovery.Failure != nil {
		w.Dir.Notice("rollback %d was cut short, and could not be reversed: %v; \"parallax rollback %[1]d\" tries again", recovery.Reversed, recovery.Failure)
	} else if recovery.Reversed != 0 {
		w.Dir.Notice("rollback %d was cut short, and has been reversed", recovery.Reversed)
	}
	if n := len(recovery.Doubtful); n > 0 {
		w.Dir.Notice("history may have a gap for what changed just before the machine stopped (%d in all): %q", n, fit.List(recovery.Doubtful))
	}
	return errors.Join(store.Checkpoint(), w.Log.Record(event.Recovered(recovery)), w.Log.endAbandonedSessions())
}

// erasing comes before anything leaves history. What is forgotten takes the salt of digests with it.
func (w *Workspace) erasing(x cow.Erasure) error {
	if x.To == 0 && x.Evicted == 0 && x.Dropped == 0 {
		if err := w.State.dropSalt(); err != nil {
			return err
		}
	}
	return w.Log.Record(event.Erasure(x))
}

// closeStore does not fail for what cannot be written to a store that is gone.
func (w *Workspace) closeStore() error {
	gone := w.CheckStore()
	err := w.store.Close()
	if gone != nil {
		return nil //nolint:nilerr // the loss has been recorded
	}
	return err
}
