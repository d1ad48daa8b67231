package proxy

import (
	"errors"
	"net"
	"sync"
)

var errCut = refusal{errors.New("the session's connections were cut while this one was being made; try again")}

// outgoing has the connections to other hosts that are open.
type outgoing struct {
	mu   sync.Mutex
	cuts int
	open map[net.Conn]bool
}

// Cut returns once the connections so far are closed. Later ones are judged as ever.
func (o *outgoing) Cut() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.cuts++
	for conn := range o.open {
		_ = conn.Close() // its user hears of it
	}
}

// track keeps the connection that connect judges and makes, unless a Cut comes between.
func (o *outgoing) track(connect func() (net.Conn, error)) (net.Conn, error) {
	o.mu.Lock()
	cuts := o.cuts
	o.mu.Unlock()
	conn, err := connect()
	if err != nil {
		return nil, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.cuts != cuts {
		return nil, errors.Join(errCut, conn.Close())
	} else if o.open == nil {
		o.open = map[net.Conn]bool{}
	}
	o.open[conn] = true
	return &countedConn{conn, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		delete(o.open, conn)
	}}, nil
}
