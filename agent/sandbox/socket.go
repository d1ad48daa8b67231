package sandbox

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A socket is the broker's copy of a caller's.
type socket int

// inPlace stands for one that the broker does not have. The kernel then makes the call, and a
// second thread could change the address meanwhile.
const inPlace socket = -1

// mayTakeSockets is false under Docker's default profile, where the broker cannot get hold of a session's socket.
func mayTakeSockets() bool {
	_, err := unix.PidfdGetfd(-1, 0, 0)
	return errors.Is(err, unix.EBADF)
}

// take returns the socket of a call where the machine allows that. It comes after the call's memory was read.
func (b *broker) take(listener int, c *call) (socket, error) {
	if !b.means.TakesSockets {
		return inPlace, nil
	}
	process, err := unix.PidfdOpen(processOf(int(c.thread)), 0)
	if err != nil {
		return inPlace, err
	}
	defer unix.Close(process)
	// If the caller still waits, the thread that was just looked at is the caller.
	if err := seccompIoctl(listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &c.id); err != nil {
		return inPlace, err
	}
	fd, err := unix.PidfdGetfd(process, int(int32(c.args[0])), 0)
	if err != nil {
		return inPlace, err
	}
	return socket(fd), nil
}

func (s socket) close() {
	if s != inPlace {
		_ = unix.Close(int(s))
	}
}

func (s socket) connect(address []byte) error {
	if s == inPlace {
		return errProceed
	} else if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(s), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address))); errno != 0 {
		return errno
	}
	return nil
}

// connectTo takes a zone that is a number.
func (s socket) connectTo(target netip.AddrPort) error {
	if domain, _ := unix.GetsockoptInt(int(s), unix.SOL_SOCKET, unix.SO_DOMAIN); domain == unix.AF_INET && target.Addr().Is4() {
		return unix.Connect(int(s), &unix.SockaddrInet4{Addr: target.Addr().As4(), Port: int(target.Port())})
	}
	zone, _ := strconv.ParseUint(target.Addr().Zone(), 10, 32) // most have none
	return unix.Connect(int(s), &unix.SockaddrInet6{Addr: target.Addr().As16(), Port: int(target.Port()), ZoneId: uint32(zone)})
}

// address makes a getsockname or a getpeername. It has every byte of an abstract name, where the library stops at a zero.
func (s socket) address(number uintptr) []byte {
	var address [unix.SizeofSockaddrAny]byte
	size := uint32(len(address))
	if _, _, errno := unix.Syscall(number, uintptr(s), uintptr(unsafe.Pointer(&address)), uintptr(unsafe.Pointer(&size))); errno != 0 || int(size) > len(address) {
		return nil
	}
	return address[:size]
}

// mute makes every send fail with EPIPE, for good.
func (s socket) mute() error {
	if err := unix.Shutdown(int(s), unix.SHUT_WR); !errors.Is(err, unix.ENOTCONN) { // which takes effect all the same
		return err
	}
	return nil
}

// link is the name in /proc of the socket of a call.
func (c *call) link() string { return c.start(int(int32(c.args[0]))) }

// protocol is the kernel's name for that of the socket of a call, such as UDPv6.
func (c *call) protocol() (string, error) {
	var name [32]byte
	n, err := unix.Getxattr(c.link(), "system.sockprotoname", name[:])
	return string(name[:max(n, 0)]), err
}

func (c *call) isDatagram() bool {
	protocol, _ := c.protocol() // what is no socket is refused by the kernel
	return strings.HasPrefix(protocol, "UDP") || strings.HasPrefix(protocol, "PING")
}

const maxAddress = 128

// readAddress returns at least a family.
func (c *call) readAddress(at uint64, size int) ([]byte, error) {
	const family = 2
	if size < family || size > maxAddress {
		return nil, unix.EINVAL
	}
	address := make([]byte, size)
	if n, err := memoryOf(c.thread).ReadAt(address, int64(at)); n > 0 && n < size {
		return nil, unix.EFAULT
	} else if err != nil {
		return nil, err
	}
	return address, nil
}

func familyOf(address []byte) uint16 {
	if len(address) < 2 {
		return unix.AF_UNSPEC
	}
	return binary.NativeEndian.Uint16(address)
}

// internetAddress returns none for any other family.
func internetAddress(address []byte) netip.AddrPort {
	const zoneAt = 24
	var ip netip.Addr
	switch family := familyOf(address); {
	case family == unix.AF_INET && len(address) >= unix.SizeofSockaddrInet4:
		ip = netip.AddrFrom4([4]byte(address[4:]))
	case family == unix.AF_INET6 && len(address) >= zoneAt:
		if ip = netip.AddrFrom16([16]byte(address[8:])).Unmap(); ip.IsLinkLocalUnicast() && len(address) >= unix.SizeofSockaddrInet6 {
			ip = ip.WithZone(strconv.FormatUint(uint64(binary.NativeEndian.Uint32(address[zoneAt:])), 10))
		}
	default:
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(address[2:]))
}

func isThisMachine(ip netip.Addr) bool { return ip.IsLoopback() || ip.IsUnspecified() }
