package ipc

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
)

// serveNothing starts a server whose every call, once admitted, is Unimplemented.
func serveNothing(t *testing.T) (dir string, token Token) {
	dir, token = t.TempDir(), NewToken()
	if err := token.Save(dir); err != nil {
		t.Fatal(err)
	}
	listener, err := Listen(dir)
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer(Intercept(func(ctx context.Context, call func() error) error {
		if !token.Admits(ctx) {
			return &Error{Code: codes.Unauthenticated}
		}
		return call()
	})...)
	RegisterEngineServer(server, UnimplementedEngineServer{})
	go server.Serve(listener) //nolint:errcheck // it ends when the server stops
	t.Cleanup(server.Stop)
	return dir, token
}

func TestOnlyTheTokenAdmits(t *testing.T) {
	dir, token := serveNothing(t)
	socket := func(ctx context.Context) (net.Conn, error) { return DialSocket(ctx, dir) }
	with := func(token Token) func() (*grpc.ClientConn, error) {
		return func() (*grpc.ClientConn, error) { return DialWith(token, socket) }
	}
	without := func() (*grpc.ClientConn, error) {
		return grpc.NewClient("passthrough:///engine", grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return socket(ctx) }))
	}
	for _, test := range []struct {
		name string
		dial func() (*grpc.ClientConn, error)
		want codes.Code
	}{
		{"saved", func() (*grpc.ClientConn, error) { return Dial(dir) }, codes.Unimplemented},
		{"none", without, codes.Unauthenticated},
		{"empty", with(""), codes.Unauthenticated},
		{"another", with(NewToken()), codes.Unauthenticated},
		{"shorter", with(token[:len(token)-1]), codes.Unauthenticated},
		{"longer", with(token + "A"), codes.Unauthenticated},
	} {
		t.Run(test.name, func(t *testing.T) {
			conn, err := test.dial()
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			client := NewEngineClient(conn)
			if _, err := client.Status(t.Context(), &StatusRequest{}); AsError(err).Code != test.want {
				t.Errorf("a call gave %v, want %v", err, test.want)
			}
			stream, err := client.Log(t.Context(), &LogRequest{})
			if err == nil {
				_, err = stream.Recv()
			}
			if AsError(err).Code != test.want {
				t.Errorf("a stream gave %v, want %v", err, test.want)
			}
		})
	}
}

func TestTokenAndSocketArePrivate(t *testing.T) {
	dir, _ := serveNothing(t)
	for _, name := range []string{tokenName, socketName} {
		info, err := os.Stat(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		if info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}
