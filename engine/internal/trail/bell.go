package trail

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

// pace is the least time between two rings, however busy the workspace.
const pace = 200 * time.Millisecond

// A Bell rings when the audit log or the journal of a store grows, and costs nothing
// until then. Its watches fire once, so a burst of writes makes one event. With
// fsnotify, which has no such watch, each write to the journal would raise one.
type Bell struct {
	store   *os.Root
	fd      int
	events  *os.File
	journal int // its watch
}

// NewBell hears all that happens from now on.
func NewBell(store *os.Root) (*Bell, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("cannot watch the store with inotify: %w", err)
	}
	b := &Bell{store: store, fd: fd, events: os.NewFile(uintptr(fd), "inotify")}
	if err := b.arm(); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Bell) arm() (err error) {
	_, err = b.watch(audit.FileName)
	if err == nil {
		b.journal, err = b.watch(journalDir)
	}
	return err
}

// watch goes through a descriptor, as the store has no path under its mount.
func (b *Bell) watch(name string) (int, error) {
	file, err := b.store.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	id, err := unix.InotifyAddWatch(b.fd, fmt.Sprintf("/proc/self/fd/%d", file.Fd()), unix.IN_MODIFY|unix.IN_ONESHOT)
	if err != nil {
		return 0, fmt.Errorf("cannot watch %s with inotify: %w", name, err)
	}
	return id, nil
}

// Wait returns once something may have grown, and says whether the journal has. What
// happens after it returns rings the bell again.
func (b *Bell) Wait(ctx context.Context) (journal bool, _ error) {
	select {
	case <-ctx.Done():
	case <-time.After(pace):
	}
	defer context.AfterFunc(ctx, func() { _ = b.events.SetReadDeadline(time.Now()) })()
	var buf [4096]byte
	if _, err := b.events.Read(buf[:]); err != nil {
		return false, errors.Join(ctx.Err(), err)
	}
	// The events need no decoding: a watch that has fired has another id when it is set again.
	former := b.journal
	err := b.arm()
	return b.journal != former, err
}

// Close frees the bell.
func (b *Bell) Close() error { return b.events.Close() }
