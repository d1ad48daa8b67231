package device

import (
	"errors"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const spin = 300 * time.Microsecond // how long the reader polls before it sleeps

// next returns the next request. Only the present reader calls it.
func (l *Loop) next(buf []byte, poll bool) ([]byte, error) {
	for idleSince := time.Now(); !l.stopped.Load(); {
		// It never blocks, so the scheduler need not know.
		n, _, errno := unix.RawSyscall(unix.SYS_READ, uintptr(l.fd), uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)))
		switch {
		case errno == 0:
			return buf[:n], nil
		case errors.Is(errno, unix.EINTR), errors.Is(errno, unix.ENOENT): // the request was withdrawn
		case !errors.Is(errno, unix.EAGAIN):
			return nil, errno
		case !poll || time.Since(idleSince) > spin:
			l.sleep()
		default:
			_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) // to whoever has real work for this CPU
		}
	}
	return nil, unix.ENODEV
}

func (l *Loop) sleep() {
	l.asleep.Store(true)
	// Whatever ends the wait, the next read tells more.
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(l.fd), Events: unix.POLLIN}, {Fd: int32(l.stopFD), Events: unix.POLLIN}}, -1)
	l.asleep.Store(false)
	l.wakeWatcher()
}
