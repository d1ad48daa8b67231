package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A File is an inode of a device.
type File struct{ Device, Ino uint64 }

// A Lock is one that has been granted.
type Lock struct {
	File
	Flock, Exclusive bool
	PID              int // of whoever took it, if the kernel says
}

// parseLock reads a line like "1: POSIX  ADVISORY  WRITE 1234 00:2f:5678 0 EOF".
// One who only waits has an arrow in front, and a lease is no lock.
func parseLock(line string) (lock Lock, ok bool) {
	var number int
	var class, advisory, access string
	var major, minor uint32
	_, err := fmt.Sscanf(line, "%d: %s %s %s %d %x:%x:%d", &number, &class, &advisory, &access, &lock.PID, &major, &minor, &lock.Ino)
	lock.Device, lock.Flock, lock.Exclusive = unix.Mkdev(major, minor), class == "FLOCK", access == "WRITE"
	return lock, err == nil && advisory == "ADVISORY"
}

// allLocks lists those of every process. It can take ten milliseconds.
func allLocks() (locks []Lock) {
	text, _ := os.ReadFile("/proc/locks")
	for line := range strings.Lines(string(text)) {
		if lock, ok := parseLock(line); ok {
			locks = append(locks, lock)
		}
	}
	return locks
}

// A Descriptor is one of a process, or of a thread.
type Descriptor struct {
	PID int
	FD  string
}

// Descriptors lists those of a process that this user can see.
func Descriptors(pid int) (all []Descriptor) {
	dir, err := os.Open(path(pid, "fd"))
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	for _, fd := range names {
		all = append(all, Descriptor{pid, fd})
	}
	return all
}

// State returns the flags that a descriptor was opened with, and the locks that are held through it.
func (d Descriptor) State() (flags int, locks []Lock) {
	const enough = 4096 // for dozens of locks, which are all on one file
	for line := range strings.Lines(string(read(d.PID, "fdinfo/"+d.FD, enough))) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":\t")
		switch key {
		case "flags":
			octal, _ := strconv.ParseInt(value, 8, 0)
			flags = int(octal)
		case "lock":
			if lock, ok := parseLock(value); ok {
				locks = append(locks, lock)
			}
		}
	}
	return flags, locks
}

func (d Descriptor) link() string { return path(d.PID, "fd/"+d.FD) }

// identify follows a link in /proc, and sends no request to any filesystem.
func identify(link string) (file File, kind uint32, ok bool) {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, link, unix.AT_STATX_DONT_SYNC, 0, &st)
	return File{unix.Mkdev(st.Dev_major, st.Dev_minor), st.Ino}, uint32(st.Mode) & unix.S_IFMT, err == nil
}
