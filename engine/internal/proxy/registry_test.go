package proxy

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"parallax/internal/secret"
	"parallax/internal/stream"
	"parallax/ipc"
)

const token = "Bearer dummy-token"

// echo says what login it got, and tries to hand that back in its headers.
func echo(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Set-Cookie", "session=1")
	w.Header().Set("X-Seen", r.Header.Get("Authorization"))
	fmt.Fprint(w, r.Header.Get("Authorization"))
}

func pemOf(server *httptest.Server) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}

// clientOf starts a proxy, and trusts nothing but its authority.
func clientOf(t *testing.T, request *ipc.RouteRequest) *http.Client {
	p, err := Start(Session{
		Judge: func(_, _ string) error { return nil }, Owns: func(_, _ netip.AddrPort) bool { return false }, Redirected: func(_, _ string) {},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	reply, err := p.Route(request)
	if err != nil || len(reply.Problems) > 0 {
		t.Fatal(reply, err)
	}
	via, _ := url.Parse(p.URL)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(reply.Authority)
	return &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(via), TLSClientConfig: &tls.Config{RootCAs: roots}}}
}

func send(t *testing.T, client *http.Client, method, address string, header ...string) (*http.Response, string) {
	t.Helper()
	request, err := http.NewRequest(method, address, nil)
	if err != nil {
		t.Fatal(err)
	} else if len(header) > 0 {
		request.Header.Set(header[0], header[1])
	}
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response, string(body)
}

func loginAt(address string) []*ipc.RegistryLogin {
	return []*ipc.RegistryLogin{{Url: address, Header: "Authorization", Value: []byte(token)}}
}

func TestALoginIsAddedOnlyToReadsUnderItsPath(t *testing.T) {
	secure, plain, other := httptest.NewTLSServer(http.HandlerFunc(echo)), httptest.NewServer(http.HandlerFunc(echo)), httptest.NewServer(http.HandlerFunc(echo))
	defer secure.Close()
	defer plain.Close()
	defer other.Close()
	for _, server := range []*httptest.Server{secure, plain} {
		client := clientOf(t, &ipc.RouteRequest{Logins: loginAt(server.URL + "/npm"), Authorities: pemOf(secure)})
		for _, c := range []struct {
			method, path, want string
			header             []string
		}{
			{"GET", "/npm", token, nil},
			{"GET", "/npm/@a%2fb?x=1", token, nil},
			{"POST", "/npm/-/npm/v1/security/advisories/bulk", token, nil},
			{"GET", "/npm/a", token, []string{"Authorization", "Bearer " + secret.Withheld}},
			{"GET", "/npm/a", "own", []string{"Authorization", "own"}},
			{"PUT", "/npm/a", "", nil},
			{"POST", "/npm/a", "", nil},
			{"DELETE", "/npm/a", "", nil},
			{"GET", "/npm/a", "", []string{"X-HTTP-Method-Override", "PUT"}},
			{"GET", "/npm/a?_method=PUT", "", nil},
			{"GET", "/npm/-/npm/v1/tokens", "", nil},
			{"GET", "/npmx", "", nil},
			{"GET", "/", "", nil},
			{"GET", "/npm/../admin", "", nil},
			{"GET", "/npm/%2e%2e%2fadmin", "", nil},
			{"GET", "/npm/%252e%252e/admin", "", nil},
			{"GET", "/npm/..;/admin", "", nil},
		} {
			response, got := send(t, client, c.method, server.URL+c.path, c.header...)
			if got != c.want || got == token && response.Header.Get("Set-Cookie")+response.Header.Get("X-Seen") != "" {
				t.Errorf("%s %s%s %q came with %q, and the answer with %v", c.method, server.URL, c.path, c.header, got, response.Header)
			}
		}
		if _, got := send(t, client, "GET", other.URL+"/npm/a"); got != "" {
			t.Errorf("another port got %q", got)
		}
	}
}

func TestALoginGoesOnlyToAVerifiedRegistry(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(echo))
	server.Config.ErrorLog = quiet
	server.StartTLS()
	defer server.Close()
	logins := loginAt(server.URL)
	if response, got := send(t, clientOf(t, &ipc.RouteRequest{Logins: logins}), "GET", server.URL); response.StatusCode != http.StatusBadGateway || !strings.Contains(got, "certificate") {
		t.Error(response.Status, got)
	}
	logins[0].Unverified = true
	if _, got := send(t, clientOf(t, &ipc.RouteRequest{Logins: logins}), "GET", server.URL); got != token {
		t.Error(got)
	}
}

