// Package proxy owns the HTTP proxy through which a confined session reaches the hosts
// that it may. It looks at where a connection goes, and not at what it carries.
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
	"strconv"
	"syscall"
	"time"

	"parallax/engine/internal/hosts"
)

const timeout = 30 * time.Second

// A Judge is asked before each connection, and before any lookup of the name.
type Judge func(host, port string) error

// A Proxy serves one session, on loopback.
type Proxy struct {
	// URL has a password, since other users and other sessions share the loopback.
	URL string

	outgoing
	credentials string
	judge       Judge
	server      *http.Server
	forward     httputil.ReverseProxy
	stop        context.CancelFunc
}

// A refusal is an error that is answered with 403.
type refusal struct{ error }

// Start serves until Close.
func Start(judge Judge) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the proxy: %w", err)
	}
	login := "parallax:" + rand.Text()
	life, stop := context.WithCancel(context.Background())
	quiet := log.New(io.Discard, "", 0)
	p := &Proxy{
		URL:         fmt.Sprintf("http://%s@%s", login, listener.Addr()),
		credentials: "Basic " + base64.StdEncoding.EncodeToString([]byte(login)),
		judge:       judge, stop: stop,
	}
	p.forward = httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		// A connection that was kept would let a request pass unjudged.
		Transport:     &http.Transport{DialContext: p.dial, DisableKeepAlives: true, DisableCompression: true},
		FlushInterval: -1, ErrorLog: quiet, ErrorHandler: fail,
	}
	p.server = &http.Server{
		Handler: http.HandlerFunc(p.serve), ReadHeaderTimeout: timeout, IdleTimeout: timeout, ErrorLog: quiet,
		BaseContext: func(net.Listener) context.Context { return life },
	}
	go p.server.Serve(Limited(listener)) //nolint:errcheck // it ends with Close
	return p, nil
}

// Close ends all connections too.
func (p *Proxy) Close() {
	p.stop()
	_ = p.server.Close() // the listener is of no more use either way
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	switch {
	case subtle.ConstantTimeCompare([]byte(r.Header.Get("Proxy-Authorization")), []byte(p.credentials)) != 1:
		w.Header().Set("Proxy-Authenticate", `Basic realm="parallax"`)
		http.Error(w, "parallax: the proxy needs the password that is in HTTPS_PROXY", http.StatusProxyAuthRequired)
	case r.Method == http.MethodConnect:
		p.tunnel(w, r)
	case r.URL.Host != "":
		p.forward.ServeHTTP(w, r)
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

func (p *Proxy) dial(ctx context.Context, _, address string) (net.Conn, error) {
	return p.track(func() (net.Conn, error) { return p.connect(ctx, address) })
}

func (p *Proxy) connect(ctx context.Context, address string) (net.Conn, error) {
	host, port, _ := net.SplitHostPort(address)
	number, err := strconv.ParseUint(port, 10, 16)
	host = hosts.Fold(host)
	if host == "" || err != nil {
		return nil, refusal{fmt.Errorf("%.80q is not a host and a port", address)}
	}
	port = strconv.FormatUint(number, 10)
	if err := p.judge(host, port); err != nil {
		return nil, refusal{err}
	}
	dialer := net.Dialer{Timeout: timeout, Control: func(_, resolved string, _ syscall.RawConn) error { return mayResolve(host, resolved) }}
	return dialer.DialContext(ctx, "tcp", net.JoinHostPort(host, port))
}

// mayResolve keeps whoever answers for an allowed name from pointing it at this machine or its link.
func mayResolve(host, resolved string) error {
	address, err := netip.ParseAddrPort(resolved)
	if err != nil {
		return err
	}
	if ip := address.Addr().Unmap(); !ip.IsGlobalUnicast() && host != "localhost" && host != ip.String() {
		return refusal{fmt.Errorf("%s leads to the local address %s, which must be allowed and used as such", host, ip)}
	}
	return nil
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	far, err := p.dial(r.Context(), "tcp", r.Host)
	if err != nil {
		fail(w, r, err)
		return
	}
	defer far.Close()
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer near.Close()
	defer context.AfterFunc(p.server.BaseContext(nil), func() { _, _ = near.Close(), far.Close() })()
	if _, err := io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return
	}
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		pour(far, io.MultiReader(io.LimitReader(buffered, int64(buffered.Reader.Buffered())), near))
	}()
	pour(near, far)
	<-sent
}

// pour passes on the end of a stream too, while the other direction goes on.
func pour(to net.Conn, from io.Reader) {
	if _, err := io.Copy(to, from); err != nil || to.(interface{ CloseWrite() error }).CloseWrite() != nil {
		_ = to.Close()
	}
}
