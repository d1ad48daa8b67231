package harness

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// injectorVar names the socket of an Injector to the parallax that is its target.
const injectorVar = "HARNESS_INJECTOR"

// The calls that a target asks its injector about.
var (
	changingCalls = map[int32]string{
		unix.SYS_WRITE: "write", unix.SYS_PWRITE64: "pwrite", unix.SYS_FTRUNCATE: "ftruncate", unix.SYS_FALLOCATE: "fallocate",
		unix.SYS_FSYNC: "fsync", unix.SYS_FDATASYNC: "fdatasync", unix.SYS_SYNCFS: "syncfs", unix.SYS_COPY_FILE_RANGE: "copy_file_range",
		unix.SYS_RENAMEAT: "renameat", unix.SYS_RENAMEAT2: "renameat2", unix.SYS_UNLINKAT: "unlinkat", unix.SYS_LINKAT: "linkat",
		unix.SYS_SYMLINKAT: "symlinkat", unix.SYS_MKDIRAT: "mkdirat", unix.SYS_MKNODAT: "mknodat",
		unix.SYS_FCHMOD: "fchmod", unix.SYS_FCHMODAT: "fchmodat", unix.SYS_FCHOWNAT: "fchownat", unix.SYS_UTIMENSAT: "utimensat",
		unix.SYS_SETXATTR: "setxattr", unix.SYS_REMOVEXATTR: "removexattr",
	}
	readingCalls = map[int32]string{
		unix.SYS_OPENAT: "openat", unix.SYS_PREAD64: "pread", unix.SYS_GETDENTS64: "getdents", unix.SYS_NEWFSTATAT: "fstatat",
	}
)

// The tests' parallax is the test binary, so the product needs no hook of its own.
// A daemon waits until it is mounted, since a filter would disarm fusermount3.
func init() {
	socket := os.Getenv(injectorVar)
	if socket == "" || slices.Contains(os.Args, "mount") {
		return
	}
	must(os.Unsetenv(injectorVar))
	conn, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(err)
	must(unix.Connect(conn, &unix.SockaddrUnix{Name: socket}))
	if slices.Contains(os.Args, "__daemon") {
		go offerListener(conn)
	} else {
		offerListener(conn)
	}
}

func must(err error) {
	if err != nil {
		panic(fmt.Errorf("attach to the injector: %w", err))
	}
}

// offerListener hands the injector a seccomp listener for this process, once it asks for one.
func offerListener(conn int) {
	defer unix.Close(conn)
	if n, _ := unix.Read(conn, make([]byte, 1)); n != 1 {
		return
	}
	const (
		load, jumpIf, result = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
		number, thirdArg     = 0, 32
	)
	// Go's scheduler wakes itself with writes of 8 bytes, and must never wait.
	filter := []unix.SockFilter{
		{Code: load, K: number}, {Code: jumpIf, K: unix.SYS_WRITE, Jf: 3},
		{Code: load, K: thirdArg}, {Code: jumpIf, K: 8, Jf: 1}, {Code: result, K: unix.SECCOMP_RET_ALLOW},
		{Code: load, K: number},
	}
	for _, calls := range []map[int32]string{changingCalls, readingCalls} {
		for call := range calls {
			filter = append(filter, unix.SockFilter{Code: jumpIf, K: uint32(call), Jf: 1}, unix.SockFilter{Code: result, K: unix.SECCOMP_RET_USER_NOTIF})
		}
	}
	filter = append(filter, unix.SockFilter{Code: result, K: unix.SECCOMP_RET_ALLOW})

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	must(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV |
		unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		must(errno)
	}
	must(unix.Sendmsg(conn, []byte{0}, unix.UnixRights(int(listener)), nil, 0))
	must(unix.Close(int(listener)))
}
