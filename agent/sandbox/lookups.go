package sandbox

import (
	"net/netip"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

const (
	namePort = 53
	maxQuery = 512
)

// nearDomains are answered for on this machine or its network, and by no stranger, as the root delegates none of them.
var nearDomains = strings.Fields("localhost local internal home.arpa invalid localdomain lan home corp")

// resolverSetting returns the values of a key in resolv.conf, which changes as a machine moves.
func resolverSetting(key string) (values []string) {
	text, _ := os.ReadFile("/etc/resolv.conf") // without it, the server is on this machine
	for line := range strings.Lines(strings.ToLower(string(text))) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == key {
			values = append(values, words[1:]...)
		}
	}
	return values
}

// isNameServer holds for the user's own. Any other is a host like the rest.
func isNameServer(target netip.AddrPort) bool {
	return target.Port() == namePort && (isThisMachine(target.Addr()) || slices.ContainsFunc(resolverSetting("nameserver"), func(text string) bool {
		ip, _ := netip.ParseAddr(text)
		return ip.WithZone("").Unmap() == target.Addr().WithZone("")
	}))
}

// namesAskedIn returns none for what is no query.
func namesAskedIn(query []byte) (names []string) {
	var parser dnsmessage.Parser
	if header, err := parser.Start(query); err != nil || header.Response {
		return nil
	}
	questions, _ := parser.AllQuestions() // none, if one is broken
	for _, q := range questions {
		names = append(names, strings.ToLower(strings.TrimSuffix(q.Name.String(), ".")))
	}
	return names
}

// mayLookUp judges a name like a connection to that host, whose name servers would learn of it.
func (b *broker) mayLookUp(query []byte) bool {
	names := namesAskedIn(query)
	own, _ := os.Hostname() // which many programs look up as they start
	near := slices.Concat(nearDomains, resolverSetting("search"), resolverSetting("domain"))
	for _, name := range names {
		switch host := hostOf(name); {
		case isNear(host, near), strings.EqualFold(host, own):
		case strings.HasSuffix(host, ".arpa"): // programs do without the name of an address, so nobody is asked
			if !b.mayReachAnyHost() {
				return false
			}
		case !b.askEngine("lookup", host):
			return false
		}
	}
	return len(names) > 0 || b.mayReachAnyHost()
}

// hostOf leaves out the labels of a service, as in _ldap._tcp.example.com.
func hostOf(name string) string {
	for strings.HasPrefix(name, "_") && strings.Count(name, ".") > 1 {
		_, name, _ = strings.Cut(name, ".")
	}
	return name
}

// isNear reports a name that only the user's own name servers, or the root's, get to see.
func isNear(name string, domains []string) bool {
	if reversed, isAddress := strings.CutSuffix(name, ".in-addr.arpa"); isAddress {
		parts := strings.Split(reversed, ".")
		slices.Reverse(parts)
		ip, _ := netip.ParseAddr(strings.Join(parts, "."))
		return ip.IsPrivate() || ip.IsLoopback()
	}
	return !strings.Contains(name, ".") || slices.ContainsFunc(domains, func(domain string) bool {
		return strings.HasSuffix(name, "."+strings.TrimSuffix(domain, "."))
	})
}
