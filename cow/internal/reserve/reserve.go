// Package reserve owns the room that keeps deleting, rollback and gc working on a full disk.
package reserve

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// Sizes of the reserve and of the disk, in bytes.
const (
	bytesFile = "chronicle/reserve"
	Size      = 8 << 20
	step      = 2 << 20 // it is given up in parts, as whatever filled the disk may take each
	forGC     = 1 << 20 // and this much only to gc, which alone can end the shortage

	lowDisk  = 1 << 30 // with less room than this, the reserve is made
	FullDisk = 1 << 20 // and with less than this, it is given up for work that gets the user out

	// A roomy disk may fill at a stroke. So a large history always has enough set aside for gc to begin.
	largeHistory = 8 << 20
	least        = 128 << 10
)

// errReserved refuses a change that would use the room of the reserve.
var errReserved = fmt.Errorf("the disk is full, but for what deleting and rolling back need: %w", unix.ENOSPC)

// A shortage refuses work for which the disk lacks room.
type shortage struct{ need, free int64 }

func (e shortage) Error() string {
	return fmt.Sprintf("it needs %s, and the disk has %s: %v", humanize.IBytes(uint64(e.need)), humanize.IBytes(uint64(e.free)), unix.ENOSPC)
}

func (shortage) Unwrap() error { return unix.ENOSPC }

// A Reserve is a file that takes up room, and empty files that take up inodes, until they are needed.
type Reserve struct {
	root   *os.Root
	dir    *os.File
	needed atomic.Bool // history is large enough for gc to be a way out

	mu          sync.Mutex
	spent       bool
	inodesSpent bool
	promised    int // pieces of work that count on the room which is free
}

// New returns that of a store's folder, which is given in both forms.
func New(root *os.Root, dir *os.File) *Reserve { return &Reserve{root: root, dir: dir} }

// statfs leaves zeros where the filesystem does not answer.
func (r *Reserve) statfs() (fs unix.Statfs_t) {
	_ = unix.Fstatfs(int(r.dir.Fd()), &fs)
	return fs
}

// Free is the room on the disk.
func (r *Reserve) Free() int64 {
	fs := r.statfs()
	if fs.Blocks == 0 {
		return lowDisk // it does not say
	}
	return int64(fs.Bavail) * fs.Bsize
}

// Keep makes the reserve if the disk is getting full or history, of this size, is large.
func (r *Reserve) Keep(history int64) {
	r.needed.Store(history >= largeHistory)
	r.keep()
}

func (r *Reserve) keep() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.promised > 0 {
		return
	}
	r.keepInodes()
	free := r.Free()
	if free < lowDisk && free+r.size() < Size+2*FullDisk {
		return
	}
	r.spent = false
	switch size := r.size(); {
	case free < lowDisk:
		r.allocate(Size)
	case r.needed.Load() && size == 0:
		r.allocate(least)
	case !r.needed.Load() && size > 0:
		_ = r.root.Remove(bytesFile) // it does no harm if it stays
	}
}

func (r *Reserve) allocate(size int64) {
	file, err := r.root.OpenFile(bytesFile, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	_, _ = unix.Fallocate(int(file.Fd()), 0, 0, size), file.Close() // without it, a full disk is just less kind
}

// ReleaseIfFull reports whether it has made room.
func (r *Reserve) ReleaseIfFull() bool { return r.releaseStep(forGC, inodeStep) }

// ReleaseForGC is ReleaseIfFull, but spares nothing.
func (r *Reserve) ReleaseForGC() bool { return r.releaseStep(0, 0) }

func (r *Reserve) releaseStep(spareBytes, spareInodes int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	inodes := r.freeInodes() < fewInodes && r.releaseInodes(inodeStep, spareInodes)
	return r.Free() < FullDisk && r.release(step, spareBytes) || inodes
}

// Short reports whether the disk is full, or has only the room of the reserve.
func (r *Reserve) Short() bool {
	return r.Admit(true) != nil || r.Free() < FullDisk || r.freeInodes() < fewInodes
}

// size is how much is left of the reserve.
func (r *Reserve) size() int64 {
	info, err := r.root.Lstat(bytesFile)
	if err != nil {
		return 0
	}
	return info.Size()
}

func (r *Reserve) release(bytes, spare int64) (released bool) {
	size := r.size()
	if size <= spare {
		return false
	}
	if left := max(size-bytes, spare); left == 0 {
		released = r.root.Remove(bytesFile) == nil
	} else if file, err := r.root.OpenFile(bytesFile, os.O_WRONLY, 0); err == nil {
		released = errors.Join(file.Truncate(left), file.Close()) == nil
	}
	r.spent = r.spent || released
	return released
}

// Promise keeps the reserve from growing until done is called, so that it takes back none of what Ensure has found.
func (r *Reserve) Promise() (done func()) {
	count := func(n int) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.promised += n
	}
	count(1)
	return func() { count(-1) }
}

// Ensure fails unless there is room for so many bytes and inodes, with the reserve if need be.
func (r *Reserve) Ensure(bytes, inodes int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.ensureInodes(inodes); err != nil {
		return err
	}
	if free := r.Free(); free < bytes+FullDisk && free+r.size()-forGC >= bytes {
		r.release(bytes+step-free, forGC)
	}
	return r.Lacks(bytes)
}

// Lacks fails unless the disk has room for so many bytes.
func (r *Reserve) Lacks(bytes int64) error {
	if free := r.Free(); free < bytes {
		return shortage{bytes, free}
	}
	return nil
}

// Admit fails while the room of the reserve lies open, unless it can be taken back. Its
// inodes matter only to a change that makes one.
func (r *Reserve) Admit(makes bool) error {
	isSpent := func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.spent || makes && r.inodesSpent
	}
	if !isSpent() {
		return nil
	}
	r.keep()
	if isSpent() {
		return errReserved
	}
	return nil
}

// IsFull reports whether err is for a lack of room.
func IsFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

// CouldEnsure is Ensure, but gives up nothing.
func (r *Reserve) CouldEnsure(bytes, inodes int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if free := r.freeInodes(); free < inodes-int64(len(r.spareInodes())) {
		return fmt.Errorf("it needs %d inodes, and the disk has %d: %w", inodes, free, unix.ENOSPC)
	}
	if r.Free() >= bytes-r.size() {
		return nil
	}
	return r.Lacks(bytes)
}

// Need returns the free room with which work that failed for a lack of it would have
// passed, and whether it was refused before it began.
func Need(err error) (bytes int64, refused bool) {
	if short, ok := errors.AsType[shortage](err); ok {
		return short.need, true
	}
	return Size + 2*FullDisk, errors.Is(err, errReserved)
}