func TestTheAuthorityIsConstrained(t *testing.T) {
	for _, names := range [][]string{{"r.example"}, {"192.0.2.1"}} {
		_, authority, err := certify(names)
		if err != nil {
			t.Fatal(err)
		}
		block, _ := pem.Decode(authority)
		root, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprint(root.PermittedDNSDomainsCritical, root.PermittedDNSDomains, root.PermittedIPRanges)
		if got != "true [invalid r.example] [0.0.0.0/32]" && got != "true [invalid] [0.0.0.0/32 192.0.2.1/32]" {
			t.Errorf("for %s: %s", names, got)
		}
	}
}

// splice joins a connection to a server of the test, whatever host was asked for.
func splice(near net.Conn, server *httptest.Server) {
	if far, err := net.Dial("tcp", server.Listener.Addr().String()); err == nil {
		stream.Join(far, near)
	}
}

// socksProxy serves one connection, to example.com and without a password.
func socksProxy(t *testing.T, server *httptest.Server) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		defer near.Close()
		for _, turn := range [][2]string{{"\x05\x01\x00", "\x05\x00"}, {"\x05\x01\x00\x03\x0bexample.com\x01\xbb", "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00"}} {
			got := make([]byte, len(turn[0]))
			if _, err := io.ReadFull(near, got); err != nil || string(got) != turn[0] {
				return
			}
			fmt.Fprint(near, turn[1])
		}
		splice(near, server)
	}()
	return "socks5://" + listener.Addr().String()
}

func TestTheUsersProxyIsUsed(t *testing.T) {
	registry := httptest.NewTLSServer(http.HandlerFunc(echo)) // whose certificate is also for example.com
	defer registry.Close()
	corporate := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic dTpw":
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect:
			fmt.Fprint(w, "forwarded ", r.URL)
		default:
			near, _ := accept(w)
			splice(near, registry)
		}
	})
	plain, secure := httptest.NewServer(corporate), httptest.NewTLSServer(corporate)
	defer plain.Close()
	defer secure.Close()
	for _, c := range [][3]string{
		{"u:p@" + plain.Listener.Addr().String(), "https://example.com/a", token},
		{"u:p@" + plain.Listener.Addr().String(), "http://example.com/a", "forwarded http://example.com/a"},
		{"https://u:p@" + secure.Listener.Addr().String(), "https://example.com/a", token},
		{"https://u:p@" + secure.Listener.Addr().String(), "http://example.com/a", "forwarded http://example.com/a"},
		{socksProxy(t, registry), "https://example.com/a", token},
		{plain.URL, "https://example.com/a", "answers 407"},
	} {
		client := clientOf(t, &ipc.RouteRequest{Logins: loginAt("https://example.com/"), Authorities: pemOf(registry), Proxies: []*ipc.UpstreamProxy{{Url: c[0]}}})
		if _, got := send(t, client, "GET", c[1]); !strings.Contains(got, c[2]) {
			t.Errorf("%s gives %q by %s", c[1], got, c[0])
		}
	}
}

func TestWhichProxyIsForAHost(t *testing.T) {
	r := newRoutes(nil)
	for _, given := range []*ipc.UpstreamProxy{
		{Url: "tool", Hosts: []string{"r.example", "s.example:443"}}, {Url: "http://all", Scheme: "https", Except: "a.example, .b.example 192.0.2.0/24"},
	} {
		up, err := newUpstream(given)
		if err != nil {
			t.Fatal(err)
		}
		r.upstreams = append(r.upstreams, up)
	}
	for _, c := range [][3]string{
		{"https", "r.example", "all"}, {"http", "r.example", "tool"}, {"http", "x.example", ""}, {"https", "a.example", ""}, {"https", "x.b.example", ""},
		{"https", "xa.example", "all"}, {"https", "192.0.2.7", ""}, {"https", "localhost", ""}, {"https", "127.0.0.1", ""},
	} {
		got := ""
		if via := r.upstream(c[0], target{c[1], usualPorts[c[0]]}); via != nil {
			got = via.Host
		}
		if got != c[2] {
			t.Errorf("%s goes by %q", c, got)
		}
	}
}
