package sandbox

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// A mark is the hard limit on file locks that all processes of a session have, and no others.
type mark uint64

// isOn takes a process or a thread.
func (m mark) isOn(pid int) bool {
	var limit unix.Rlimit
	return pid > 0 && unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Max == uint64(m)
}

func (m mark) members() (pids []int) {
	entries, _ := os.ReadDir("/proc") // the engine looks too
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && m.isOn(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// signal takes hold of a process before it looks at the mark, so that the id cannot pass to a stranger.
func (m mark) signal(pid int, sig unix.Signal) (sent bool) {
	handle, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return false
	}
	defer unix.Close(handle)
	return m.isOn(pid) && unix.PidfdSendSignal(handle, sig, nil, 0) == nil
}
