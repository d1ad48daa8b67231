package auditindex

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"parallax/audit"
)

// journalDir is part of the store's format.
const journalDir = "chronicle/journal"

// minInterval is the least time between two wake-ups, however busy the workspace.
const minInterval = 200 * time.Millisecond

// A Watcher tells when the audit log or the journal of a store grows, and costs nothing
// until then. Its watches fire once, so a burst of writes makes one event. With
// fsnotify, which has no such watch, each write to the journal would raise one.
type Watcher struct {
	store   *os.Root
	fd      int
	events  *os.File
	journal int // its watch
}

// NewWatcher sees all that happens from now on.
func NewWatcher(store *os.Root) (*Watcher, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("cannot watch the store with inotify: %w", err)
	}
	w := &Watcher{store: store, fd: fd, events: os.NewFile(uintptr(fd), "inotify")}
	if err := w.arm(); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *Watcher) arm() (err error) {
	_, err = w.watch(audit.FileName)
	if err == nil {
		w.journal, err = w.watch(journalDir)
	}
	return err
}

// watch goes through a descriptor, as the store has no path under its mount.
func (w *Watcher) watch(name string) (int, error) {
	file, err := w.store.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	id, err := unix.InotifyAddWatch(w.fd, fmt.Sprintf("/proc/self/fd/%d", file.Fd()), unix.IN_MODIFY|unix.IN_ONESHOT)
	if err != nil {
		return 0, fmt.Errorf("cannot watch %s with inotify: %w", name, err)
	}
	return id, nil
}

// Wait returns once something may have grown, and says whether the journal has. What
// happens after it returns wakes the next call.
func (w *Watcher) Wait(ctx context.Context) (journal bool, _ error) {
	select {
	case <-ctx.Done():
	case <-time.After(minInterval):
	}
	defer context.AfterFunc(ctx, func() { _ = w.events.SetReadDeadline(time.Now()) })()
	var buf [4096]byte
	if _, err := w.events.Read(buf[:]); err != nil {
		return false, errors.Join(ctx.Err(), err)
	}
	// The events need no decoding: a watch that has fired has another id when it is set again.
	former := w.journal
	err := w.arm()
	return w.journal != former, err
}

// Close frees the watcher.
func (w *Watcher) Close() error { return w.events.Close() }
