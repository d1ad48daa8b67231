package rest

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"parallax/ipc"
)

// access says who may call a route. Except for public, it only documents what the engine enforces.
type access int

const (
	ownerOnly access = iota
	sessionsToo
	public
)

// contentPolicy lets a page load only its own files, and turn no text into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// sameOrigin refuses what a browser sends on behalf of another site.
func (s *Server) sameOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": contentPolicy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer",
			"Cross-Origin-Resource-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin", "Cache-Control": "no-store",
		} {
			w.Header().Set(name, value)
		}
		switch origins := request.Header.Values("Origin"); {
		case !onLoopback(request.Host):
			writeError(w, refuse(http.StatusForbidden, "use "+s.Address(), "the host %.200q is not on loopback", request.Host))
		case len(origins) > 1 || len(origins) == 1 && origins[0] != "http://"+request.Host:
			writeError(w, refuse(http.StatusForbidden, "only parallax's own page may call from a browser", "the origin %.200q is foreign", origins[0]))
		default:
			next.ServeHTTP(w, request)
		}
	})
}

// onLoopback refuses every name that DNS could point here. The port is free, for "ssh -L".
func onLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	ip, _ := netip.ParseAddr(name)
	return ip.IsLoopback() || strings.EqualFold(name, "localhost")
}

// callerKey finds the token in the context of a request that has been authorized.
type callerKey struct{}

// authorize returns the request with its token where gRPC will send it.
func (s *Server) authorize(request *http.Request) (*http.Request, error) {
	scheme, given, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	token := ipc.Token(given)
	if subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) == 1 {
		token = s.options.Owner
	}
	if !strings.EqualFold(scheme, "Bearer") || !s.options.Knows(token) {
		return nil, refuse(http.StatusUnauthorized, `send "Authorization: Bearer TOKEN"; "parallax ui --json" prints one`, "the token is missing or wrong")
	}
	if subtle.ConstantTimeCompare([]byte(token), []byte(s.options.Owner)) == 1 {
		s.connections.promote(request, ownerRank)
	} else {
		s.connections.promote(request, sessionRank)
	}
	return request.WithContext(token.Present(context.WithValue(request.Context(), callerKey{}, token))), nil
}

const codeLifetime = 2 * time.Minute

// loginCodes are the codes of the links that have not been used. They are kept by their
// hashes, so the time that a look-up takes tells nothing.
type loginCodes struct {
	mu      sync.Mutex
	expires map[[sha256.Size]byte]time.Time
}

func (c *loginCodes) issue(now time.Time) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.expires == nil {
		c.expires = map[[sha256.Size]byte]time.Time{}
	}
	maps.DeleteFunc(c.expires, func(_ [sha256.Size]byte, t time.Time) bool { return now.After(t) })
	code := string(ipc.NewToken())
	// The wall clock, since the other one stands still while the machine sleeps.
	c.expires[sha256.Sum256([]byte(code))] = now.Add(codeLifetime).Round(0)
	return code
}

func (c *loginCodes) redeem(code string, now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := sha256.Sum256([]byte(code))
	defer delete(c.expires, key)
	return now.Before(c.expires[key])
}

type loginRequest struct {
	Code string `json:"code" doc:"From the fragment of a link that parallax ui printed."`
}

type login struct {
	Token string `json:"token"`
}

func (s *Server) login(_ context.Context, in loginRequest) (login, error) {
	if !s.codes.redeem(in.Code, time.Now()) {
		return login{}, refuse(http.StatusUnauthorized, `run "parallax ui" for a new one`, "the link has been used, or has expired")
	}
	return login{string(s.token)}, s.options.LoggedIn()
}
