package proc

import (
	"os"
	"path/filepath"

	"parallax/cow"
	"parallax/internal/fspath"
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
	// What is open in the store is no part of the project. The daemon's index process has files there.
	store := filepath.Join(dir, cow.FolderName)
	inside := func(link string) bool {
		target, err := os.Readlink(link)
		if err != nil || !fspath.Within(target, dir) || fspath.Within(target, store) {
			return false
		}
		file, _, ok := identify(link)
		return ok && onDevice(file.Device)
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

// WorksBeneath reports whether the current directory of a thread is in dir, and not on the mount of a device.
func WorksBeneath(thread int, dir func() string, mount uint64) bool {
	link := path(thread, "cwd")
	file, _, ok := identify(link)
	if !ok || file.Device == mount {
		return false
	}
	target, err := os.Readlink(link)
	return err == nil && fspath.Within(target, dir())
}
