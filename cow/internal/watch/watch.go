// Package watch owns the hearing of changes that other processes make to directories.
//
// It uses fanotify, which needs no privilege for this and, unlike inotify, tells a
// process's own changes apart.
package watch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Key names a directory.
type Key string

// An Event is a change to Base in Dir, or to Dir itself if Base is ".".
type Event struct {
	Dir  Key
	Base string
	PID  int // 0 unless we may know

	Created, Removed, IsDir bool
	// MovedIn says that it was created by a rename, perhaps over another file, and MovedOut that it was so removed.
	MovedIn, MovedOut bool
	// Closed says no more than that a writer has let go of it. That is all the word there is of a store to a mapping.
	Closed bool
	// Written says that its contents or its mtime were set.
	Written bool
}

const (
	created = unix.FAN_CREATE | unix.FAN_MOVED_TO
	removed = unix.FAN_DELETE | unix.FAN_MOVED_FROM | unix.FAN_DELETE_SELF
	mask    = created | removed | unix.FAN_MODIFY | unix.FAN_ATTRIB | unix.FAN_CLOSE_WRITE | unix.FAN_ONDIR | unix.FAN_EVENT_ON_CHILD
)

// A Watcher is safe for concurrent use.
type Watcher struct {
	fd, wakeFD int
	mask       uint64

	mu       sync.Mutex
	buf      []byte
	queue    []Event
	overflow bool
}

// New returns a watcher of no directory.
func New() (*Watcher, error) { return open(mask) }

// NewForRemovals is New, for names that are removed or moved away. Other changes cost nothing.
func NewForRemovals() (*Watcher, error) { return open(removed | unix.FAN_MOVE_SELF | unix.FAN_ONDIR) }

func open(mask uint64) (*Watcher, error) {
	fd, err := unix.FanotifyInit(unix.FAN_CLASS_NOTIF|unix.FAN_REPORT_DFID_NAME|unix.FAN_NONBLOCK|unix.FAN_CLOEXEC, unix.O_RDONLY)
	if err != nil {
		return nil, fmt.Errorf("fanotify: %w", err)
	}
	wakeFD, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return &Watcher{fd: fd, wakeFD: wakeFD, mask: mask, buf: make([]byte, 64<<10)}, nil
}

// Add watches the names in a directory, and the files that they lead to.
func (w *Watcher) Add(dir int) (Key, error) {
	const identifyOnly = 0x200 // AT_HANDLE_FID, which older kernels do not know
	handle, _, err := unix.NameToHandleAt(dir, "", unix.AT_EMPTY_PATH|identifyOnly)
	if errors.Is(err, unix.EINVAL) {
		handle, _, err = unix.NameToHandleAt(dir, "", unix.AT_EMPTY_PATH)
	}
	var fs unix.Statfs_t
	if err == nil {
		err = unix.Fstatfs(dir, &fs)
	}
	if err == nil {
		err = unix.FanotifyMark(w.fd, unix.FAN_MARK_ADD|unix.FAN_MARK_ONLYDIR, w.mask, dir, ".")
	}
	if err != nil {
		return "", fmt.Errorf("fanotify: %w", err)
	}
	// As in an event: the filesystem's id, and a struct file_handle.
	key, _ := binary.Append(nil, binary.NativeEndian, [4]int32{fs.Fsid.Val[0], fs.Fsid.Val[1], int32(handle.Size()), handle.Type()})
	return Key(append(key, handle.Bytes()...)), nil
}

// Wait returns once there may be events, or after Wake.
func (w *Watcher) Wait() {
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(w.fd), Events: unix.POLLIN}, {Fd: int32(w.wakeFD), Events: unix.POLLIN}}, -1)
	_, _ = unix.Read(w.wakeFD, make([]byte, 8))
}

// Wake ends the present Wait, or the next.
func (w *Watcher) Wake() { _, _ = unix.Write(w.wakeFD, binary.NativeEndian.AppendUint64(nil, 1)) }

// Pending reports whether Take has anything to say, and of which processes.
func (w *Watcher) Pending() (pids []int, pending bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.read()
	for _, event := range w.queue {
		pids = append(pids, event.PID)
	}
	return slices.Compact(pids), len(w.queue) > 0 || w.overflow
}

// Quiet reports whether the kernel has no event waiting. It costs a fraction of Take.
func (w *Watcher) Quiet() bool {
	var size int32
	_, _, errno := unix.RawSyscall(unix.SYS_IOCTL, uintptr(w.fd), unix.TIOCINQ, uintptr(unsafe.Pointer(&size))) // which is FIONREAD
	return errno == 0 && size == 0
}

// Take returns the changes by others so far, and whether the kernel has left some out.
func (w *Watcher) Take() (events []Event, overflow bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.read()
	events, overflow, w.queue, w.overflow = w.queue, w.overflow, nil, false
	return events, overflow
}

func (w *Watcher) read() {
	self := os.Getpid()
	for n := len(w.buf); n > len(w.buf)/2; {
		n, _ = unix.Read(w.fd, w.buf)
		for rest := w.buf[:max(n, 0)]; len(rest) > 0; {
			header := (*unix.FanotifyEventMetadata)(unsafe.Pointer(&rest[0]))
			if header.Mask&unix.FAN_Q_OVERFLOW != 0 {
				w.overflow = true
			} else if int(header.Pid) != self {
				w.queue = append(w.queue, parse(header, rest[header.Metadata_len:header.Event_len]))
			}
			rest = rest[header.Event_len:]
		}
	}
}

// parse reads a struct fanotify_event_info_fid, and the name after it.
func parse(header *unix.FanotifyEventMetadata, info []byte) Event {
	const keyAt, handleSizeAt, handleAt = 4, 12, 20
	end := handleAt + int(binary.NativeEndian.Uint32(info[handleSizeAt:]))
	base := []byte(".")
	if info[0] == unix.FAN_EVENT_INFO_TYPE_DFID_NAME {
		base, _, _ = bytes.Cut(info[end:], []byte{0})
	}
	return Event{
		Dir: Key(info[keyAt:end]), Base: string(base), PID: int(header.Pid),
		Created: header.Mask&created != 0, Removed: header.Mask&removed != 0, IsDir: header.Mask&unix.FAN_ONDIR != 0,
		MovedIn: header.Mask&unix.FAN_MOVED_TO != 0, MovedOut: header.Mask&unix.FAN_MOVED_FROM != 0,
		Closed: header.Mask == unix.FAN_CLOSE_WRITE, Written: header.Mask&unix.FAN_MODIFY != 0,
	}
}

// Waiting reports whether a change by another has yet to be taken. Call Wake if so.
func (w *Watcher) Waiting() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.read()
	return len(w.queue) > 0 || w.overflow
}

// Close ends the watching. No other call may be running.
func (w *Watcher) Close() error { return errors.Join(unix.Close(w.fd), unix.Close(w.wakeFD)) }
