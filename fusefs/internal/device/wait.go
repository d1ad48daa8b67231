package device

import (
	"errors"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const spin = 300 * time.Microsecond // how long the reader polls before it sleeps

// A reader that has yielded its CPU to a busy program waits for that one's turn to end,
// while one that sleeps is woken ahead of it. So after such a wait the reader does not
// poll for a while, and for ever longer if the next comes soon.
type backoff struct {
	until time.Time
	pause time.Duration
}

func (b *backoff) note(now time.Time) {
	const shortest, longest, soon = 10 * time.Millisecond, 3 * time.Second, 10 * time.Millisecond
	if now.Sub(b.until) > soon+b.pause/4 {
		b.pause = 0
	}
	b.pause = min(max(4*b.pause, shortest), longest)
	b.until = now.Add(b.pause)
}

func (b *backoff) over(now time.Time) bool { return !now.Before(b.until) }

// next returns the next request. Only the present reader calls it.
func (l *Loop) next(buf []byte) ([]byte, error) {
	var yielded time.Time
	for idleSince := time.Now(); !l.stopped.Load(); {
		// It never blocks, so the scheduler need not know.
		n, _, errno := unix.RawSyscall(unix.SYS_READ, uintptr(l.fd), uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)))
		now := time.Now()
		if !yielded.IsZero() && now.Sub(yielded) > time.Millisecond {
			l.backoff.note(now)
		}
		yielded = time.Time{}
		switch {
		case errno == 0:
			return buf[:n], nil
		case errors.Is(errno, unix.EINTR), errors.Is(errno, unix.ENOENT): // the request was withdrawn
		case !errors.Is(errno, unix.EAGAIN):
			return nil, errno
		case runtime.NumCPU() == 1 || now.Sub(idleSince) > spin || !l.backoff.over(now):
			l.sleep()
		default:
			yielded = now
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
