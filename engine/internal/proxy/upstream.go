package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
	socks "golang.org/x/net/proxy"

	"parallax/engine/internal/hosts"
	"parallax/ipc"
)

// An upstream is a proxy of the user's own.
type upstream struct {
	url    *url.URL
	scheme string
	hosts  hosts.List // nil for all
	// unlessExcepted returns nil for loopback, and for what NO_PROXY names.
	unlessExcepted func(*url.URL) (*url.URL, error)
}

func newUpstream(given *ipc.UpstreamProxy) (upstream, error) {
	address := given.Url
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return upstream{}, errors.New("a proxy in your variables or settings is no URL") // which may hold a password
	} else if usualPorts[u.Scheme] == "" {
		return upstream{}, fmt.Errorf("your proxy %s is not one of http, https or socks5", u.Host)
	}
	config := httpproxy.Config{HTTPProxy: "http://proxy", HTTPSProxy: "http://proxy", NoProxy: strings.Join(strings.Fields(given.Except), ",")}
	up := upstream{url: u, scheme: given.Scheme, unlessExcepted: config.ProxyFunc()}
	if len(given.Hosts) > 0 {
		up.hosts = hosts.ParseValid(given.Hosts)
	}
	return up, nil
}

// upstream returns nil for a target that is reached directly.
func (r *routes) upstream(scheme string, to target) *url.URL {
	for _, up := range slices.Backward(r.upstreams) {
		if up.scheme != "" && up.scheme != scheme || up.hosts != nil && !up.hosts.Allows(to.host, to.port) {
			continue
		} else if via, _ := up.unlessExcepted(&url.URL{Scheme: scheme, Host: to.String()}); via != nil && !hosts.IsLoopback(to.host) {
			return up.url
		}
		break
	}
	return nil
}

func dialUpstream(ctx context.Context, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("reach your proxy: %w", err)
	}
	return conn, nil
}

// through opens a stream by way of the user's proxy, which also looks the name up.
func (r *routes) through(ctx context.Context, via *url.URL, to target) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if strings.HasPrefix(via.Scheme, "socks5") {
		dialer, err := socks.FromURL(via, socks.Direct)
		if err != nil {
			return nil, err
		}
		return dialer.(socks.ContextDialer).DialContext(ctx, "tcp", to.String())
	}
	at, err := targetOf(via)
	if err != nil {
		return nil, err
	}
	conn, err := dialUpstream(ctx, at.String())
	if err != nil {
		return nil, err
	} else if via.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: at.host, RootCAs: r.authorities()})
	}
	tunnel, err := askForTunnel(conn, via.User, to)
	if err != nil {
		_ = conn.Close() // the first failure says more
		return nil, fmt.Errorf("your proxy %s: %w", at, err)
	}
	return tunnel, nil
}

func askForTunnel(conn net.Conn, user *url.Userinfo, to target) (net.Conn, error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to.String()}, Host: to.String(), Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := errors.Join(conn.SetDeadline(time.Now().Add(timeout)), request.Write(conn)); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request)
	if err != nil {
		return nil, err
	} else if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("it answers %d for %s", response.StatusCode, to)
	}
	return newBufferedConn(conn, reader), conn.SetDeadline(time.Time{})
}
