package web

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"parallax/engine/internal/fit"
)

const (
	// addressesName is a file of the state directory that lists where the page was, newest first.
	addressesName = "addresses"

	maxSignposts           = 32
	maxSignpostConnections = 8
)

// signposts send a browser from the page's earlier addresses to its present one, so that a URL
// outlives a mount.
//
// To serve at the same port again would be simpler. But while the daemon is down, any process can
// answer there, and leave a service worker in the browser that would read the next link's code.
// So each start is a new origin, and the old ones never see a token.
type signposts struct {
	state     *os.Root // nil if the settings fix the port, which then never moves
	addresses []string
	listeners []net.Listener
	server    http.Server
}

// takeEarlierPorts passes over those that are in use.
func takeEarlierPorts(state *os.Root, setting string) *signposts {
	if !strings.HasSuffix(setting, ":0") {
		return &signposts{}
	}
	text, _ := state.ReadFile(addressesName) // there is none at the first start
	p := &signposts{state: state, addresses: fit.First(strings.Fields(string(text)), maxSignposts)}
	for _, address := range p.addresses {
		parsed, err := netip.ParseAddrPort(address)
		if err != nil || !parsed.Addr().IsLoopback() {
			continue
		}
		if listener, err := net.Listen("tcp", address); err == nil {
			p.listeners = append(p.listeners, netutil.LimitListener(listener, maxSignpostConnections))
		}
	}
	return p
}

// pointTo serves until close, and adds the present address to those of the next start.
func (p *signposts) pointTo(address string) {
	if p.state == nil {
		return
	}
	p.server.Handler, p.server.ReadTimeout, p.server.MaxHeaderBytes = redirect(address), 10*time.Second, 64<<10
	p.server.SetKeepAlivesEnabled(false)
	for _, listener := range p.listeners {
		go p.server.Serve(listener) //nolint:errcheck // it ends when the server is closed
	}
	all := append([]string{strings.TrimPrefix(address, "http://")}, p.addresses...)
	if err := p.state.WriteFile(addressesName, []byte(strings.Join(all, "\n")+"\n"), 0o600); err != nil {
		slog.Warn("the page's URLs will not outlive this mount", "cause", err)
	}
}

// redirect leaves the fragment to the browser, which keeps it. It leads no call of the API on,
// as the token that came with that has ended.
func redirect(address string) http.HandlerFunc {
	const moved = `{"error":"moved","message":"the API has been started again, at another address","hint":"\"parallax ui --json\" prints it"}` + "\n"
	return func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if request.URL.Path == "/" {
			http.Redirect(w, request, address+"/", http.StatusFound)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusGone)
		_, _ = io.WriteString(w, moved) // it fails only if the caller has gone
	}
}

func (p *signposts) close() {
	_ = p.server.Close() // nothing is lost with it
	for _, listener := range p.listeners {
		_ = listener.Close() // Serve may not have begun
	}
}
