package harness

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"path"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

var eventNames = map[uint32]string{
	unix.IN_CREATE: "create", unix.IN_DELETE: "delete", unix.IN_MODIFY: "modify", unix.IN_CLOSE_WRITE: "close",
	unix.IN_DELETE_SELF: "gone",
}

// Watcher hears inotify events in the project, as an editor does.
type Watcher struct {
	w     *Workspace
	fd    int
	paths map[uint32]string
	heard map[string]bool
}

// Watch watches files and directories of the project until the test ends.
func (w *Workspace) Watch(names ...string) *Watcher {
	w.t.Helper()
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	w.Check(err)
	w.t.Cleanup(func() { unix.Close(fd) })
	var mask uint32
	for bit := range eventNames {
		mask |= bit
	}
	watcher := &Watcher{w, fd, map[uint32]string{}, map[string]bool{}}
	for _, name := range names {
		id, err := unix.InotifyAddWatch(fd, w.Path(name), mask)
		w.Check(err)
		watcher.paths[uint32(id)] = name
	}
	return watcher
}

// Heard returns the events so far, such as "create dir/" and "modify dir/file".
func (w *Watcher) Heard() map[string]bool {
	w.w.t.Helper()
	buf := make([]byte, 64<<10)
	for {
		n, err := unix.Read(w.fd, buf)
		if errors.Is(err, unix.EAGAIN) {
			return w.heard
		}
		w.w.Check(err)
		for rest := buf[:n]; len(rest) > 0; {
			id, mask := binary.NativeEndian.Uint32(rest), binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			name := path.Join(w.paths[id], string(bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")))
			if mask&unix.IN_ISDIR != 0 {
				name += "/"
			}
			if verb := eventNames[mask&^unix.IN_ISDIR]; verb != "" {
				w.heard[verb+" "+name] = true
			}
			rest = rest[end:]
		}
	}
}

// ExpectEvents waits until the watcher has heard all the wanted events.
func ExpectEvents(t *testing.T, watcher *Watcher, want ...string) {
	t.Helper()
	if !Soon(func() bool {
		return !slices.ContainsFunc(want, func(event string) bool { return !watcher.Heard()[event] })
	}) {
		t.Errorf("want the events %q, heard %q", want, slices.Sorted(maps.Keys(watcher.Heard())))
	}
}
