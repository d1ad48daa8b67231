package proc

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// An Access is how a process uses a file. The later ones rely on it more.
type Access int

// The kinds of access.
const (
	Reading Access = iota
	Running        // as a program or a library
	Writing
	Mapping // shared, for writing
	Locking
)

var accessNames = [...]string{
	Reading: "open", Running: "being run", Writing: "open for writing", Mapping: "mapped for writing", Locking: "locked",
}

// A Use is one of a file by a process.
type Use struct {
	File
	Access Access
	PID    int // 0 if this user cannot see who it is
}

// String goes on from "the file is".
func (u Use) String() string {
	if u.PID == 0 {
		return accessNames[u.Access] + " by a process that this user cannot see"
	}
	return accessNames[u.Access] + " by " + Describe(u.PID)
}

// Survey lists, by inode number, the uses of files by other processes, as far as this user
// can see them. It may wait for a process that waits for a filesystem.
func Survey() map[uint64][]Use {
	all := map[uint64][]Use{}
	add := func(use Use) { all[use.Ino] = append(all[use.Ino], use) }
	for _, pid := range others() {
		surveyDescriptors(pid, add)
		surveyMappings(pid, add)
	}
	for _, lock := range allLocks() {
		if _, alive := ReadStat(lock.PID); !alive {
			lock.PID = 0 // it belongs to an open file, which may have been handed on
		}
		if lock.PID != os.Getpid() {
			add(Use{lock.File, Locking, lock.PID})
		}
	}
	return all
}

func surveyDescriptors(pid int, add func(Use)) {
	for _, descriptor := range Descriptors(pid) {
		file, kind, ok := identify(descriptor.link())
		if !ok || kind != unix.S_IFREG && kind != unix.S_IFDIR {
			continue
		}
		switch flags, locks := descriptor.State(); {
		case len(locks) > 0:
			add(Use{file, Locking, pid})
		case flags&unix.O_ACCMODE != unix.O_RDONLY:
			add(Use{file, Writing, pid})
		default:
			add(Use{file, Reading, pid})
		}
	}
}

// surveyMappings reads lines like "7f0000000000-7f0000001000 rw-s 00000000 00:2f 5678 /path".
func surveyMappings(pid int, add func(Use)) {
	maps, _ := os.ReadFile(path(pid, "maps"))
	for line := range strings.Lines(string(maps)) {
		_, rest, _ := strings.Cut(line, " ")
		use := Use{PID: pid}
		switch access, _, _ := strings.Cut(rest, " "); {
		case strings.Contains(access, "w") && strings.HasSuffix(access, "s"):
			use.Access = Mapping
		case strings.Contains(access, "x"):
			use.Access = Running
		default:
			continue
		}
		var offset uint64
		var major, minor uint32
		_, err := fmt.Sscanf(rest[len("rw-s "):], "%x %x:%x %d", &offset, &major, &minor, &use.Ino)
		use.Device = unix.Mkdev(major, minor)
		if err == nil && use.Ino != 0 {
			add(use)
		}
	}
}
