package effect

import (
	"slices"
	"strings"

	"parallax/internal/lazy"
	"parallax/internal/secret"
	"parallax/shield/internal/fold"
	"parallax/shield/internal/place"
)

// A Fetch is a request of a web client, by the parts that may carry a secret.
type Fetch struct {
	Method  string
	URL     Value
	Headers []Value // each as "name: value"; and parts of the query that are given apart
	Logins  []Value
	Body    Value
	Tags    Tags
}

var loginHeader = lazy.Regexp(`(?i)^\s*[\w-]*(auth|key|token|secret|cookie)[\w-]*\s*:`)

// Fetch records a request, and returns the answer. A token that is shown to its own service is no secret to it.
// One in the body always is, since a service may publish that.
func (t *Trace) Fetch(f Fetch) Value {
	host := HostOf(fold.Text(f.URL.Text))
	tags := f.Tags | f.Body.Taint
	if reach(host)&Remote != 0 {
		login, address := SplitLogin(f.URL)
		tags |= t.shown(host, Value{Taint: address.Taint}, address.Text, false) | t.shown(host, login, login.Text, true)
		for _, v := range f.Logins {
			tags |= t.shown(host, v, v.Text, true)
		}
		for _, v := range f.Headers {
			tags |= t.shown(host, v, v.Text, loginHeader().MatchString(v.Text))
		}
	}
	return t.Request(f.Method, f.URL.Text, f.Body.Text, tags&^Downloaded)
}

// SplitLogin takes "user:password@" out of a URL. The URL's secret is taken to be there, unless the login is all plain text and the rest is not.
func SplitLogin(url Value) (login, rest Value) {
	start := 0
	if at := strings.Index(url.Text, "://"); at >= 0 && !strings.ContainsAny(url.Text[:at], "/?#") {
		start = at + len("://")
	}
	authority := url.Text[start:]
	if end := strings.IndexAny(authority, `/?#\`); end >= 0 {
		authority = authority[:end]
	}
	end := strings.LastIndexByte(authority, '@')
	if end < 0 {
		return Value{}, url
	}
	login, rest = Value{Text: authority[:end]}, Value{Text: url.Text[:start] + url.Text[start+end+1:], Taint: url.Taint}
	if !login.Known() || rest.Known() {
		login.Taint, rest.Taint = url.Taint&Secret, url.Taint&^Secret
	}
	return login, rest
}

// shown returns the tags of showing a value to a host. Whole is the text in which a variable's secret would stand.
func (t *Trace) shown(host string, v Value, whole string, isLogin bool) Tags {
	if !t.Spend(len(whole)) {
		return 0
	}
	own, tags := serviceAt(host), v.Taint
	if tags&Secret != 0 {
		names := t.secretsNamed(whole)
		all := func(holds func(string) bool) bool {
			return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !holds(name) })
		}
		// A service publishes no login, so there one variable of its own is enough.
		if all(own.owns) || isLogin && slices.ContainsFunc(names, own.owns) {
			tags &^= Secret
		}
		isLogin = isLogin || all(func(name string) bool { return namedAfter(name, host) })
	}
	if text := unescape(own.withoutTokens(v.Text)); text != "" {
		tags |= secretsIn(text+"\n"+own.withoutTokens(fold.Embedded(text))) & Secret
	}
	if isLogin && tags&Secret != 0 {
		return tags&^Secret | Login
	}
	return tags
}

// namedAfter reports whether a variable seems to be meant for a host, as ACME_TOKEN for api.acme.example.
func namedAfter(variable, host string) bool {
	first, _, _ := strings.Cut(strings.ToLower(variable), "_")
	labels := strings.Split(host, ".")
	return len(first) > len("api") && len(labels) > 1 && strings.HasPrefix(labels[len(labels)-2], first)
}

// UseSecret notes that the intent uses the secret in a variable, and returns what is known of it.
func (t *Trace) UseSecret(name string) Value {
	if !slices.Contains(t.secrets, name) && t.Spend(len(t.secrets)) {
		t.secrets = append(t.secrets, name)
	}
	return Opaque(Secret)
}

// secretsNamed lists the variables whose secrets a text may hold. A taint does not say which, so all that the intent has used count.
func (t *Trace) secretsNamed(text string) []string {
	const shortest = 8
	names := slices.Clone(t.secrets)
	for name, value := range t.Env {
		if len(value) >= shortest && strings.Contains(text, value) && secret.IsName(name) {
			names = append(names, name)
		}
	}
	return names
}

// secretsInURL looks past the login. Words in a path often name a secret, so there only a sure one counts.
func secretsInURL(host, url string) Tags {
	const longestCursor = 24 // pages of results are often numbered in base64
	_, address := SplitLogin(Value{Text: url})
	page, query, _ := strings.Cut(unescape(serviceAt(host).withoutTokens(address.Text)), "?")
	hidden := fold.Embedded(strings.ReplaceAll(page, "/", " ") + " " + query)
	tags := secretsIn(query+"\n"+hidden) | secretsIn(page+"\n"+fold.Embedded(joinedLabels(page)))&Secret
	if len(hidden) > longestCursor {
		tags |= Sensitive
	}
	return tags
}

// joinedLabels returns what stands before the domain of a URL, without the dots that a long message needs there.
func joinedLabels(url string) string {
	if _, rest, ok := strings.Cut(url, "://"); ok {
		url = rest
	}
	host, _, _ := strings.Cut(url, "/")
	labels := slices.DeleteFunc(strings.Split(host, "."), func(label string) bool { return strings.Contains(label, place.Hole) })
	return strings.Join(labels[:max(len(labels)-2, 0)], "")
}

var escape = lazy.Regexp(`%(25)?[0-9a-fA-F]{2}`)

// unescape undoes percent-encoding, also where it is doubled. Unlike net/url, it passes over a stray percent sign.
func unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	return escape().ReplaceAllStringFunc(text, func(code string) string {
		plain, _ := fold.Hex(code[len(code)-2:])
		return plain
	})
}
