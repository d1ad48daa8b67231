package sandbox

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// computing are the system calls that the Go runtime needs, and those on descriptors that are open already.
var computing = []uint32{
	unix.SYS_READ, unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_PREAD64, unix.SYS_CLOSE, unix.SYS_EPOLL_CTL, unix.SYS_EPOLL_PWAIT,
	unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MADVISE, unix.SYS_MPROTECT, unix.SYS_BRK, unix.SYS_GETRANDOM,
	unix.SYS_FUTEX, unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_CLOCK_GETTIME, unix.SYS_SCHED_YIELD, unix.SYS_SCHED_GETAFFINITY,
	unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_SIGALTSTACK, unix.SYS_RESTART_SYSCALL,
	unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_RSEQ, unix.SYS_SET_ROBUST_LIST, unix.SYS_EXIT, unix.SYS_EXIT_GROUP,
}

// Seal leaves this process, for good and on all its threads, nothing but computing and the
// descriptors that it has. It cannot open a file, run a program, make a socket or signal another.
func Seal() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var f program
	for _, number := range computing {
		f = append(f, ifCall(number, allow)...)
	}
	f = slices.Concat(f,
		ifCall(unix.SYS_CLONE, ifWord(atArgs, unix.CLONE_THREAD, unix.CLONE_THREAD, allow)),
		ifCall(unix.SYS_CLONE3, refuse(unix.ENOSYS)), // its flags lie in memory, and its callers fall back
		ifCall(unix.SYS_TGKILL, ifArg(0, uint32(os.Getpid()), allow)),
		refuse(unix.EPERM),
	)
	if err := errors.Join(forbidCores(), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return fmt.Errorf("give up privileges: %w", err)
	} else if _, err := install(f, unix.SECCOMP_FILTER_FLAG_TSYNC|unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH); err != nil {
		return fmt.Errorf("apply seccomp: %w", err)
	}
	// Each would do no harm if it went through, and would fail with another error.
	_, socket := unix.Socket(unix.AF_UNSPEC, unix.SOCK_STREAM, 0)
	for _, p := range []probe{{"write a file", tryOpen("", unix.O_WRONLY)}, {"run a program", unix.Exec("", nil, nil)}, {"make a socket", socket}} {
		if !errors.Is(p.err, unix.EPERM) {
			return fmt.Errorf("the sealed process may still %s (%w)", p.name, p.err)
		}
	}
	return nil
}
