package rest

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"slices"
	"sync"
)

// maxConnections keeps callers from using up the descriptors that capture needs.
const maxConnections = 256

// A rank is the best token that a connection has shown.
type rank int

const (
	noTokenRank rank = iota
	sessionRank
	ownerRank
)

// connections makes room for a newcomer by closing the oldest of the lowest rank.
// Turning the newcomer away would let any process keep the owner out by holding them all.
type connections struct {
	mu   sync.Mutex
	open []*connection // oldest first
}

type connection struct {
	net.Conn
	rank rank
}

type connectionKey struct{}

// add is the server's ConnContext.
func (c *connections) add(ctx context.Context, conn net.Conn) context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	newcomer := &connection{Conn: conn}
	c.open = append(c.open, newcomer)
	if len(c.open) > maxConnections {
		evicted := slices.MinFunc(c.open[:maxConnections], func(a, b *connection) int { return cmp.Compare(a.rank, b.rank) })
		if evicted.rank == ownerRank {
			evicted = newcomer
		}
		_ = evicted.Close() // its caller may try again
		c.drop(evicted.Conn)
	}
	return context.WithValue(ctx, connectionKey{}, newcomer)
}

// stateChanged is the server's ConnState.
func (c *connections) stateChanged(conn net.Conn, state http.ConnState) {
	if state == http.StateClosed {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.drop(conn)
	}
}

func (c *connections) drop(conn net.Conn) {
	c.open = slices.DeleteFunc(c.open, func(open *connection) bool { return open.Conn == conn })
}

func (c *connections) promote(request *http.Request, to rank) {
	c.mu.Lock()
	defer c.mu.Unlock()
	conn := request.Context().Value(connectionKey{}).(*connection)
	conn.rank = max(conn.rank, to)
}
