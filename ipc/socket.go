// Package ipc owns the engine's API: its definition, its socket and its tokens.
package ipc

//go:generate protoc --go_out=. --go_opt=paths=source_relative --go-grpc_out=. --go-grpc_opt=paths=source_relative parallax.proto shield.proto run.proto branch.proto chat.proto

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net"
	"os"
	"sync/atomic"
	"syscall"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

const socketName = "api.sock"

// SocketIn returns the path of the socket in dir.
func SocketIn(dir string) string { return dir + "/" + socketName }

// atSocket calls use with an address for the socket in dir. It goes through a
// descriptor, since an address has room for only 107 bytes of path.
func atSocket[T any](dir string, use func(address string) (T, error)) (T, error) {
	file, err := os.Open(dir)
	if err != nil {
		var none T
		return none, err
	}
	defer file.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", file.Fd(), socketName))
}

// Files are those in a directory by which Dial reaches an engine.
var Files = []string{socketName, tokenName}

// A Listener can be given another socket while it is being served.
type Listener struct {
	current atomic.Pointer[net.UnixListener]
}

// Listen makes the socket in dir, in place of any that a dead engine left.
func Listen(dir string) (*Listener, error) {
	l := &Listener{}
	if err := l.Move(dir); err != nil {
		return nil, err
	}
	return l, nil
}

// Move makes a socket in dir, and gives up the one before. Connections stay. It must
// not follow Close.
func (l *Listener) Move(dir string) error {
	next, err := bind(dir)
	if err != nil {
		return err
	}
	former := l.current.Swap(next)
	if former == nil {
		return nil
	}
	return former.Close()
}

// Accept implements net.Listener.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		socket := l.current.Load()
		conn, err := socket.Accept()
		if err == nil || socket == l.current.Load() {
			return conn, err
		}
	}
}

// Addr implements net.Listener.
func (l *Listener) Addr() net.Addr { return l.current.Load().Addr() }

// Close implements net.Listener.
func (l *Listener) Close() error { return l.current.Load().Close() }

func bind(dir string) (*net.UnixListener, error) {
	return atSocket(dir, func(address string) (*net.UnixListener, error) {
		if err := os.Remove(address); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: address, Net: "unix"})
		if err != nil {
			return nil, err
		}
		listener.SetUnlinkOnClose(false) // by then the address means something else
		if err := os.Chmod(address, 0o600); err != nil {
			return nil, errors.Join(err, listener.Close())
		}
		return listener, nil
	})
}

// DialSocket connects to the socket in dir.
func DialSocket(ctx context.Context, dir string) (net.Conn, error) {
	return atSocket(dir, func(address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", address)
	})
}

// Listens reports whether a process has the socket in dir, without waiting for it to answer.
func Listens(dir string) bool {
	conn, err := DialSocket(context.Background(), dir)
	if err != nil {
		return errors.Is(err, syscall.EAGAIN) // its backlog is full
	}
	_ = conn.Close() // nothing was sent
	return true
}

// Dial connects to the engine whose socket is in dir, as the owner.
func Dial(dir string) (*grpc.ClientConn, error) {
	token, err := ReadToken(dir)
	if err != nil {
		return nil, err
	}
	return DialWith(token, func(ctx context.Context) (net.Conn, error) { return DialSocket(ctx, dir) })
}

// DialWith connects to an engine over the connections that dial makes. The token may be empty.
func DialWith(token Token, dial func(context.Context) (net.Conn, error)) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///engine",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return dial(ctx) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithPerRPCCredentials(bearer(token)),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)), // an outcome lists every path
	)
}
