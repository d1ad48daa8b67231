package sandbox

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// A tag tells the processes of one session from all others. It is their hard limit on file
// locks, which Linux ignores, children inherit, and the seccomp filter keeps them from changing.
type tag uint64

// isOn takes a process or a thread.
func (t tag) isOn(pid int) bool {
	var limit unix.Rlimit
	return pid > 0 && unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Max == uint64(t)
}

func (t tag) members() (pids []int) {
	entries, _ := os.ReadDir("/proc") // the engine looks too
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && t.isOn(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// signal takes hold of a process before it looks at the tag, so that the id cannot pass to a stranger.
func (t tag) signal(pid int, sig unix.Signal) (sent bool) {
	handle, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return false
	}
	defer unix.Close(handle)
	return t.isOn(pid) && unix.PidfdSendSignal(handle, sig, nil, 0) == nil
}
