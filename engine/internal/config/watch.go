package config

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// quiet is how long a file must rest before it is read. In the middle of a save it
	// is empty or gone, which would put the defaults in force.
	quiet        = 200 * time.Millisecond
	pollInterval = time.Second
)

// Watch calls look at once, and whenever a file may have changed, until ctx ends.
func Watch(ctx context.Context, look func(), files func() []File) {
	for warned := false; ctx.Err() == nil; {
		// The way to a file may differ after each change, so each has a watcher of its
		// own. It is set before the look, so that nothing falls between the two.
		w, err := newWatcher(files())
		look()
		if err == nil {
			err = errors.Join(w.wait(ctx), w.events.Close())
		}
		if err == nil {
			continue
		}
		if !warned {
			warned = true
			slog.Info("the files of settings cannot be watched, so they are read each second", "cause", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
}

// A watcher uses inotify directly, since it must hear of the directories above a file only
// when they move. With fsnotify, each write to a file in /tmp or $HOME would wake the daemon.
type watcher struct {
	events *os.File
	names  map[int32][]string // that matter in each directory
}

func newWatcher(files []File) (*watcher, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	w := &watcher{os.NewFile(uintptr(fd), "inotify"), map[int32][]string{}}
	for _, f := range files {
		// Again, if the way changed before it was watched.
		for watched := []step(nil); f.Path != ""; {
			_, steps := f.locate()
			if slices.Equal(steps, watched) {
				break
			}
			if err := w.add(fd, f.cover, steps); err != nil {
				return nil, errors.Join(err, w.events.Close())
			}
			watched = steps
		}
	}
	return w, nil
}

func (w *watcher) add(fd int, cover Cover, steps []step) error {
	const (
		itself  = unix.IN_MOVE_SELF | unix.IN_DELETE_SELF | unix.IN_ONLYDIR | unix.IN_MASK_ADD
		entries = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_ATTRIB
	)
	for _, s := range steps {
		dir, mask := s.dir, uint32(itself|entries)
		if s.through { // what else happens in /home or /tmp need not wake us
			dir, mask = filepath.Join(s.dir, s.name), itself
		}
		wd, err := unix.InotifyAddWatch(fd, cover.reach(dir), mask)
		if err == nil {
			w.names[int32(wd)] = append(w.names[int32(wd)], s.name)
		} else if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.ENOMEM) {
			return err // any other directory has just gone, or is not ours to read
		}
	}
	return nil
}

// wait returns when something has happened and has come to rest, or ctx ends.
func (w *watcher) wait(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { _ = w.events.SetReadDeadline(time.Now()) })()
	for buf := make([]byte, 4096); ctx.Err() == nil; {
		n, err := w.events.Read(buf)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			break
		} else if err != nil {
			return err
		}
		if w.matters(buf[:n]) {
			if err := w.events.SetReadDeadline(time.Now().Add(quiet)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *watcher) matters(events []byte) bool {
	for len(events) > 0 {
		var event unix.InotifyEvent
		n, err := binary.Decode(events, binary.NativeEndian, &event)
		if err != nil {
			return true
		}
		name := bytes.TrimRight(events[n:n+int(event.Len)], "\x00")
		// An event without a name is about the directory itself, or says that some were lost.
		if len(name) == 0 || slices.Contains(w.names[event.Wd], string(name)) {
			return true
		}
		events = events[n+int(event.Len):]
	}
	return false
}
