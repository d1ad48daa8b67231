package device

import (
	"bytes"
	"runtime"
	"strconv"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const (
	sampleEvery = 8 // requests
	maxCrowding = 7
)

// A load knows whether there is a core to spare for polling. Otherwise a reader that polls uses
// up its share of one, and then waits for its turn while requests come in.
type load struct {
	fd       int          // of /proc/loadavg
	crowding atomic.Int32 // rises with each sample that finds no core, and falls with each that does
}

func openLoad() *load {
	fd, _ := unix.Open("/proc/loadavg", unix.O_RDONLY|unix.O_CLOEXEC, 0) // without it, the machine counts as idle
	return &load{fd: fd}
}

func (l *load) busy() bool { return l.crowding.Load() > maxCrowding/2 }

// note comes just after an answer, when the reader and its caller both want a core.
func (l *load) note(request uint64) {
	if request%sampleEvery == 0 {
		l.sample(l.runnable(), runtime.NumCPU())
	}
}

func (l *load) sample(threads, cores int) {
	if threads > cores {
		l.crowding.Store(min(l.crowding.Load()+1, maxCrowding))
	} else {
		l.crowding.Store(max(l.crowding.Load()-1, 0))
	}
}

// runnable counts the machine's threads that run or wait for a core. It is 0 if the kernel does not say.
func (l *load) runnable() int {
	var buf [128]byte
	n, _ := unix.Pread(l.fd, buf[:], 0)
	before, _, _ := bytes.Cut(buf[:max(n, 0)], []byte("/"))
	count, _ := strconv.Atoi(string(before[bytes.LastIndexByte(before, ' ')+1:]))
	return count
}
