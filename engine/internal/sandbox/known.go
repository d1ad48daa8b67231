package sandbox

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"parallax/engine/internal/hosts"
)

// knownHosts are those for which a session needs no approval. They are safe for concurrent use.
type knownHosts struct {
	mu      sync.Mutex
	trusted hosts.List      // its provider and the registries
	reached map[string]bool // whatever the port
}

func (k *knownHosts) trust(more hosts.List) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, pattern := range more {
		if len(k.trusted) < maxAddresses && !slices.Contains(k.trusted, pattern) {
			k.trusted = append(k.trusted, pattern)
		}
	}
}

func (k *knownHosts) trusts(host, port string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.trusted.Allows(host, port)
}

func (k *knownHosts) reach(host string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.reached) < maxAddresses {
		k.reached[host] = true
	}
}

func (k *knownHosts) trustedNames(port string, more hosts.List) []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Concat(k.trusted, more).Names(port)
}

// knows also holds for an address of one of the names, or of one that was reached, since that is all that a program without the proxy shows.
func (k *knownHosts) knows(ctx context.Context, host string, names []string) bool {
	k.mu.Lock()
	reached := k.reached[host]
	for name := range k.reached {
		names = append(names, name)
	}
	k.mu.Unlock()
	if ip, err := netip.ParseAddr(host); err == nil {
		return reached || anyLeadsTo(ctx, names, ip)
	}
	return reached || namesThisMachine(ctx, host)
}

// namesThisMachine goes by /etc/hosts alone, since a name server could answer otherwise next time.
func namesThisMachine(ctx context.Context, name string) bool {
	local := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, errors.ErrUnsupported }}
	addresses, err := local.LookupNetIP(ctx, "ip", name)
	return err == nil && !slices.ContainsFunc(addresses, func(ip netip.Addr) bool { return !ip.Unmap().IsLoopback() })
}

func anyLeadsTo(ctx context.Context, names []string, ip netip.Addr) bool {
	const patience, atOnce = 5 * time.Second, 32
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lookups, ctx := errgroup.WithContext(ctx)
	lookups.SetLimit(atOnce)
	for _, name := range names {
		lookups.Go(func() error {
			addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name) // a name that fails leads nowhere
			if slices.ContainsFunc(addresses, func(other netip.Addr) bool { return other.Unmap() == ip }) {
				return context.Canceled // which ends the others
			}
			return nil
		})
	}
	return lookups.Wait() != nil
}
