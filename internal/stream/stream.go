// Package stream joins two connections.
package stream

import (
	"errors"
	"io"
	"net"
)

// Join copies each connection to the other, and returns when both directions have ended.
func Join(one, other net.Conn) {
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		pour(other, one)
	}()
	pour(one, other)
	<-sent
}

// pour passes on the end of a stream too, while the other direction goes on.
func pour(to net.Conn, from io.Reader) {
	if _, err := io.Copy(to, from); err != nil || CloseWrite(to) != nil {
		_ = to.Close()
	}
}

// CloseWrite ends one direction, if the connection can do that.
func CloseWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}
