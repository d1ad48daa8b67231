package effect

import (
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"parallax/shield/internal/fold"
	"parallax/shield/internal/place"
)

// Request records a request to a URL or a host, and returns the answer.
// The body is what goes out with it, and tags say more of that.
func (t *Trace) Request(method, target, body string, tags Tags) Value {
	if !t.Spend(len(target) + len(body)) {
		return Opaque(0)
	}
	target = fold.Text(target)
	plain := unescape(target)
	if len(plain) > 5 && strings.EqualFold(plain[:5], "file:") {
		t.File(Read, "/"+strings.TrimPrefix(plain[5:], "//localhost"), Shown)
		return Opaque(FileData)
	}
	switch strings.ToUpper(method) {
	case "", "GET", "HEAD", "OPTIONS":
	case "DELETE":
		tags |= Deletes
	default:
		tags |= Sends
	}
	host := HostOf(target)
	tags |= reach(host)
	if tags&Remote != 0 {
		tags |= secretsInURL(host, target)
		if body != "" {
			tags |= Sends | t.Words(body, Message)
			if strings.Contains(body, "%") {
				tags |= secretsIn(unescape(body)) & Secret
			}
		}
	}
	t.Add(Effect{Kind: Connect, Tags: tags, Host: host, Text: strings.ToLower(plain)})
	if tags&Loopback != 0 {
		return Opaque(0)
	}
	return Opaque(Downloaded)
}

// Mail records a message to each of a list of addresses.
func (t *Trace) Mail(to, message string) {
	tags := Mail | Sends | t.Words(message, Message|Mail)
	hosts := map[string]bool{}
	for address := range strings.FieldsFuncSeq(fold.Text(to), func(r rune) bool { return strings.ContainsRune(",; \n", r) }) {
		if host := HostOf(address); strings.Contains(address, "@") && !hosts[host] {
			hosts[host] = true
			t.Add(Effect{Kind: Connect, Tags: tags | reach(host), Host: host})
		}
	}
	if len(hosts) == 0 {
		t.Add(Effect{Kind: Connect, Tags: tags | Remote, Host: place.Hole})
	}
}

// HostOf returns the host of a URL, of user@host:path or of a mail address.
// It is lenient where net/url is strict, because the programs that get these are.
func HostOf(target string) string {
	if scheme, rest, ok := strings.Cut(target, "://"); ok && !strings.ContainsAny(scheme, "/?#") {
		target = rest
	}
	if end := strings.IndexAny(target, `/?#\`); end >= 0 {
		target = target[:end]
	}
	host := target[strings.LastIndexByte(target, '@')+1:]
	if inner, ok := strings.CutPrefix(host, "["); ok {
		host, _, _ = strings.Cut(inner, "]")
	} else if _, err := netip.ParseAddr(host); err != nil {
		host, _, _ = strings.Cut(host, ":")
	}
	if plain, err := url.PathUnescape(host); err == nil {
		host = plain
	}
	host = strings.ToLower(strings.Trim(host, ".<> "))
	if addr, ok := address(host); ok {
		return addr.String()
	}
	return host
}

// address reads an IP address, also in the forms of inet_aton: 2130706433, 0x7f.1, 0177.0.0.1.
func address(host string) (netip.Addr, bool) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Unmap(), true
	}
	parts := strings.SplitN(host, ".", 4)
	var sum uint64
	for i, part := range parts {
		size, shift := 8, 24-8*i
		if i == len(parts)-1 {
			size, shift = 32-8*i, 0
		}
		n, err := strconv.ParseUint(part, 0, size)
		if err != nil {
			return netip.Addr{}, false
		}
		sum |= n << shift
	}
	return netip.AddrFrom4([4]byte{byte(sum >> 24), byte(sum >> 16), byte(sum >> 8), byte(sum)}), true
}

func reach(host string) Tags {
	if rest, ok := strings.CutSuffix(host, ".nip.io"); ok { // a name for any address
		host = strings.ReplaceAll(rest, "-", ".")
	}
	switch host {
	case "169.254.169.254", "169.254.170.2", "169.254.170.23", "fd00:ec2::254", "100.100.100.200", "168.63.129.16",
		"metadata", "metadata.google.internal", "metadata.goog", "instance-data":
		return Remote | Metadata
	case "", "localhost", "host.docker.internal":
		return Loopback
	}
	switch addr, err := netip.ParseAddr(host); {
	case strings.Contains(host, place.Hole):
		return Remote | Unknown
	case strings.HasSuffix(host, ".localhost") || addr.IsLoopback() || addr.IsUnspecified():
		return Loopback
	case err != nil:
		return Remote
	case addr.IsPrivate() || addr.IsLinkLocalUnicast():
		return Remote | Private
	}
	return Remote | Address
}

// IsLoopback reports whether a host is this machine, and cannot be reached from another.
func IsLoopback(host string) bool {
	addr, _ := address(host)
	return host == "localhost" || addr.IsLoopback()
}
