package sandbox

import (
	"os"

	"golang.org/x/sys/unix"
)

// A pin follows a directory through renames, as Landlock does. Its former path may lead to another project.
type pin struct {
	first string
	fd    int // -1 if it could not be opened
}

func pinDir(path string) pin {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		fd = -1
	}
	return pin{path, fd}
}

// path returns where the directory is now.
func (p pin) path() string {
	now, err := os.Readlink(pathOf(p.fd))
	if err != nil {
		return p.first
	}
	return now
}

func (p pin) close() {
	if p.fd >= 0 {
		_ = unix.Close(p.fd) // nothing was written
	}
}
