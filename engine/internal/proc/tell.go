package proc

import (
	"golang.org/x/sys/unix"
)

// Tell writes a line to the standard error of a process, where that can be done without
// waiting. It leaves alone files on one device, and what looks more like data than a log.
func Tell(pid int, line string, except uint64) {
	stderr := Descriptor{pid, "2"}
	file, kind, ok := identify(stderr.link())
	flags, _ := stderr.State()
	if !ok || file.Device == except || kind == unix.S_IFREG && flags&unix.O_ACCMODE != unix.O_WRONLY {
		return
	}
	fd, err := borrow(pid, unix.Stderr)
	// A second descriptor of a file has a position of its own, so only appends are safe.
	if err != nil && (kind != unix.S_IFREG || flags&unix.O_APPEND != 0) {
		fd, err = unix.Open(stderr.link(), unix.O_WRONLY|unix.O_APPEND|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		return
	}
	defer unix.Close(fd)
	ready := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}
	if _, err := unix.Poll(ready, 0); err == nil && ready[0].Revents == unix.POLLOUT {
		_, _ = unix.Write(fd, []byte(line+"\n")) // the daemon's log has it too
	}
}

// borrow duplicates a descriptor of a process, which takes the right to trace it.
func borrow(pid, fd int) (int, error) {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(process)
	return unix.PidfdGetfd(process, fd, 0)
}
