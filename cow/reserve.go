package cow

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

const (
	reserveFile = chronicle + "/reserve"
	reserveSize = 8 << 20
	reserveStep = 2 << 20 // it is given up in parts, as whatever filled the disk may take each
	reserveLast = 1 << 20 // and this much only to gc, which alone can end the shortage

	lowDisk  = 1 << 30 // with less room than this, the reserve is made
	fullDisk = 1 << 20 // and with less than this, it is given up for work that gets the user out

	// A roomy disk may fill at a stroke. So a large history always has enough set aside for gc to begin.
	largeHistory = 8 << 20
	reserveLeast = 128 << 10
)

// errReserved refuses a change that would use the room of the reserve.
var errReserved = fmt.Errorf("the disk is full, but for what deleting and rolling back need: %w", unix.ENOSPC)

// A shortage refuses work for which the disk lacks room.
type shortage struct{ need, free int64 }

func (e shortage) Error() string {
	return fmt.Sprintf("it needs %s, and the disk has %s: %v", humanize.IBytes(uint64(e.need)), humanize.IBytes(uint64(e.free)), unix.ENOSPC)
}

func (shortage) Unwrap() error { return unix.ENOSPC }

// A reserve is a file whose room keeps deleting, rollback and gc working on a full disk.
type reserve struct {
	folder *Folder
	needed atomic.Bool // history is large enough for gc to be a way out

	mu          sync.Mutex
	spent       bool
	inodesSpent bool
}

// statfs leaves zeros where the filesystem does not answer.
func (r *reserve) statfs() (fs unix.Statfs_t) {
	dir := r.folder.lock
	if dir == nil { // it is not locked yet
		dir, _ = r.folder.Root.Open(".")
		defer dir.Close()
	}
	_ = unix.Fstatfs(int(dir.Fd()), &fs)
	return fs
}

func (r *reserve) free() int64 {
	fs := r.statfs()
	if fs.Blocks == 0 {
		return lowDisk // it does not say
	}
	return int64(fs.Bavail) * fs.Bsize
}

// keep makes the reserve if the disk is getting full, and there still is room for it.
func (r *reserve) keep() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keepInodes()
	free := r.free()
	if free < lowDisk && free+r.size() < reserveSize+2*fullDisk {
		return
	}
	r.spent = false
	switch size := r.size(); {
	case free < lowDisk:
		r.allocate(reserveSize)
	case r.needed.Load() && size == 0:
		r.allocate(reserveLeast)
	case !r.needed.Load() && size > 0:
		_ = r.folder.Root.Remove(reserveFile) // it does no harm if it stays
	}
}

func (s *Store) keepReserve() {
	s.reserve.needed.Store(s.Size() >= largeHistory)
	s.reserve.keep()
}

func (r *reserve) allocate(size int64) {
	file, err := r.folder.Root.OpenFile(reserveFile, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	_, _ = unix.Fallocate(int(file.Fd()), 0, 0, size), file.Close() // without it, a full disk is just less kind
}

// releaseIfFull reports whether it has made room.
func (r *reserve) releaseIfFull() bool { return r.releaseStep(reserveLast, inodeStep) }

// releaseForGC is releaseIfFull, but spares nothing.
func (r *reserve) releaseForGC() bool { return r.releaseStep(0, 0) }

func (r *reserve) releaseStep(spareBytes, spareInodes int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	inodes := r.freeInodes() < fewInodes && r.releaseInodes(inodeStep, spareInodes)
	return r.free() < fullDisk && r.release(reserveStep, spareBytes) || inodes
}

// short reports whether the disk is full, or has only the room of the reserve.
func (r *reserve) short() bool {
	return r.admit(true) != nil || r.free() < fullDisk || r.freeInodes() < fewInodes
}

// size is how much is left of the reserve.
func (r *reserve) size() int64 {
	info, err := r.folder.Root.Lstat(reserveFile)
	if err != nil {
		return 0
	}
	return info.Size()
}

func (r *reserve) release(bytes, spare int64) (released bool) {
	size := r.size()
	if size <= spare {
		return false
	}
	if left := max(size-bytes, spare); left == 0 {
		released = r.folder.Root.Remove(reserveFile) == nil
	} else if file, err := r.folder.Root.OpenFile(reserveFile, os.O_WRONLY, 0); err == nil {
		released = errors.Join(file.Truncate(left), file.Close()) == nil
	}
	r.spent = r.spent || released
	return released
}

// ensure fails unless there is room for so many bytes and inodes, with the reserve if need be.
func (r *reserve) ensure(bytes, inodes int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.ensureInodes(inodes); err != nil {
		return err
	}
	if free := r.free(); free < bytes+fullDisk && free+r.size()-reserveLast >= bytes {
		r.release(bytes+reserveStep-free, reserveLast)
	}
	return r.lacks(bytes)
}

func (r *reserve) lacks(bytes int64) error {
	if free := r.free(); free < bytes {
		return shortage{bytes, free}
	}
	return nil
}

// admit fails while the room of the reserve lies open, unless it can be taken back. Its
// inodes matter only to a change that makes one.
func (r *reserve) admit(makes bool) error {
	isSpent := func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.spent || makes && r.inodesSpent
	}
	if !isSpent() {
		return nil
	}
	r.keep()
	return errorIf(isSpent(), errReserved)
}

// MakeRoom gives up the store's reserve if the disk is full, so that the files beside
// the history can be written. The folder must be locked.
func (f *Folder) MakeRoom() { f.reserve.releaseIfFull() }

// MakeRoomForGC is MakeRoom with the last of the reserve. It needs no lock, as it comes
// before the store is opened, which itself takes room.
func (f *Folder) MakeRoomForGC() { f.reserve.releaseForGC() }

func isFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }
