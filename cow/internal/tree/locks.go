package tree

import (
	"errors"

	"golang.org/x/sys/unix"
)

// deviceShift is where the number that Present gives an inode tells its device.
const deviceShift = 52

// Identity returns the device and the inode number that the backing filesystem has for n.
func (n *Inode) Identity() (device, ino uint64) { return n.key.dev, n.key.ino }

// ByNumber returns the inode in use to which Present gives this number, or nil. It comes without a reference.
func (t *Tree) ByNumber(ino uint64) *Inode {
	for device, index := range t.devices {
		if n := t.inodes[key{device, ino ^ index<<deviceShift}]; n != nil {
			return n
		}
	}
	return nil
}

// OpenElsewhere reports whether the file has another descriptor or a mapping, in any
// process: only then is a write lease denied. It fails where leases cannot be had.
func (f *File) OpenElsewhere() (bool, error) {
	_, err := unix.FcntlInt(uintptr(f.FD), unix.F_SETLEASE, unix.F_WRLCK)
	if errors.Is(err, unix.EAGAIN) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	_, err = unix.FcntlInt(uintptr(f.FD), unix.F_SETLEASE, unix.F_UNLCK)
	return false, err
}

var flockOperations = map[int16]int{unix.F_RDLCK: unix.LOCK_SH, unix.F_WRLCK: unix.LOCK_EX, unix.F_UNLCK: unix.LOCK_UN}

// Lock sets a lock of an fcntl type on the whole file, by flock(2) or as a record lock.
// It fails with EAGAIN if another's is in the way.
func (f *File) Lock(flock bool, kind int16) error {
	if flock {
		return unix.Flock(f.FD, flockOperations[kind]|unix.LOCK_NB)
	}
	return unix.FcntlFlock(uintptr(f.FD), unix.F_OFD_SETLK, &unix.Flock_t{Type: kind})
}
