package proxy

import (
	"bufio"
	"io"
	"net"
	"sync"

	"parallax/internal/stream"
)

// A bufferedConn is one of which some bytes may have been read ahead.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func newBufferedConn(conn net.Conn, ahead *bufio.Reader) *bufferedConn {
	return &bufferedConn{conn, bufio.NewReader(io.MultiReader(io.LimitReader(ahead, int64(ahead.Buffered())), conn))}
}

func (c *bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
func (c *bufferedConn) CloseWrite() error          { return stream.CloseWrite(c.Conn) }

// A loneListener yields one connection. A server goes on with that when the listener has failed.
type loneListener struct {
	conn net.Conn
	once sync.Once
}

func (l *loneListener) Accept() (conn net.Conn, err error) {
	err = net.ErrClosed
	l.once.Do(func() { conn, err = l.conn, nil })
	return conn, err
}

func (l *loneListener) Close() error   { return nil }
func (l *loneListener) Addr() net.Addr { return l.conn.LocalAddr() }
