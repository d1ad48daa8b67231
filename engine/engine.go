// Package engine owns the daemon, and is the only place where the other packages meet.
//
// A mounted workspace has its engine in the daemon. For one that is not mounted,
// Connect runs the same engine inside the calling process, so that every command
// goes through the same API either way.
package engine

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/config"
	"parallax/engine/internal/policy"
)

// lockPatience is how long to wait for another command, or for a daemon that is closing.
const lockPatience = 10 * time.Second

// An engine works on one workspace.
type engine struct {
	*workspace

	// Reading the audit log needs no lock, so these are opened when first needed.
	opening sync.Once
	failure error
	log     auditLog
	store   *cow.Store

	settings settings
	salt     salt

	recorded int64   // the End of the last snapshot that this process put in the audit log
	daemon   *daemon // nil unless mounted
}

// history returns the store, which this process has to itself from then on.
func (e *engine) history() (*cow.Store, error) {
	e.opening.Do(func() { e.failure = e.openHistory() })
	if e.failure != nil {
		return e.store, e.failure
	}
	return e.store, e.checkStore()
}

func (e *engine) openHistory() (err error) {
	if err := e.lock(e.daemon == nil); err != nil {
		return err
	}
	e.folder.MakeRoom()
	unix.Umask(0) // the store uses modes as they are given
	restored, err := e.folder.PutBack(audit.FileName, config.FileName, policy.FileName)
	if err != nil {
		return err
	}
	if err := e.withSettings(e.readSettings); err != nil {
		return err
	}
	log, err := audit.Open(e.auditPlace())
	if err != nil {
		return fmt.Errorf("open the audit log: %w", err)
	}
	e.log = auditLog{log, e.keepState}
	if err := errors.Join(e.folder.KeepSpare(audit.FileName), e.keepSpareSettings()); err != nil {
		slog.Warn("git clean could remove the audit log, as no second link to it can be kept", "cause", err)
	}
	if len(restored) > 0 {
		e.events = append(e.events, audit.Event{Type: eventRepaired, Data: repairedData{restored}})
		e.notice("%s had been removed from %s, and is back from its second link", strings.Join(restored, " and "), cow.FolderName)
	}
	if err := e.record(e.events...); err != nil {
		return err
	}
	if err := e.withSettings(e.enforce); err != nil {
		return err
	}
	if err := e.openStore(); err != nil || e.daemon == nil {
		return err
	}
	if err := e.withSettings(e.openPipeline); err != nil {
		return err
	}
	return e.withSettings(e.watchSettings)
}

// lock waits for the store. With yield, it gives way to a daemon that has mounted it.
func (w *workspace) lock(yield bool) error {
	for deadline := time.Now().Add(lockPatience); ; time.Sleep(10 * time.Millisecond) {
		if err := w.folder.Lock(); !errors.Is(err, cow.ErrLocked) || time.Now().After(deadline) {
			return err
		}
		if _, err := mountAt(w.path()); err == nil && yield {
			return errOvertaken
		}
	}
}

func (e *engine) openStore() error {
	reported, err := e.lastReported()
	if err != nil {
		return err
	}
	if err := e.replaceJournal(reported); err != nil {
		return err
	}
	store, recovery, err := cow.Open(e.folder, cow.Options{
		Policy: e.policy(), Report: e.recordSnapshots, Reported: reported, Erasing: e.erasing,
	})
	if err != nil {
		return err
	}
	e.store = store
	if !recovery.Crashed {
		return nil
	}
	e.notice("the last run did not end in good order; its history has been recovered")
	if recovery.Failure != nil {
		e.notice("rollback %d was cut short, and could not be reversed: %v; \"parallax rollback %[1]d\" tries again", recovery.Reversed, recovery.Failure)
	} else if recovery.Reversed != 0 {
		e.notice("rollback %d was cut short, and has been reversed", recovery.Reversed)
	}
	if n := len(recovery.Doubtful); n > 0 {
		e.notice("history may have a gap for what changed just before the machine stopped (%d in all): %q", n, first(recovery.Doubtful, 20))
	}
	return errors.Join(store.Settle(), e.recordRecovery(recovery), e.endAbandoned())
}

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }

// closeStore does not fail for what cannot be written to a store that is gone.
func (e *engine) closeStore() error {
	gone := e.checkStore()
	err := e.store.Close()
	if gone != nil {
		return nil //nolint:nilerr // the loss has been recorded
	}
	return err
}

// close records the last events after the snapshots that were still open.
func (e *engine) close(last ...audit.Event) (err error) {
	e.closeSettings()
	if d := e.daemon; d != nil && d.pipeline != nil {
		d.stopSidecar()
		err = d.pipeline.Close()
	}
	if e.store != nil {
		err = errors.Join(err, e.closeStore())
	}
	if e.log.Log != nil {
		err = errors.Join(err, e.record(last...))
		if e.daemon != nil {
			e.daemon.address.retire()
		}
		err = errors.Join(err, e.log.Close())
	}
	return errors.Join(err, e.workspace.close())
}
