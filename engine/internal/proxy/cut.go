package proxy

import (
	"errors"
	"net"
	"sync"
)

var errCut = refusal{errors.New("the session's connections were cut while this one was being made; try again")}

// outgoing has the connections to other hosts that are open, or are being made.
type outgoing struct {
	mu   sync.Mutex
	open map[*link]bool
}

type link struct {
	to   target
	conn net.Conn // nil until it is made
}

// Cut returns once the connections so far are closed, except to the hosts that are spared.
// Later ones are judged as ever.
func (o *outgoing) Cut(spared func(host, port string) bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for l := range o.open {
		if spared(l.to.host, l.to.port) {
			continue
		} else if delete(o.open, l); l.conn != nil {
			_ = l.conn.Close() // its user hears of it
		}
	}
}

// track keeps the connection that connect judges and makes, unless a Cut comes between.
func (o *outgoing) track(to target, connect func() (net.Conn, error)) (net.Conn, error) {
	l := &link{to: to}
	forget := func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		delete(o.open, l)
	}
	o.mu.Lock()
	o.open[l] = true
	o.mu.Unlock()
	conn, err := connect()
	if err != nil {
		forget()
		return nil, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.open[l] {
		return nil, errors.Join(errCut, conn.Close())
	}
	l.conn = conn
	return &countedConn{conn, forget}, nil
}
