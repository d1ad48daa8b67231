package task

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// Measure runs work, and returns how long to rest before more of it: ten times the processor time
// that it used, and at least as long as it lasted. The clock alone would count the wait for a busy
// processor, and put the next round off for minutes just when a build makes history grow.
func Measure(work func()) (rest time.Duration) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	began, used := time.Now(), threadTime()
	work()
	return max(10*(threadTime()-used), time.Since(began))
}

func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // every thread has that clock
	return time.Duration(now.Nano())
}
