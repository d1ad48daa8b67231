// Package hosts owns the patterns that say where a confined session may connect.
package hosts

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Pattern is a name, "*." and a name, or an IP address, with or without a port.
type Pattern struct{ host, port string }

const maxName = 253

var isName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`).MatchString

// Fold gives a host the one spelling that all its forms share, or "" if it is none.
func Fold(host string) string {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Unmap().WithZone("").String()
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	if len(host) <= maxName && isName(host) {
		return host
	}
	return ""
}

// Parse reads a pattern.
func Parse(text string) (Pattern, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port, err = strings.Trim(text, "[]"), "", nil
	} else {
		var number uint64
		number, err = strconv.ParseUint(port, 10, 16)
		port = strconv.FormatUint(number, 10)
	}
	name, wild := strings.CutPrefix(host, "*.")
	host = Fold(name)
	if host == "" || err != nil {
		return Pattern{}, fmt.Errorf("%.80q is not a host, such as example.com, *.example.com or 192.0.2.1:8080", text)
	} else if wild {
		host = "*." + host
	}
	return Pattern{host, port}, nil
}

func (p Pattern) String() string {
	if p.port == "" {
		return p.host
	}
	return net.JoinHostPort(p.host, p.port)
}

// A List allows what any of its patterns does.
type List []Pattern

// ParseValid leaves out what is no pattern.
func ParseValid(texts []string) List {
	list := List{}
	for _, text := range texts {
		if pattern, err := Parse(text); err == nil {
			list = append(list, pattern)
		}
	}
	return list
}

// Names returns the hosts that are allowed on a port, other than by a wildcard.
func (l List) Names(port string) (names []string) {
	for _, p := range l {
		if (p.port == "" || p.port == port) && !strings.HasPrefix(p.host, "*") {
			names = append(names, p.host)
		}
	}
	return names
}

// IsLoopback takes a host as Fold spells it.
func IsLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || ip.IsUnspecified() || host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// AnyPort is the port of a host that is only looked up.
const AnyPort = "*"

// Address leaves out AnyPort.
func Address(host, port string) string {
	if port == AnyPort {
		return host
	}
	return net.JoinHostPort(host, port)
}

// Allows takes a host as Fold spells it.
func (l List) Allows(host, port string) bool {
	_, notIP := netip.ParseAddr(host)
	return slices.ContainsFunc(l, func(p Pattern) bool {
		switch suffix, wild := strings.CutPrefix(p.host, "*"); {
		case p.port != "" && p.port != port && port != AnyPort:
			return false
		case wild:
			return notIP != nil && strings.HasSuffix(host, suffix)
		case p.host == "localhost":
			return host == p.host || host == "127.0.0.1" || host == "::1"
		}
		return host == p.host
	})
}
