package sandbox

import (
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"
)

// nameRelays stand before the name servers, for the queries that a session sends with a call
// that the broker does not see. They are safe for concurrent use.
type nameRelays struct {
	mu  sync.Mutex
	all []*nameRelay
}

type nameRelay struct {
	conn       *net.UDPConn
	at, server netip.AddrPort
	allows     func(query []byte) bool
}

// to returns the address of a server's relay. That is the one from which this machine
// reaches the server, so that a socket has the same address of its own with either as its peer.
func (rs *nameRelays) to(server netip.AddrPort, allows func(query []byte) bool) (netip.AddrPort, error) {
	const most = 32
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r := &nameRelay{server: server, allows: allows}
	way, err := r.dial()
	if err != nil {
		return r.at, err
	}
	defer way.Close()
	near := way.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap().WithZone(server.Addr().Zone())
	for _, other := range rs.all {
		if other.server == server && other.at.Addr() == near {
			return other.at, nil
		}
	}
	if len(rs.all) >= most {
		return r.at, unix.EACCES
	} else if r.conn, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(near, 0))); err != nil {
		return r.at, err
	}
	r.at = netip.AddrPortFrom(near, r.conn.LocalAddr().(*net.UDPAddr).AddrPort().Port())
	rs.all = append(rs.all, r)
	go r.serve()
	return r.at, nil
}

func (rs *nameRelays) serverOf(at netip.AddrPort) (_ netip.AddrPort, isRelay bool) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, r := range rs.all {
		if r.at == at {
			return r.server, true
		}
	}
	return netip.AddrPort{}, false
}

func (rs *nameRelays) close() {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, r := range rs.all {
		_ = r.conn.Close() // nothing waits to be sent
	}
}

func (r *nameRelay) dial() (*net.UDPConn, error) {
	return net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(r.server))
}

// serve answers only this machine.
func (r *nameRelay) serve() {
	slots := make(chan struct{}, maxCalls)
	for {
		query := make([]byte, maxQuery)
		n, from, err := r.conn.ReadFromUDPAddrPort(query)
		if err != nil {
			return
		} else if ip := from.Addr().Unmap().WithZone(""); ip != r.at.Addr().WithZone("") && !ip.IsLoopback() {
			continue
		}
		slots <- struct{}{}
		go func() {
			defer func() { <-slots }()
			if reply := r.answer(query[:n]); reply != nil {
				_, _ = r.conn.WriteToUDPAddrPort(reply, from) // a resolver asks again
			}
		}()
	}
}

func (r *nameRelay) answer(query []byte) []byte {
	const patience, maxAnswer = 30 * time.Second, 1 << 16
	if !r.allows(query) {
		return failedQuery(query, dnsmessage.RCodeRefused)
	}
	server, err := r.dial()
	if err != nil {
		return failedQuery(query, dnsmessage.RCodeServerFailure)
	}
	defer server.Close()
	_ = server.SetDeadline(time.Now().Add(patience)) // the socket is open
	reply, n := make([]byte, maxAnswer), 0
	if _, err = server.Write(query); err == nil {
		n, err = server.Read(reply)
	}
	if err != nil {
		return failedQuery(query, dnsmessage.RCodeServerFailure)
	}
	return reply[:n]
}

// failedQuery returns nil for what is no query.
func failedQuery(query []byte, code dnsmessage.RCode) []byte {
	var m dnsmessage.Message
	if m.Unpack(query) != nil || m.Response {
		return nil
	}
	m.Response, m.RecursionAvailable, m.RCode, m.Additionals = true, true, code, nil
	reply, _ := m.Pack() // it was just unpacked
	return reply
}
