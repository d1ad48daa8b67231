// Package proxy owns the HTTP proxy through which a confined session reaches the hosts that it
// may. It looks at where a connection goes, and not at what it carries, except on the way to a
// registry whose login it holds.
package proxy

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"parallax/internal/stream"
)

const timeout = 30 * time.Second

// A Session is the one that a proxy serves.
type Session struct {
	// Judge is asked before each connection, and before any lookup of the name.
	Judge func(host, port string) error
	// Owns reports whether a connection to the proxy is one of the session's.
	Owns func(from, to netip.AddrPort) bool
	// Redirected hears of a host to which a registry has sent the session for its files.
	Redirected func(host, port string)
	// Open says that it may reach any address itself, so a name may lead to a local one.
	Open bool
}

// A Proxy serves one session, on loopback.
type Proxy struct {
	// URL has a password, since other users and other sessions share the loopback.
	URL string

	outgoing
	session     Session
	routes      atomic.Pointer[routes]
	credentials string
	server      *http.Server
	life        context.Context
	stop        context.CancelFunc
}

// A refusal is an error that is answered with 403.
type refusal struct{ error }

var quiet = log.New(io.Discard, "", 0)

// A caller is what is known of a connection's other end. callerKey finds it in the context.
type caller struct {
	owned       func() bool // by the session
	hasPassword atomic.Bool
}

type callerKey struct{}

// Start serves until Close.
func Start(session Session) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the proxy: %w", err)
	}
	login := "parallax:" + rand.Text()
	p := &Proxy{
		URL:         fmt.Sprintf("http://%s@%s", login, listener.Addr()),
		credentials: "Basic " + base64.StdEncoding.EncodeToString([]byte(login)),
		session:     session, outgoing: outgoing{open: map[*link]bool{}},
	}
	p.life, p.stop = context.WithCancel(context.Background())
	p.routes.Store(newRoutes(nil))
	p.server = p.newServer(p.serve)
	p.server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		from, to := conn.RemoteAddr().(*net.TCPAddr).AddrPort(), conn.LocalAddr().(*net.TCPAddr).AddrPort()
		return context.WithValue(ctx, callerKey{}, &caller{owned: sync.OnceValue(func() bool { return session.Owns(from, to) })})
	}
	go p.server.Serve(Limited(listener)) //nolint:errcheck // it ends with Close
	return p, nil
}

func (p *Proxy) newServer(serve http.HandlerFunc) *http.Server {
	return &http.Server{
		Handler: serve, ReadHeaderTimeout: timeout, IdleTimeout: timeout, ErrorLog: quiet,
		BaseContext: func(net.Listener) context.Context { return p.life },
	}
}

// Close ends all connections too.
func (p *Proxy) Close() {
	p.stop()
	_ = p.server.Close() // the listener is of no more use either way
	p.Cut(func(_, _ string) bool { return false })
}

// admits wants the password once for a connection. It does without where the kernel says who calls, since Java sends none.
func (p *Proxy) admits(r *http.Request) bool {
	c := r.Context().Value(callerKey{}).(*caller)
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Proxy-Authorization")), []byte(p.credentials)) == 1 {
		c.hasPassword.Store(true)
	}
	return c.hasPassword.Load() || c.owned()
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	switch {
	case !p.admits(r):
		w.Header().Set("Proxy-Authenticate", `Basic realm="parallax"`)
		http.Error(w, "parallax: the proxy needs the password that is in HTTPS_PROXY", http.StatusProxyAuthRequired)
	case r.Method == http.MethodConnect:
		p.tunnel(w, r)
	case r.URL.Host != "":
		if to, err := targetOf(r.URL); err != nil {
			fail(w, r, err)
		} else {
			p.forward(w, r, r.URL.Scheme, to)
		}
	default:
		http.Error(w, "parallax: this is a proxy, and the request names no host", http.StatusBadRequest)
	}
}

func fail(w http.ResponseWriter, _ *http.Request, err error) {
	code := http.StatusBadGateway
	if _, refused := errors.AsType[refusal](err); refused {
		code = http.StatusForbidden
	}
	http.Error(w, "parallax: "+err.Error(), code)
}

// forward passes one request on, with a registry's login if that is due.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, scheme string, to target) {
	routes := p.routes.Load()
	forwarder := httputil.ReverseProxy{FlushInterval: -1, ErrorLog: quiet, ErrorHandler: fail}
	var added *login
	registry := routes.registries[origin{scheme, to}]
	if registry == nil {
		forwarder.Transport = p.transport(routes, scheme, to)
	} else {
		forwarder.Transport, added = registry.transport(), registry.loginFor(r)
		forwarder.ModifyResponse = func(response *http.Response) error { return p.answered(response, added) }
	}
	forwarder.Rewrite = func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = scheme, to.authority(scheme), r.In.URL.RawQuery
		if added != nil {
			added.addTo(r.Out)
		}
	}
	forwarder.ServeHTTP(w, r)
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	routes := p.routes.Load()
	to, err := parseTarget(r.Host)
	if err != nil {
		fail(w, r, err)
		return
	} else if routes.registries[origin{"https", to}] != nil || routes.registries[origin{"http", to}] != nil {
		p.intercept(w, r, routes, to)
		return
	}
	far, err := p.dial(r.Context(), routes, to)
	if err != nil {
		fail(w, r, err)
		return
	}
	defer far.Close()
	near, err := accept(w)
	if err != nil {
		return
	}
	defer near.Close()
	p.join(near, far)
}

// join returns when both directions have ended.
func (p *Proxy) join(near, far net.Conn) {
	defer context.AfterFunc(p.life, func() { _, _ = near.Close(), far.Close() })()
	stream.Join(near, far)
}

// accept answers a CONNECT, and takes its connection over.
func accept(w http.ResponseWriter) (*bufferedConn, error) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return newBufferedConn(conn, buffered.Reader), nil
}
