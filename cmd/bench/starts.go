package main

import (
	"fmt"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// starts measures what judging each program costs, against a session that has no seccomp listener and so sees none.
func starts(b *bench) error {
	count := b.size(5000, 100)
	// Each object takes sh, cc, cc1 and as.
	prepare := fmt.Sprintf(`for i in $(seq %d); do echo "int f$i(int x) { return x * $i; }" >$i.c; done
		printf 'all: $(patsubst %%%%.c,%%%%.o,$(wildcard *.c))\n%%%%.o: %%%%.c\n\t@cc -pipe -c $< -o /dev/null && :\n' >Makefile`, count/4)
	works := [][2]string{
		{"make -j2 with cc", "make -j2"},
		{"true alone", fmt.Sprintf("for i in $(seq %d); do /bin/true; done", count)},
		{"git alone, which is judged", fmt.Sprintf("for i in $(seq %d); do command -p git version; done", count)},
	}
	results := table{{fmt.Sprint(count, " processes"), "unseen", "judged", "judged / unseen"}}
	err := b.inFolder(func(dir string) error {
		if _, err := b.sh(dir, prepare); err != nil {
			return err
		}
		return b.mounted(dir, func() error {
			for _, work := range works {
				unseen, judged, err := alternate(b.runs, func() (time.Duration, error) {
					return b.timed(dir, b.parallax, "run", "--", "sh", "-ec", work[1])
				})
				if err != nil {
					return err
				}
				results.add(work[0], milliseconds(unseen), milliseconds(judged), multiple(judged, unseen))
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	return results.print()
}

// alternate returns the median times of a session without a listener, and with one.
func alternate(runs int, session func() (time.Duration, error)) (unseen, judged time.Duration, _ error) {
	var without, with []time.Duration
	for range runs {
		took, err := withListenerTaken(session)
		if err != nil {
			return 0, 0, err
		}
		without = append(without, took)
		if took, err = session(); err != nil {
			return 0, 0, err
		}
		with = append(with, took)
	}
	return median(without), median(with), nil
}

// withListenerTaken runs work on a thread whose children can get no listener, since the kernel allows only one.
func withListenerTaken(work func() (time.Duration, error)) (took time.Duration, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // and it ends with this goroutine
		if err = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return
		}
		allow := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}}
		listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&allow)))
		if errno != 0 {
			err = errno
			return
		}
		defer unix.Close(int(listener))
		took, err = work()
	}()
	<-done
	return took, err
}
