package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"

	"parallax/ipc"
)

type origin struct {
	scheme string
	target
}

// A registry is an origin for which the proxy has logins.
type registry struct {
	logins     []*login
	unverified bool
	// transport keeps connections, of which a Cut closes those that the session may no longer have.
	transport func() *http.Transport
}

func (p *Proxy) addLogin(r *routes, given *ipc.RegistryLogin) error {
	u, err := url.Parse(given.Url)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("a registry in your settings has no URL of http or https")
	}
	to, err := targetOf(u)
	if err != nil {
		return fmt.Errorf("a registry in your settings: %w", err)
	} else if !httpguts.ValidHeaderFieldName(given.Header) || !httpguts.ValidHeaderFieldValue(string(given.Value)) {
		return fmt.Errorf("your login for %s has characters that a header cannot", to)
	}
	at := origin{u.Scheme, to}
	if r.registries[at] == nil {
		r.registries[at] = p.newRegistry(r, at)
	}
	reg := r.registries[at]
	reg.unverified = reg.unverified || given.Unverified
	reg.logins = append(reg.logins, &login{strings.TrimSuffix(u.Path, "/") + "/", given.Header, string(given.Value)})
	return nil
}

func (p *Proxy) newRegistry(r *routes, at origin) *registry {
	const maxIdle = 32
	reg := new(registry)
	reg.transport = sync.OnceValue(func() *http.Transport {
		t := p.transport(r, at.scheme, at.target)
		t.DisableKeepAlives, t.MaxIdleConnsPerHost, t.IdleConnTimeout = false, maxIdle, timeout
		t.TLSClientConfig.InsecureSkipVerify = reg.unverified
		return t
	})
	return reg
}

// loginFor returns the login with the longest path that a request is due, or nil.
func (reg *registry) loginFor(r *http.Request) (best *login) {
	if !onlyReads(r) || !isPlainPath(r.URL.Path) {
		return nil
	}
	for _, l := range slices.Backward(reg.logins) {
		if strings.HasPrefix(r.URL.Path+"/", l.under) && (best == nil || len(l.under) > len(best.under)) {
			best = l
		}
	}
	if best == nil || hasOwnLogin(r) {
		return nil
	}
	return best
}

// answered keeps from the session what would serve it as well as the login.
func (p *Proxy) answered(response *http.Response, added *login) error {
	if added == nil {
		return nil
	}
	added.removeFrom(response.Header)
	if next, err := response.Location(); err == nil && response.Request.URL.RawQuery == "" { // a query could name the place
		if to, err := targetOf(next); err == nil {
			p.session.Redirected(to.host, to.port)
		}
	}
	return nil
}

// intercept answers a tunnel to a registry itself, so that it can add to the requests in it.
func (p *Proxy) intercept(w http.ResponseWriter, r *http.Request, routes *routes, to target) {
	if err := p.session.Judge(to.host, to.port); err != nil {
		fail(w, r, refusal{err})
		return
	}
	near, err := accept(w)
	if err != nil {
		return
	}
	const handshake = 22                              // the first byte of TLS
	_ = near.SetReadDeadline(time.Now().Add(timeout)) // the read says so, if the connection is broken
	first, err := near.reader.Peek(1)
	if err != nil || near.SetReadDeadline(time.Time{}) != nil {
		_ = near.Close() // nothing was asked
		return
	}
	scheme, conn := "http", net.Conn(near)
	if first[0] == handshake {
		scheme = "https"
	}
	if routes.registries[origin{scheme, to}] == nil {
		p.relay(near, routes, to)
		return
	} else if scheme == "https" {
		conn = tls.Server(near, routes.front)
	}
	p.serveLone(conn, func(w http.ResponseWriter, r *http.Request) { p.forward(w, r, scheme, to) })
}

// relay is for a tunnel that has been accepted, but turns out to be of another scheme than the registry.
func (p *Proxy) relay(near net.Conn, routes *routes, to target) {
	defer near.Close()
	if far, err := p.dial(p.life, routes, to); err == nil {
		defer far.Close()
		p.join(near, far)
	}
}

func (p *Proxy) serveLone(conn net.Conn, serve http.HandlerFunc) {
	stop := context.AfterFunc(p.life, func() { _ = conn.Close() })
	server := p.newServer(serve)
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			stop()
		}
	}
	_ = server.Serve(&loneListener{conn: conn}) // it returns at once, and the connection goes on
}
