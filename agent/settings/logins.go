package settings

import (
	"cmp"
	"encoding/base64"
	"net"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"parallax/internal/lazy"
)

// A Login is the header that a registry wants of the requests under its URL.
type Login struct {
	URL, Header, Value string
	// Unverified says that the user's tool does not check the registry's certificate.
	Unverified bool
}

// A Proxy is one of the user's own.
type Proxy struct {
	URL    string
	Scheme string   // of the requests that it is for, if not all
	Hosts  []string // that it is for, if not all
	Except string   // as in NO_PROXY
}

// An account is all that a tool's settings say under one name.
type account struct {
	name   string
	values [plain]string
	urls   []string // also those that a later file overrides, as the tool may not read that one
}

// findings are the accounts of one tool.
type findings struct{ accounts []*account }

// fold gives a name the spelling that a file and a variable share.
func fold(name string) string {
	if strings.Contains(name, "//") {
		return name
	}
	return strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToLower(name))
}

func (f *findings) account(name string) *account {
	i := slices.IndexFunc(f.accounts, func(a *account) bool { return fold(a.name) == fold(name) })
	if i < 0 {
		i, f.accounts = len(f.accounts), append(f.accounts, &account{name: name})
	}
	return f.accounts[i]
}

var urlsIn = lazy.Regexp(`(?i)https?://[^\s,|"']+`)

func (f *findings) add(meaning role, name, value string) {
	a := f.account(name)
	switch meaning {
	case registry:
		a.urls = append(a.urls, urlsIn().FindAllString(value, -1)...)
		a.values[meaning] = value
	case insecureHost:
		a.values[meaning] += " " + value
	default:
		a.values[meaning] = value
	}
}

func basicOf(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// login has no value if the account has none that can be sent.
func (a *account) login() Login {
	l, v := Login{Header: "Authorization"}, a.values
	decoded, _ := base64.StdEncoding.DecodeString(v[base64Password]) // npm would send rubbish
	switch plain := cmp.Or(v[password], string(decoded)); {
	case v[headerName] != "" && v[headerValue] != "":
		l.Header, l.Value = v[headerName], v[headerValue]
	case v[bearer] != "":
		l.Value = "Bearer " + v[bearer]
	case v[rawToken] != "":
		l.Value = v[rawToken]
	case v[basic] != "" && !strings.Contains(v[basic], ":"):
		l.Value = "Basic " + v[basic]
	case v[basic] != "" || v[pair] != "":
		name, word, _ := strings.Cut(cmp.Or(v[basic], v[pair]), ":")
		l.Value = basicOf(name, word)
	case plain != "":
		l.Value = basicOf(v[user], plain)
	}
	return l
}

func parse(address string) *url.URL {
	u, err := url.Parse(address)
	if err != nil {
		u, err = url.Parse(withoutLogins(address))
	}
	if err != nil || u.Hostname() == "" {
		return nil
	}
	u.Scheme, u.Host = strings.ToLower(u.Scheme), strings.ToLower(u.Host)
	return u
}

func hostPort(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
}

// addresses returns the registries of an account. A login goes unencrypted only where the user
// has said so, or to this machine.
func (r *reader) addresses(a *account) (all []*url.URL) {
	urls := a.urls
	if r.address != nil && r.address(a.name) != "" {
		urls = []string{r.address(a.name)}
	}
	for _, address := range urls {
		u := parse(address)
		if u == nil {
			continue
		} else if u.Scheme == "" {
			if u.Scheme = "https"; r.usesHTTP(u.Host) {
				u.Scheme = "http"
			} else if isLoopback(u.Hostname()) {
				all = append(all, &url.URL{Scheme: "http", Host: u.Host, Path: u.Path})
			}
		}
		all = append(all, u)
	}
	return all
}

func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return host == "localhost" || ip.IsLoopback()
}

func (r *reader) usesHTTP(host string) bool {
	return slices.ContainsFunc(r.found.accounts, func(a *account) bool {
		return slices.ContainsFunc(a.urls, func(address string) bool {
			u := parse(address)
			return u != nil && u.Scheme == "http" && u.Host == host
		})
	})
}

// conclude pairs the tool's registries with their logins.
func (r *reader) conclude(netrc func() *findings) {
	hosts := strings.Fields(r.hosts)
	for _, a := range r.found.accounts {
		for _, u := range r.addresses(a) {
			hosts = append(hosts, hostPort(u))
			l := r.loginAt(u, a, netrc)
			if l.Value == "" {
				continue
			}
			l.Unverified = r.skipsCheck(u)
			for _, root := range r.roots(u.Path) {
				l.URL = (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: root}).String()
				r.Logins = append(r.Logins, l)
			}
		}
	}
	r.Hosts = append(r.Hosts, hosts...)
	if address := r.ownProxy(); address != "" && len(hosts) > 0 {
		except := strings.NewReplacer("|", ",", "*.", ".").Replace(r.found.account("").values[noProxy])
		r.Proxies = append(r.Proxies, Proxy{URL: address, Hosts: hosts, Except: cmp.Or(except, r.variable("no_proxy"), r.variable("NO_PROXY"))})
	}
}

// loginAt gives a name's login only to the registry that the name stands for in the end.
func (r *reader) loginAt(u *url.URL, a *account, netrc func() *findings) (l Login) {
	if u.User != nil {
		word, _ := u.User.Password()
		return Login{Header: "Authorization", Value: basicOf(u.User.Username(), word)}
	}
	if len(a.urls) == 0 || slices.ContainsFunc(urlsIn().FindAllString(a.values[registry], -1), func(last string) bool { return parse(last) != nil && *parse(last) == *u }) {
		if l = a.login(); l.Value == "" && a.values[alias] != "" {
			l = r.found.account(a.values[alias]).login()
		}
	}
	if l.Value == "" && r.netrc {
		if l = netrc().account(u.Host).login(); l.Value == "" {
			l = netrc().account(u.Hostname()).login()
		}
	}
	return l
}

// roots returns the paths under which a registry's files lie. An index at the top of a host
// gets the usual folders beside it, and not the whole host.
func (r *reader) roots(at string) []string {
	at = path.Clean("/" + at)
	above := at
	for r.index && slices.Contains([]string{"simple", "+simple", "index", "index.json", "v3"}, path.Base(above)) {
		above = path.Dir(above)
	}
	if above != "/" || at == "/" {
		return []string{above}
	}
	return []string{at, "/packages", "/files", "/download", "/dl", "/crates", "/api/package", "/api/v1/crates", "/v3"}
}

func (r *reader) skipsCheck(u *url.URL) bool {
	general := r.found.account("").values
	return strings.EqualFold(general[unverified], "false") ||
		slices.ContainsFunc(strings.Fields(general[insecureHost]), func(host string) bool { return host == u.Host || host == u.Hostname() })
}

// ownProxy returns the one that the tool's settings name, whole or in parts.
func (r *reader) ownProxy() string {
	part := func(name string) string { return r.found.account(name).values[proxyPart] }
	if part("host") == "" || part("active") == "false" {
		whole := r.found.account("").values[proxyURL]
		if whole == "false" || whole == "null" {
			return ""
		}
		return whole
	}
	u := url.URL{Scheme: "http", Host: net.JoinHostPort(part("host"), cmp.Or(part("port"), "8080"))}
	if part("user") != "" {
		u.User = url.UserPassword(part("user"), part("password"))
	}
	return u.String()
}
