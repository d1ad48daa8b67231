// Package secret owns the shapes of tokens, keys and passwords in text.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"parallax/internal/lazy"
)

// A shape's secret is the group that took part in the match, or else the whole match.
type shape struct {
	hints   []string // the text, in lower case, holds one of them if the pattern can match
	pattern func() *regexp.Regexp
	certain bool // what it matches is hardly ever anything else
}

const (
	secretName = `(?:passw(?:or)?d|passphrase|[_-]pass|[_-]pwd|secret|token|credentials?|(?:api|access|account|private|secret|signing|encryption|master)[_-]?key)`
	value      = `(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'&;|,)}]+))`
)

func newShape(certain bool, hints, pattern string) shape {
	return shape{strings.Fields(hints), lazy.Regexp(pattern), certain}
}

var shapes = sync.OnceValue(func() []shape {
	return []shape{
		newShape(true, "-----begin", `(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|$)`),
		newShape(true, "akia asia aiza ya29.", `\b(?:A[KS]IA[0-9A-Z]{12,}|AIza[\w-]{30,}|ya29\.[\w-]{20,})`),
		newShape(true, "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat-", `\b(?:gh[pousr]_|github_pat_|glpat-)[\w-]{12,}`),
		newShape(true, "sk- k_live_ k_test_ whsec_", `\b(?:sk-[\w-]{16,}|(?:[sr]k_(?:live|test)|whsec)_\w{8,})`),
		newShape(true, "xox xapp- hooks.slack", `\b(?:xox[a-z]|xapp)-[\w-]{10,}|hooks\.slack\.com/services/([\w/]+)`),
		newShape(true, "npm_ pypi- hf_ sg. dop_v1 hvs. age-secret", `\b(?:(?:npm|hf|dop_v1)_[A-Za-z0-9]{30,}|(?:pypi-|hvs\.|AGE-SECRET-KEY-)[\w-]{40,}|SG\.[\w-]{16,}\.[\w-]{16,})`),
		newShape(true, "eyj", `\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`),
		newShape(true, "$1$ $5$ $6$ $y$ $2", `\w:(\$(?:[156y]|2[aby])\$[\w./$]{4,})`),
		newShape(true, "://", `://[^\s/:@]*:([^\s/]+)@`),
		newShape(false, "://", `://([\w-]{20,})@`),
		newShape(false, "authorization cookie", `(?i)\b(?:authorization|cookie)["']?\s*[:=]\s*["']?(?:(?:bearer|basic|token) +)?([^"'\n]+)`),
		newShape(false, "bearer", `(?i)\bbearer +([\w.~+/=-]{8,})`),
		newShape(false, "pass pwd secret token credential key", `(?i)`+secretName+`(?:[_-](?:key|id|base))?\\?["']?[ \t]*[:=][ \t]*`+value),
		newShape(false, "pass secret token key", `(?i)(?:\s--?[\w-]*|_)`+secretName+` +`+value),
		newShape(false, "key= sig= signature= auth= code=", `(?i)[?&](?:key|sig|[\w-]*signature|auth|code)=([^\s&"']+)`),
		newShape(false, "curl", `\s(?:-u|--user|--proxy-user)[ =]?["']?[^\s:"']+:([^\s"']+)`),
		newShape(false, "mysql mariadb", `\b(?:mysql|mariadb)[^\n|;&]*?\s-p`+value),
		newShape(false, "sshpass login mongo redis-cli", `\b(?:(?:sshpass|login|mongo\w*)\b[^\n|;&]*?\s-p|redis-cli[^\n|;&]*?\s-a) *`+value),
		newShape(false, "password passphrase", `(?i)\bpass(?:word|phrase) is:? +(\S*[\d!@#$%]\S*)`),
		newShape(false, "identified password", `(?i)\b(?:identified by|password) +'([^'\n]+)'`),
	}
})

type span struct {
	start, end int
	lead       int // where the name before it starts
	certain    bool
}

func find(text string, shapes []shape) (spans []span) {
	lower := strings.ToLower(text)
	for _, s := range shapes {
		if !slices.ContainsFunc(s.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			continue
		}
		for _, at := range s.pattern().FindAllStringSubmatchIndex(text, -1) {
			found := span{at[0], at[1], at[0], s.certain}
			for i := 2; i < len(at); i += 2 {
				if at[i] >= 0 {
					found.start, found.end = at[i], at[i+1]
				}
			}
			if !isReference(text[found.start:found.end]) {
				spans = append(spans, found)
			}
		}
	}
	return spans
}

// isReference reports whether a value only names the variable that holds the secret.
func isReference(value string) bool {
	name, ok := strings.CutPrefix(value, "$")
	return ok && (strings.HasPrefix(name, "(") || strings.Trim(name, "{}_ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "")
}

// Holds reports whether text holds what is surely a secret, and what may be one.
func Holds(text string) (surely, maybe bool) {
	const shortest = 6
	for _, s := range find(text, shapes()) {
		surely = surely || s.certain
		maybe = maybe || s.certain || s.end-s.start >= shortest
	}
	return surely, maybe
}

// IsName reports whether an environment variable of this name is likely to hold a secret.
func IsName(name string) bool {
	if name == "TOKEN" { // in lower case it is as often a parser's
		return true
	}
	name = strings.ToUpper(name)
	return slices.ContainsFunc([]string{"SECRET", "_TOKEN", "PASSWORD", "PASSWD", "_PASS", "API_KEY", "APIKEY", "ACCESS_KEY",
		"ACCESS_KEY_ID", "SECRET_KEY", "SECRET_KEY_BASE", "PRIVATE_KEY", "DATABASE_URL", "_PAT", "ROLE_KEY", "SERVICE_KEY", "MASTER_KEY",
		"ENCRYPTION_KEY", "SIGNING_KEY", "DEPLOY_KEY", "STRIPE_KEY", "OPENAI_KEY"}, func(end string) bool { return strings.HasSuffix(name, end) })
}
