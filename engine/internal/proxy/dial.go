package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"syscall"

	"parallax/engine/internal/hosts"
)

// A target is a host and a port, each in its one spelling.
type target struct{ host, port string }

var usualPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}

func parseTarget(address string) (target, error) {
	host, port, _ := net.SplitHostPort(address)
	number, err := strconv.ParseUint(port, 10, 16)
	if host = hosts.Fold(host); host == "" || err != nil {
		return target{}, refusal{fmt.Errorf("%.80q is not a host and a port", address)}
	}
	return target{host, strconv.FormatUint(number, 10)}, nil
}

func targetOf(u *url.URL) (target, error) {
	return parseTarget(net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), usualPorts[u.Scheme])))
}

func (t target) String() string { return net.JoinHostPort(t.host, t.port) }

// authority is how a URL has it.
func (t target) authority(scheme string) string {
	return strings.TrimSuffix(t.String(), ":"+usualPorts[scheme])
}

// transport is for one request: a connection that was kept would let another pass unjudged.
func (p *Proxy) transport(r *routes, scheme string, to target) *http.Transport {
	t := &http.Transport{
		DialContext:     func(ctx context.Context, _, _ string) (net.Conn, error) { return p.dial(ctx, r, to) },
		TLSClientConfig: &tls.Config{RootCAs: r.authorities()}, TLSHandshakeTimeout: timeout,
		DisableKeepAlives: true, DisableCompression: true,
	}
	if scheme != "http" {
		return t
	}
	via := r.upstream(scheme, to) // which gets the request itself, since many refuse a tunnel to port 80
	t.Proxy = http.ProxyURL(via)
	t.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
		return p.judged(to, func() (net.Conn, error) {
			if via != nil {
				return dialUpstream(ctx, address)
			}
			return p.dialDirect(ctx, to)
		})
	}
	return t
}

// dial opens a stream to a target.
func (p *Proxy) dial(ctx context.Context, r *routes, to target) (net.Conn, error) {
	return p.judged(to, func() (net.Conn, error) {
		if via := r.upstream("https", to); via != nil {
			return r.through(ctx, via, to)
		}
		return p.dialDirect(ctx, to)
	})
}

func (p *Proxy) judged(to target, connect func() (net.Conn, error)) (net.Conn, error) {
	return p.track(to, func() (net.Conn, error) {
		if err := p.session.Judge(to.host, to.port); err != nil {
			return nil, refusal{err}
		}
		return connect()
	})
}

func (p *Proxy) dialDirect(ctx context.Context, to target) (net.Conn, error) {
	dialer := net.Dialer{Timeout: timeout}
	if !p.session.Open {
		dialer.Control = func(_, resolved string, _ syscall.RawConn) error { return mayResolve(to.host, resolved) }
	} else if strings.HasSuffix(to.host, ".localhost") { // which no name server is to decide
		to.host = "localhost"
	}
	return dialer.DialContext(ctx, "tcp", to.String())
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
