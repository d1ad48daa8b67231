package proxy

import (
	"net"
	"sync"
	"sync/atomic"

	"parallax/internal/stream"
)

// maxConnections keeps a session from using up the descriptors that capture needs.
const maxConnections = 256

// Limited drops the connections that come while too many are open.
func Limited(listener net.Listener) net.Listener { return &limitedListener{Listener: listener} }

type limitedListener struct {
	net.Listener
	open atomic.Int32
}

func (l *limitedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		counted := &countedConn{conn, sync.OnceFunc(func() { l.open.Add(-1) })}
		if l.open.Add(1) <= maxConnections {
			return counted, nil
		}
		_ = counted.Close()
	}
}

type countedConn struct {
	net.Conn
	release func()
}

func (c *countedConn) Close() error {
	c.release()
	return c.Conn.Close()
}

func (c *countedConn) CloseWrite() error { return stream.CloseWrite(c.Conn) }
