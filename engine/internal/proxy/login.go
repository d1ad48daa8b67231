package proxy

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"parallax/internal/lazy"
	"parallax/internal/secret"
)

// A login is a header for the requests that read under a path.
type login struct {
	under         string // ends in a slash
	header, value string
}

var (
	// queries are the requests that read, although they are posted.
	queries = lazy.Regexp(`/-/npm/v1/security/(?:audits|audits/quick|advisories/bulk)$|/git-upload-pack$`)
	// mints are where a registry answers a GET with a token.
	mints = lazy.Regexp(`(?i)/-/npm/v1/tokens|/api/npm/(?:auth|[^/]+/auth/[^/]+)/?$|/api/security/|/v2/token|/jwt/auth|/users/authenticate|/api/v1/api_key`)
)

func onlyReads(r *http.Request) bool {
	for name := range r.Header {
		if strings.Contains(strings.ToLower(name), "method") { // as in X-HTTP-Method-Override
			return false
		}
	}
	if r.URL.Query().Has("_method") || r.Header.Get("Upgrade") != "" || mints().MatchString(r.URL.Path) {
		return false
	}
	return r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodPost && queries().MatchString(r.URL.Path)
}

// isPlainPath takes a decoded path, and fails for one that a server might take for another.
func isPlainPath(path string) bool {
	return !strings.ContainsAny(path, "\\;%\x00") && !slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool {
		return part != "" && strings.Trim(part, ". \t") == ""
	})
}

// hasOwnLogin holds where the session has a secret of its own, as from the project's settings.
func hasOwnLogin(r *http.Request) bool {
	given := r.Header.Get("Authorization")
	if scheme, encoded, _ := strings.Cut(given, " "); strings.EqualFold(scheme, "Basic") {
		if plain, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			given = string(plain)
		}
	}
	return given != "" && !strings.Contains(given, secret.Withheld) && !strings.Contains(given, "${") // npm sends that for a missing variable
}

func (l *login) addTo(r *http.Request) {
	r.Host = r.URL.Host // another could lead to another site at the same address
	r.Header.Del("Authorization")
	r.Header.Set(l.header, l.value)
}

func (l *login) removeFrom(header http.Header) {
	header.Del("Set-Cookie")
	token := l.value[strings.LastIndexByte(l.value, ' ')+1:]
	for name, values := range header {
		if len(token) >= shortestToken && slices.ContainsFunc(values, func(v string) bool { return strings.Contains(v, token) }) {
			delete(header, name)
		}
	}
}

// shortestToken keeps a header from going that holds a short password by chance.
const shortestToken = 8
