package sandbox

import (
	"errors"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func pathOf(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// unknownAddress stands for that of a process that cannot be looked into.
const unknownAddress = "unknown-host:0"

// onConnect makes the call itself where the sandbox rests on its judgement. In an open network
// it leaves TCP to the kernel, so that it needs no more than a look at the caller.
func (b *broker) onConnect(listener int, c *call) error {
	brokered := brokersSockets(b.means.socketABI(), b.means.Restricted)
	address, err := c.readAddress(c.args[1], int(int32(c.args[2])))
	if err != nil && (brokered || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EFAULT)) {
		return err
	} else if err != nil {
		return proceedIf(b.askEngine("network", unknownAddress))
	}
	s, target := inPlace, internetAddress(address)
	datagram := target.IsValid() && c.isDatagram()
	if brokered || datagram {
		if s, err = b.take(listener, c); err != nil {
			return err
		}
		defer s.close()
	}
	switch family := familyOf(address); {
	case family == unix.AF_UNIX && brokered:
		return b.connectLocal(s, int(c.thread), address)
	case family == unix.AF_UNSPEC, family == unix.AF_NETLINK: // the first disconnects
	case b.means.Restricted && (datagram || !target.IsValid()):
		return unix.EACCES
	case b.means.Restricted:
		err = b.mayReach(target)
	case datagram:
		return b.connectDatagrams(s, target, address)
	case target.IsValid() && !b.mayLeave(target):
		return unix.EACCES
	}
	if err != nil {
		return err
	}
	return s.connect(address)
}

func proceedIf(allowed bool) error {
	if allowed {
		return errProceed
	}
	return unix.EACCES
}

// mayLeave judges a stream in an open network. One to a name server on this machine leads on from there.
func (b *broker) mayLeave(target netip.AddrPort) bool {
	if isThisMachine(target.Addr()) {
		return target.Port() != namePort || b.askEngine("lookup", "your-name-server")
	}
	return b.askEngine("network", target.String())
}

// mayReach allows the proxy, the session's own servers, and the addresses that the engine does.
func (b *broker) mayReach(target netip.AddrPort) error {
	if target == b.proxy {
		return nil
	}
	if isThisMachine(target.Addr()) {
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

func (b *broker) connectLocal(s socket, thread int, address []byte) error {
	name := string(address[2:])
	if name == "" {
		return unix.EINVAL
	}
	if name[0] == 0 {
		if inode, known := b.abstract.Load(name); known && isOpen(inode.(string)) {
			return s.connect(address)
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
	if s == inPlace {
		return errProceed
	}
	return unix.Connect(int(s), &unix.SockaddrUnix{Name: pathOf(target)})
}
