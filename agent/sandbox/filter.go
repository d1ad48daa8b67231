package sandbox

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A program is a piece of a seccomp filter. It returns, or runs on into the next piece.
type program = []unix.SockFilter

// Offsets in struct seccomp_data.
const (
	atNumber = 0
	atArch   = 4
	atArgs   = 16
)

// The ioctls that name who gets a socket's SIGIO.
const (
	fioSetOwn = 0x8901
	siocSPGrp = 0x8902
)

// arches are little-endian, and have no socketcall to hide arguments in.
var arches = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "riscv64": unix.AUDIT_ARCH_RISCV64}

var (
	allow = verdict(unix.SECCOMP_RET_ALLOW)
	ask   = verdict(unix.SECCOMP_RET_USER_NOTIF)
)

func verdict(action uint32) program   { return program{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }
func refuse(errno unix.Errno) program { return verdict(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

// ifWord runs the pieces if the masked word at an offset has a value.
func ifWord(offset, mask, value uint32, pieces ...program) program {
	body := slices.Concat(pieces...)
	if len(body) > math.MaxUint8 {
		panic("a filter jumps too far")
	}
	return append(program{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset},
		{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jf: uint8(len(body))},
	}, body...)
}

func ifCall(number uint32, pieces ...program) program {
	return ifWord(atNumber, math.MaxUint32, number, pieces...)
}

// ifArg looks at the low half, which is all that the kernel reads of an int.
func ifArg(n, value uint32, pieces ...program) program {
	return ifWord(atArgs+8*n, math.MaxUint32, value, pieces...)
}

func ifNull(n uint32, then program) program {
	return ifArg(n, 0, ifWord(atArgs+8*n+4, math.MaxUint32, 0, then))
}

func ifType(kind uint32, pieces ...program) program {
	const withoutFlags = 0xf
	return ifWord(atArgs+8, withoutFlags, kind, pieces...)
}

// brokersSockets says whether the supervisor makes a session's connections for it, and does not just watch them.
func brokersSockets(abi int, restricted bool) bool { return abi < abiSockets || restricted }

// filter closes what Landlock leaves open at an ABI, given a broker to ask.
func filter(abi int, restricted bool) program {
	f := baseFilter()
	if abi < abiSignals {
		f = append(f, signalFilter()...)
	}
	if brokersSockets(abi, restricted) {
		f = append(f, socketFilter(abi, restricted)...)
	}
	return slices.Concat(f, connectionFilter(), allow)
}

func baseFilter() program {
	denied, absent := refuse(unix.EPERM), refuse(unix.ENOSYS)
	return slices.Concat(
		// The session tag must stay, and a low limit would kill an outside process as a signal does.
		ifCall(unix.SYS_SETRLIMIT, ifArg(0, unix.RLIMIT_LOCKS, denied)),
		ifCall(unix.SYS_PRLIMIT64, ifNull(2, allow), ifArg(1, unix.RLIMIT_LOCKS, denied), ifArg(0, 0, allow), denied),
		ifCall(unix.SYS_IOCTL, ifArg(1, unix.TIOCSTI, denied), ifArg(1, unix.TIOCLINUX, denied), ifArg(1, unix.TIOCSETD, denied)),
		// A ring makes calls that no filter sees, and keyrings hold credentials.
		ifCall(unix.SYS_IO_URING_SETUP, absent),
		ifCall(unix.SYS_KEYCTL, absent), ifCall(unix.SYS_ADD_KEY, absent), ifCall(unix.SYS_REQUEST_KEY, absent),
	)
}

// unaidedFilter is for a session with no broker. Registers show only whether a signal is meant
// for the supervisor or for everybody. A vsock leads to the host of a virtual machine.
func unaidedFilter(supervisor int) program {
	denied := refuse(unix.EPERM)
	return slices.Concat(baseFilter(),
		ifCall(unix.SYS_KILL, ifArg(1, 0, allow), ifArg(0, uint32(supervisor), denied), ifArg(0, math.MaxUint32, denied)),
		ifCall(unix.SYS_SOCKET, ifArg(0, unix.AF_VSOCK, denied)),
		allow,
	)
}

func signalFilter() program {
	denied := refuse(unix.EPERM)
	return slices.Concat(
		ifCall(unix.SYS_KILL, ifArg(1, 0, allow), ask),
		// Go's scheduler sends SIGURG all the time, and by default it is ignored.
		ifCall(unix.SYS_TGKILL, ifArg(2, uint32(unix.SIGURG), allow), ask),
		ifCall(unix.SYS_TKILL, ask), ifCall(unix.SYS_RT_SIGQUEUEINFO, ask), ifCall(unix.SYS_RT_TGSIGQUEUEINFO, ask),
		ifCall(unix.SYS_PIDFD_SEND_SIGNAL, refuse(unix.ENOSYS)), // its callers then use kill
		ifCall(unix.SYS_FCNTL, ifArg(1, unix.F_SETOWN, ifArg(2, 0, allow), ask), ifArg(1, unix.F_SETOWN_EX, denied), ifArg(1, unix.F_SETSIG, denied)),
		ifCall(unix.SYS_IOCTL, ifArg(1, fioSetOwn, denied), ifArg(1, siocSPGrp, denied)),
	)
}

func socketFilter(abi int, restricted bool) program {
	denied := refuse(unix.EACCES)
	local, others := allow, allow
	var udp program
	if abi < abiSockets { // a datagram names its socket in memory, where no filter can look
		local = slices.Concat(ifType(unix.SOCK_STREAM, allow), ifType(unix.SOCK_SEQPACKET, allow), denied)
	}
	if restricted {
		mute := ifType(unix.SOCK_DGRAM, ifArg(2, 0, ask), ifArg(2, unix.IPPROTO_UDP, ask))
		udp = slices.Concat(ifArg(0, unix.AF_INET, mute), ifArg(0, unix.AF_INET6, mute))
		tcp := ifType(unix.SOCK_STREAM, ifArg(2, 0, allow), ifArg(2, unix.IPPROTO_TCP, allow))
		others = slices.Concat(ifArg(0, unix.AF_INET, tcp), ifArg(0, unix.AF_INET6, tcp), ifArg(0, unix.AF_NETLINK, ifArg(2, unix.NETLINK_ROUTE, allow)), denied)
	}
	return slices.Concat(
		ifCall(unix.SYS_SOCKET, ifArg(0, unix.AF_UNIX, local), udp, others),
		ifCall(unix.SYS_SOCKETPAIR, ifArg(0, unix.AF_UNIX, local), others),
		ifCall(unix.SYS_LISTEN, ask),
	)
}

// connectionFilter shows the broker each TCP connection, also in an open network.
func connectionFilter() program {
	fastOpen := func(flags uint32) program {
		return ifWord(atArgs+8*flags, unix.MSG_FASTOPEN, unix.MSG_FASTOPEN, refuse(unix.EOPNOTSUPP))
	}
	return slices.Concat(
		ifCall(unix.SYS_CONNECT, ask),
		ifCall(unix.SYS_SENDTO, fastOpen(3)), ifCall(unix.SYS_SENDMSG, fastOpen(2)), ifCall(unix.SYS_SENDMMSG, fastOpen(3)),
		// The broker could not serve a process that hid from it, so hiding only seems to succeed.
		ifCall(unix.SYS_PRCTL, ifArg(0, unix.PR_SET_DUMPABLE, ifArg(1, 0, refuse(0)))),
	)
}

// installFilter confines the calling thread. With a listener, it returns where its questions come out.
func installFilter(m means, supervisor int) (listener int, _ error) {
	if !m.Listener {
		return install(unaidedFilter(supervisor), 0)
	}
	// A signal must not restart a call that the broker is already making.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	return install(slices.Concat(fileFilter(m), complaintFilter(), sendFilter(m), filter(m.socketABI(), m.Restricted)), flags)
}

// install puts a check of the instruction set first, since another numbers its calls differently.
func install(f program, flags uintptr) (fd int, _ error) {
	const x32 = 0x40000000
	arch, known := arches[runtime.GOARCH]
	if !known {
		return 0, fmt.Errorf("there is no filter for %s", runtime.GOARCH)
	}
	f = slices.Concat(
		program{
			{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: atArch},
			{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: arch, Jt: 1},
		},
		verdict(unix.SECCOMP_RET_KILL_PROCESS), ifWord(atNumber, x32, x32, refuse(unix.ENOSYS)), f,
	)
	whole := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	result, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&whole)))
	if errno != 0 {
		return 0, errno
	}
	return int(result), nil
}
