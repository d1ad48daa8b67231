package device

import (
	"bytes"
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

// While every core is busy, a request that crosses to another has to interrupt a program there,
// and its answer one here. On the caller's own core, the reader runs while the caller waits. The
// kernel does not see that the two take turns, so the reader moves there itself.

// followAfter is how many requests pass between two looks, each of which costs about as much as one.
const followAfter = 32

// A follower keeps one goroutine on the core of a thread that makes most of the requests.
type follower struct {
	leader   uint32 // that thread, if any is
	lead     int
	requests int

	pinned  bool
	cpu     int
	allowed unix.CPUSet // before it was pinned
}

// note comes after the answer to a thread's request, since /proc can wait for that thread.
func (f *follower) note(thread uint32) {
	leader, due := f.elect(thread)
	if !due {
		return
	}
	if cpu, known := cpuOf(leader); !known || !f.pin(cpu) {
		f.release()
	}
}

// elect counts a request. When a look is due, it returns the thread that has made three in four, or 0.
func (f *follower) elect(thread uint32) (leader uint32, due bool) {
	if f.lead == 0 {
		f.leader = thread
	}
	if f.leader == thread {
		f.lead++
	} else {
		f.lead--
	}
	f.requests++
	if f.requests < followAfter {
		return 0, false
	}
	if f.lead >= followAfter/2 {
		leader = f.leader
	}
	f.lead, f.requests = 0, 0
	return leader, true
}

// pin never leaves the cores that the daemon was given.
func (f *follower) pin(cpu int) bool {
	if !f.pinned {
		runtime.LockOSThread()
		if unix.SchedGetaffinity(0, &f.allowed) != nil {
			runtime.UnlockOSThread()
			return false
		}
		f.pinned, f.cpu = true, -1
	}
	if cpu == f.cpu {
		return true
	}
	var one unix.CPUSet
	one.Set(cpu)
	f.cpu = cpu
	return f.allowed.IsSet(cpu) && unix.SchedSetaffinity(0, &one) == nil
}

// release gives the thread back to the runtime. One that stays pinned ends with its goroutine instead.
func (f *follower) release() {
	if f.pinned && unix.SchedSetaffinity(0, &f.allowed) == nil {
		f.pinned = false
		runtime.UnlockOSThread()
	}
}

// cpuOf returns the core on which a thread last ran.
func cpuOf(thread uint32) (cpu int, known bool) {
	const afterName = 36 // the place of "processor" in proc_pid_stat(5)
	if thread == 0 {
		return 0, false
	}
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(int(thread)) + "/stat") // one that has ended has no fields
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= afterName {
		return 0, false
	}
	cpu, err := strconv.Atoi(string(fields[afterName]))
	return cpu, err == nil
}
