package cow

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

const (
	reserveFile = chronicle + "/reserve"
	reserveSize = 8 << 20
	reserveStep = 2 << 20 // it is given up in parts, as whatever filled the disk may take each

	lowDisk  = 1 << 30 // with less room than this, the reserve is made
	fullDisk = 1 << 20 // and with less than this, it is given up for work that gets the user out
)

// errReserved refuses a change that would use the room of the reserve.
var errReserved = fmt.Errorf("the disk is full, but for what deleting and rolling back need: %w", unix.ENOSPC)

// A reserve is a file whose room keeps deleting, rollback and gc working on a full disk.
type reserve struct {
	folder *Folder

	mu          sync.Mutex
	spent       bool
	inodesSpent bool
}

func (r *reserve) free() int64 {
	var fs unix.Statfs_t
	if unix.Fstatfs(int(r.folder.lock.Fd()), &fs) != nil || fs.Blocks == 0 {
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
	if r.spent = false; free >= lowDisk {
		return
	}
	file, err := r.folder.Root.OpenFile(reserveFile, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	_, _ = unix.Fallocate(int(file.Fd()), 0, 0, reserveSize), file.Close() // without it, a full disk is just less kind
}

// releaseIfFull reports whether it has made room.
func (r *reserve) releaseIfFull() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	inodes := r.freeInodes() < fewInodes && r.releaseInodes(inodeStep)
	return r.free() < fullDisk && r.release(reserveStep) || inodes
}

// size is how much is left of the reserve.
func (r *reserve) size() int64 {
	info, err := r.folder.Root.Lstat(reserveFile)
	if err != nil {
		return 0
	}
	return info.Size()
}

func (r *reserve) release(bytes int64) (released bool) {
	if left := r.size() - bytes; left <= 0 {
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
	if free := r.free(); free < bytes+fullDisk && free+r.size() >= bytes {
		r.release(bytes + reserveStep - free)
	}
	return r.lacks(bytes)
}

func (r *reserve) lacks(bytes int64) error {
	if free := r.free(); free < bytes {
		return fmt.Errorf("it needs %s, and the disk has %s: %w", humanize.IBytes(uint64(bytes)), humanize.IBytes(uint64(free)), unix.ENOSPC)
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

func isFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }
