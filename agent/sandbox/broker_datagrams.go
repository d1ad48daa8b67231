package sandbox

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// sendFilter shows the broker the calls that can send a datagram to a new place, or a query to a name server.
// It cannot tell them from those on other sockets, nor show it each write.
func sendFilter(m means) program {
	if m.Restricted { // no socket of such a session can send one
		return nil
	}
	short := ifWord(atArgs+8*2, ^uint32(maxQuery-1), 0, ask)
	return slices.Concat(ifCall(unix.SYS_SENDTO, short, ifNull(4, allow), ask), ifCall(unix.SYS_SENDMSG, ask), ifCall(unix.SYS_SENDMMSG, ask))
}

// onDatagramSocket makes one for a session under network rules, which can send nothing. Programs
// list the interfaces through one, and Gradle does not start unless it can bind one.
func onDatagramSocket(listener int, c *call) error {
	kind := int(int32(c.args[1]))
	fd, err := unix.Socket(int(int32(c.args[0])), kind|unix.SOCK_CLOEXEC, unix.IPPROTO_UDP)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if err := errors.Join(socket(fd).mute(), socket(fd).keepToLoopback()); err != nil {
		return err
	}
	return (&fileCall{call: c, listener: listener, flags: kind}).handOver(fd)
}

// connectDatagrams asks nobody, as a connect sends nothing: resolvers make one for each address, to sort
// them. But a write that follows is not seen. So where that would need approval the socket is muted,
// or led to a relay that judges the names in its queries.
func (b *broker) connectDatagrams(s socket, target netip.AddrPort, address []byte) error {
	switch {
	case s == inPlace:
	case isNameServer(target):
		if b.mayReachAnyHost() {
			break
		}
		relay, err := b.relays.to(target, b.mayLookUp)
		if err != nil {
			return err
		}
		return s.connectTo(relay)
	case !staysNear(target.Addr()) && !b.askEngine("peek", target.String()):
		if err := s.mute(); err != nil {
			return err
		}
	}
	return s.connect(address)
}

func (b *broker) mayReachAnyHost() bool { return b.askEngine("peek", "") }

// staysNear holds for multicast too, by which servers announce themselves on the link.
func staysNear(ip netip.Addr) bool { return isThisMachine(ip) || ip.IsLinkLocalMulticast() }

// onSend lets pass at once what is no datagram, which is nearly all.
func (b *broker) onSend(listener int, c *call) error {
	protocol, err := c.protocol()
	isHarmless := func(start string) bool { return strings.HasPrefix(protocol, start) }
	if err != nil && !errors.Is(err, unix.EACCES) || slices.ContainsFunc([]string{"TCP", "MPTCP", "UNIX", "NETLINK"}, isHarmless) {
		return errProceed
	}
	return slow(func() error { return b.judgeDatagrams(listener, c) })
}

// judgeDatagrams leaves the call to the kernel.
func (b *broker) judgeDatagrams(listener int, c *call) error {
	all, err := c.datagrams()
	if errors.Is(err, unix.EPERM) { // the caller cannot be looked into
		return proceedIf(b.askEngine("network", unknownAddress))
	} else if err != nil {
		return err
	}
	for _, d := range all {
		switch {
		case d.to == nil:
			err = b.sendToPeer(listener, c, d)
		case familyOf(d.to) == unix.AF_UNSPEC: // which UDP takes for IPv4
			err = unix.EAFNOSUPPORT
		case !b.maySend(internetAddress(d.to), d):
			err = unix.EACCES
		}
		if err != nil {
			return err
		}
	}
	return errProceed
}

// sendToPeer leads a socket from the relay back to its name server, since some resolvers take no answer from elsewhere.
func (b *broker) sendToPeer(listener int, c *call, d datagram) error {
	s, err := b.take(listener, c)
	if err != nil {
		return err
	}
	defer s.close()
	peer := internetAddress(s.address(unix.SYS_GETPEERNAME))
	server, relayed := b.relays.serverOf(peer)
	if relayed || s == inPlace && len(namesAskedIn(d.start())) > 0 {
		if !b.mayLookUp(d.start()) {
			return unix.EACCES
		} else if relayed {
			return s.connectTo(server)
		}
	} else if !b.maySend(peer, d) {
		return unix.EACCES
	}
	return nil
}

func (b *broker) maySend(to netip.AddrPort, d datagram) bool {
	if isNameServer(to) {
		return b.mayLookUp(d.start())
	} else if _, known := b.sentTo.Load(to); known || !to.IsValid() || staysNear(to.Addr()) {
		return true
	} else if !b.askEngine("network", to.String()) {
		return false
	}
	const mostRemembered = 4096
	if b.destinations.Add(1) <= mostRemembered {
		b.sentTo.Store(to, true)
	}
	return true
}

// A datagram is one that a call is to send.
type datagram struct {
	to    []byte // nil for the socket's peer
	start func() []byte
}

func (c *call) datagrams() (all []datagram, err error) {
	const mostMessages, headerSize, headerStep = 1024, 32, 64 // of struct mmsghdr, as far as it is read, and whole
	to := func(at uint64, size int) ([]byte, error) {
		if at == 0 || size == 0 {
			return nil, nil
		}
		return c.readAddress(at, min(size, maxAddress))
	}
	count := uint64(1)
	switch c.number {
	case unix.SYS_SENDTO:
		address, err := to(c.args[4], int(int32(c.args[5])))
		return []datagram{{address, func() []byte { return c.bytesAt(c.args[1], min(c.args[2], maxQuery)) }}}, err
	case unix.SYS_SENDMMSG:
		count = min(uint64(uint32(c.args[2])), mostMessages)
	}
	for i := range count {
		header, word := make([]byte, headerSize), binary.NativeEndian.Uint64
		if _, err := memoryOf(c.thread).ReadAt(header, int64(c.args[1]+i*headerStep)); err != nil {
			return nil, err
		}
		d := datagram{start: func() []byte { return c.gathered(word(header[16:]), word(header[24:]), maxQuery) }}
		if d.to, err = to(word(header), int(int32(binary.NativeEndian.Uint32(header[8:])))); err != nil {
			return nil, err
		}
		all = append(all, d)
	}
	return all, nil
}
