package ipc

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"os"
	"path/filepath"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

const (
	tokenName   = "owner.token"
	tokenHeader = "authorization"
)

// A Token admits its holder to an engine. A uid cannot: an agent has its owner's.
type Token string

// NewToken makes one that nobody can guess.
func NewToken() Token { return Token(rand.Text()) }

// Save leaves the token where Dial finds it.
func (t Token) Save(dir string) error {
	return os.WriteFile(filepath.Join(dir, tokenName), []byte(t), 0o600)
}

func readToken(dir string) (Token, error) {
	text, err := os.ReadFile(filepath.Join(dir, tokenName))
	return Token(text), err
}

func (t Token) header() string { return "Bearer " + string(t) }

// Required returns the options of a server that answers only to this token.
func (t Token) Required() []grpc.ServerOption {
	check := func(ctx context.Context) error {
		given := metadata.ValueFromIncomingContext(ctx, tokenHeader)
		if len(given) != 1 || subtle.ConstantTimeCompare([]byte(given[0]), []byte(t.header())) != 1 {
			return status.Error(codes.Unauthenticated, "the token is missing or wrong")
		}
		return nil
	}
	return Intercept(func(ctx context.Context, call func() error) error {
		if err := check(ctx); err != nil {
			return err
		}
		return call()
	})
}

// Intercept returns the options of a server that runs every call inside around.
func Intercept(around func(ctx context.Context, call func() error) error) []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.ChainUnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (reply any, err error) {
			err = around(ctx, func() (err error) {
				reply, err = handle(ctx, request)
				return err
			})
			return reply, err
		}),
		grpc.ChainStreamInterceptor(func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return around(stream.Context(), func() error { return handle(server, stream) })
		}),
	}
}

type bearer Token

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{tokenHeader: Token(b).header()}, nil
}

func (bearer) RequireTransportSecurity() bool { return false }
