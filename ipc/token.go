package ipc

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"parallax/internal/atomicfile"
)

const (
	tokenName   = "owner.token"
	tokenHeader = "authorization"
	scheme      = "Bearer "
)

// A Token admits its holder to an engine. A uid cannot: an agent has its owner's.
type Token string

// NewToken makes one that nobody can guess.
func NewToken() Token { return Token(rand.Text()) }

// Save leaves the token where Dial finds it. A reader never sees a part of it.
func (t Token) Save(dir string) error {
	return atomicfile.WritePath(filepath.Join(dir, tokenName), []byte(t))
}

// ReadToken returns what Save left in dir.
func ReadToken(dir string) (Token, error) {
	text, err := os.ReadFile(filepath.Join(dir, tokenName))
	return Token(text), err
}

// Present returns a context whose calls come with this token. Their connection must have none of its own.
func (t Token) Present(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(ctx, tokenHeader, scheme+string(t))
}

// Presented returns the token that came with a call, or "".
func Presented(ctx context.Context) Token {
	if given := metadata.ValueFromIncomingContext(ctx, tokenHeader); len(given) == 1 {
		if token, ok := strings.CutPrefix(given[0], scheme); ok {
			return Token(token)
		}
	}
	return ""
}

// Admits reports whether a call came with this token.
func (t Token) Admits(ctx context.Context) bool {
	return t != "" && subtle.ConstantTimeCompare([]byte(Presented(ctx)), []byte(t)) == 1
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
	if b == "" {
		return nil, nil
	}
	return map[string]string{tokenHeader: scheme + string(b)}, nil
}

func (bearer) RequireTransportSecurity() bool { return false }
