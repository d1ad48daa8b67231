package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// An Occupant is a process with its current directory, or an open file, at or below a path.
type Occupant struct {
	PID     int
	Command string
	Cwd     bool // it is the current directory, and not just an open file
}

// Occupants lists those of dir that this user can see, and whose file is on a
// device that passes the test. It sends no request to any filesystem.
func Occupants(dir string, onDevice func(uint64) bool) []Occupant {
	inside := func(link string) bool {
		target, err := os.Readlink(link)
		if err != nil || target != dir && !strings.HasPrefix(target, dir+"/") {
			return false
		}
		var st unix.Statx_t
		return unix.Statx(unix.AT_FDCWD, link, unix.AT_STATX_DONT_SYNC, 0, &st) == nil &&
			onDevice(unix.Mkdev(st.Dev_major, st.Dev_minor))
	}
	var found []Occupant
	for _, pid := range others() {
		cwd := inside(path(pid, "cwd"))
		open := false
		if !cwd {
			fds, _ := os.ReadDir(path(pid, "fd"))
			for _, fd := range fds {
				open = open || inside(path(pid, "fd/"+fd.Name()))
			}
		}
		if cwd || open {
			found = append(found, Occupant{pid, Command(pid), cwd})
		}
	}
	return found
}

// Holders says, by inode number, who has a file of a device locked, or mapped for
// writing, and which of its files programs run from.
func Holders(device uint64) (holders map[uint64]string, running map[uint64]bool) {
	holders, running = map[uint64]string{}, map[uint64]bool{}
	prefix := fmt.Sprintf("%02x:%02x", unix.Major(device), unix.Minor(device))

	// 1: POSIX  ADVISORY  WRITE 1234 00:2f:5678 0 EOF
	locks, _ := os.ReadFile("/proc/locks")
	for line := range strings.Lines(string(locks)) {
		fields := strings.Fields(line)
		if len(fields) < 6 || !strings.HasPrefix(fields[5], prefix+":") {
			continue // one who only waits has an arrow in front
		}
		ino, _ := strconv.ParseUint(fields[5][len(prefix)+1:], 10, 64)
		pid, _ := strconv.Atoi(fields[4])
		if _, alive := ReadStat(pid); !alive {
			pid = lockOwner(fields[5]) // the lock belongs to an open file, which may have been handed on
		}
		if holders[ino] = "locked by a process that this user cannot see"; pid != 0 {
			holders[ino] = "locked by " + Describe(pid)
		}
	}

	// 7f0000000000-7f0000001000 rw-s 00000000 00:2f 5678 /path
	for _, pid := range others() {
		maps, _ := os.ReadFile(path(pid, "maps"))
		for line := range strings.Lines(string(maps)) {
			if !strings.Contains(line, prefix) {
				continue
			}
			fields := strings.Fields(line)
			if len(fields) <= 4 || fields[3] != prefix {
				continue
			}
			ino, _ := strconv.ParseUint(fields[4], 10, 64)
			if access := fields[1]; access[1] == 'w' && access[3] == 's' {
				holders[ino] = "mapped for writing by " + Describe(pid)
			} else if access[2] == 'x' {
				running[ino] = true
			}
		}
	}
	return holders, running
}

// lockOwner finds a process with a descriptor that locks the file, or returns 0.
func lockOwner(file string) int {
	for _, pid := range others() {
		fds, _ := os.ReadDir(path(pid, "fdinfo"))
		for _, fd := range fds {
			if strings.Contains(string(read(pid, "fdinfo/"+fd.Name(), 4096)), " "+file+" ") {
				return pid
			}
		}
	}
	return 0
}
