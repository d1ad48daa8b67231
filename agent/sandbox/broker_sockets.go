package sandbox

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

func pathOf(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// onSocket makes a connect or a listen for the caller, on the caller's socket.
func (b *broker) onSocket(listener int, c *call) error {
	if c.number == unix.SYS_CONNECT && !brokersSockets(b.means.socketABI(), b.means.Restricted) {
		return b.watch(c)
	} else if !b.means.TakesSockets {
		return b.onSocketInPlace(c)
	}
	process, err := unix.PidfdOpen(processOf(int(c.thread)), 0)
	if err != nil {
		return err
	}
	defer unix.Close(process)
	var address []byte
	if c.number == unix.SYS_CONNECT {
		if address, err = addressOf(c); err != nil {
			return err
		}
	}
	// If the caller still waits, the thread that was just looked at is the caller.
	if err := seccompIoctl(listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &c.id); err != nil {
		return err
	}
	socket, err := unix.PidfdGetfd(process, int(int32(c.args[0])), 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	domain, err := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_DOMAIN)
	switch {
	case err != nil:
		return err
	case c.number == unix.SYS_LISTEN:
		return b.listen(socket, domain, int(int32(c.args[1])))
	case domain == unix.AF_UNIX:
		return b.connectLocal(socket, int(c.thread), address)
	case b.means.Restricted && domain != unix.AF_NETLINK:
		if err := b.mayReach(address); err != nil {
			return err
		}
	case !b.mayLeave(pathOf(socket), address):
		return unix.EACCES
	}
	return connect(socket, address)
}

// watch judges a connect in an open network, and leaves it to the kernel, so that it needs no
// more than a look at the caller. A program could swap the address meanwhile, but could as
// well send a datagram.
func (b *broker) watch(c *call) error {
	address, err := addressOf(c)
	switch {
	case errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EFAULT): // as the kernel will say
	case err != nil:
		if !b.askEngine("network", unknownAddress) {
			return unix.EACCES
		}
	case !b.mayLeave(fmt.Sprintf("/proc/%d/fd/%d", c.thread, int32(c.args[0])), address):
		return unix.EACCES
	}
	return errProceed
}

// unknownAddress stands for that of a process that cannot be looked into.
const unknownAddress = "unknown-host:0"

// mayLeave asks the engine about a connection to another machine. It passes over UDP, where
// connect sends nothing: resolvers call it for each address, to sort them.
func (b *broker) mayLeave(socket string, address []byte) bool {
	target, err := internetAddress(address)
	if err != nil || !target.IsValid() || target.Addr().IsLoopback() || target.Addr().IsUnspecified() {
		return true
	}
	var protocol [32]byte
	if n, err := unix.Getxattr(socket, "system.sockprotoname", protocol[:]); err == nil && isDatagram(string(protocol[:n])) {
		return true
	}
	return b.askEngine("network", target.String())
}

func isDatagram(protocol string) bool {
	return strings.HasPrefix(protocol, "UDP") || strings.HasPrefix(protocol, "PING")
}

// internetAddress returns none for the address that disconnects.
func internetAddress(address []byte) (netip.AddrPort, error) {
	var ip netip.Addr
	switch family := binary.NativeEndian.Uint16(address); {
	case family == unix.AF_UNSPEC:
		return netip.AddrPort{}, nil
	case family == unix.AF_INET && len(address) >= unix.SizeofSockaddrInet4:
		ip = netip.AddrFrom4([4]byte(address[4:]))
	case family == unix.AF_INET6 && len(address) >= 24:
		ip = netip.AddrFrom16([16]byte(address[8:])).Unmap()
	default:
		return netip.AddrPort{}, unix.EAFNOSUPPORT
	}
	return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(address[2:])), nil
}

func addressOf(c *call) ([]byte, error) {
	const family, largest = 2, 128
	size := int(int32(c.args[2]))
	if size < family || size > largest {
		return nil, unix.EINVAL
	}
	address := make([]byte, size)
	here := unix.Iovec{Base: &address[0]}
	here.SetLen(size)
	n, err := unix.ProcessVMReadv(int(c.thread), []unix.Iovec{here}, []unix.RemoteIovec{{Base: uintptr(c.args[1]), Len: size}}, 0)
	if err == nil && n < size {
		err = unix.EFAULT
	}
	return address, err
}

func connect(socket int, address []byte) error {
	if socket == inPlace {
		return errProceed
	} else if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(socket), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address))); errno != 0 {
		return errno
	}
	return nil
}

// listen notes the socket as the session's own. Under network rules, only this machine can call it.
func (b *broker) listen(socket, domain, backlog int) error {
	if b.means.Restricted && domain != unix.AF_UNIX {
		if bound, _ := unix.GetsockoptString(socket, unix.SOL_SOCKET, unix.SO_BINDTODEVICE); bound != "lo" {
			if err := unix.BindToDevice(socket, "lo"); err != nil {
				return err
			}
		}
	}
	var st unix.Stat_t
	if err := unix.Fstat(socket, &st); err != nil {
		return err
	}
	inode := strconv.FormatUint(st.Ino, 10)
	b.listening.Store(inode, true)
	if name := abstractName(socket); domain == unix.AF_UNIX && name != "" {
		b.abstract.Store(name, inode)
	}
	return unix.Listen(socket, backlog)
}

// abstractName has every byte of the name, where unix.Getsockname stops at a zero.
func abstractName(socket int) string {
	var address [unix.SizeofSockaddrAny]byte
	size := uint32(len(address))
	_, _, errno := unix.Syscall(unix.SYS_GETSOCKNAME, uintptr(socket), uintptr(unsafe.Pointer(&address)), uintptr(unsafe.Pointer(&size)))
	if errno != 0 || size <= 2 || int(size) > len(address) || address[2] != 0 {
		return ""
	}
	return string(address[2:size])
}

func (b *broker) connectLocal(socket, thread int, address []byte) error {
	name := string(address[2:])
	if binary.NativeEndian.Uint16(address) != unix.AF_UNIX || name == "" {
		return unix.EINVAL
	}
	if name[0] == 0 {
		if inode, known := b.abstract.Load(name); known && isOpen(inode.(string)) {
			return connect(socket, address)
		}
		b.askEngine("socket", "@"+strings.TrimRight(name[1:], "\x00"))
		return unix.EPERM
	}
	name, _, _ = strings.Cut(name, "\x00")
	// The socket that is judged is the one that is connected to, whatever is renamed meanwhile.
	target, err := b.openAs(thread, name)
	if errors.Is(err, unix.ENOENT) && b.view.hides(name) {
		b.askEngine("socket", name)
		return unix.EACCES
	} else if err != nil {
		return err
	}
	defer unix.Close(target)
	path, err := os.Readlink(pathOf(target))
	if err != nil {
		return err
	} else if !b.plan.mayConnect(path) && !b.isPrivate(thread, path, target) {
		b.askEngine("socket", path)
		return unix.EACCES
	}
	if socket == inPlace {
		return errProceed
	}
	return unix.Connect(socket, &unix.SockaddrUnix{Name: pathOf(target)})
}

// mayReach allows the proxy, the session's own servers, and the addresses that the engine does.
func (b *broker) mayReach(address []byte) error {
	target, err := internetAddress(address)
	if err != nil || !target.IsValid() || target == b.proxy {
		return err
	}
	if ip := target.Addr(); ip.IsLoopback() || ip.IsUnspecified() {
		if own, foreign := b.listenersOn(target.Port()); own && !foreign {
			return nil
		} else if !foreign {
			return unix.ECONNREFUSED // as one who waits for a server to start expects
		}
	}
	if b.askEngine("network", target.String()) {
		return nil
	}
	return unix.EACCES
}

func (b *broker) listenersOn(port uint16) (own, foreign bool) {
	const local, state, inode, listening = 1, 3, 9, "0A"
	suffix := fmt.Sprintf(":%04X", port)
	for _, table := range []string{"tcp", "tcp6"} {
		scanTable(table, func(row []string) bool {
			if len(row) <= inode || row[state] != listening {
				return false // listeners come first
			}
			if strings.HasSuffix(row[local], suffix) {
				_, ours := b.listening.Load(row[inode])
				own, foreign = own || ours, foreign || !ours
			}
			return true
		})
	}
	return own, foreign
}

// isOpen reports whether a unix socket still exists, and so still has its name.
func isOpen(inode string) (open bool) {
	const column = 6
	scanTable("unix", func(row []string) bool {
		open = len(row) > column && row[column] == inode
		return !open
	})
	return open
}

// scanTable passes the rows of one of the kernel's tables of sockets, while more returns true.
func scanTable(name string, more func(row []string) bool) {
	file, err := os.Open("/proc/self/net/" + name)
	if err != nil {
		return // the kernel has no such sockets
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan(); lines.Scan(); { // after the heading
		if !more(strings.Fields(lines.Text())) {
			return
		}
	}
}
