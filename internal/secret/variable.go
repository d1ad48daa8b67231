package secret

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"parallax/internal/lazy"
)

// Variable returns what is left of an environment variable without its secrets, and whether
// anything is. A web address or a list of options loses only the secret: without the whole,
// a tool would fall back to a public registry, or go around a proxy.
func Variable(name, value string) (rest string, kept bool) {
	words, ofGit := wordsOf(name), strings.HasPrefix(name, "GIT_CONFIG_") // git fails if one of those is missing
	switch {
	case strings.HasPrefix(name, "BASH_FUNC_"): // code, which names secrets far more often than it holds one
		return value, !slices.ContainsFunc(tokensIn(value), func(s span) bool { return s.certain })
	case strings.HasPrefix(name, "NEXT_PUBLIC_") || strings.HasPrefix(name, "EXPO_PUBLIC_"): // built into a page for all to see
		return value, true
	case !ofGit && isSecretName(words, value):
		return "", false
	}
	rest, onlyWeb := withoutURLLogins(value)
	if hasAny(words, "PROXY DSN") && !strings.Contains(rest, "://") && bareLogin().MatchString(rest) {
		rest, onlyWeb = rest[strings.LastIndex(rest, "@")+1:], false
	}
	spans := tokensIn(rest)
	if len(spans) == 0 && onlyWeb {
		return rest, true
	} else if !hasAny(words, settingWords) && !ofGit {
		return "", false
	}
	return replaceSpans(rest, spans, "withheld"), true
}

var variablePattern = lazy.Regexp(`^[A-Za-z_*][\w*./:@-]{0,199}$`)

// IsVariablePattern reports whether text is a variable's name, perhaps with *, and not a token given by mistake.
func IsVariablePattern(text string) bool {
	return variablePattern().MatchString(text) && len(tokensIn(text)) == 0
}

// The words of names, in capitals.
const (
	// These mean a secret, as do longer words that end in them, such as PGPASSWORD.
	secretEndings = "PASSWORD PASSWD PASSPHRASE SECRET TOKEN APIKEY"
	secretWords   = "PASS PAT CREDENTIAL CREDENTIALS CREDS SECRETS MNEMONIC SSHPASS"
	keyKinds      = "API ACCESS PRIVATE MASTER ENCRYPTION ACCOUNT DEPLOY LICENSE"
	// These mean one if the value looks made by a machine.
	vagueWords = "KEY KEYS AUTH AUTHORIZATION TOKENS COOKIE SALT"
	// After a word for a secret, these say that the variable is only about it.
	aboutWords = `FILE FILES PATH DIR NAME ARN URL URI ENDPOINT HOST PORT SOCK SOCKET TYPE METHOD MODE FORMAT SOURCE STORE BACKEND PROVIDER PROVIDERS
		HELPER COMMAND CMD PROMPT LIMIT LENGTH SIZE COUNT BUDGET TTL TIMEOUT EXPIRY EXPIRES EXPIRATION ENABLED DISABLED DETECTION USER USERNAME VERSION`
	// These name a key or a token that opens nothing.
	harmlessWords = "PUBLIC PUB PUBLISHABLE GPG CACHE PROJECT STEP STARSHIP ACTIVATION"
	settingWords  = "PROXY GOPROXY INDEX REGISTRY MIRROR OPTS OPTIONS ARGS FLAGS GOFLAGS MAKEFLAGS"
)

// wordsOf splits at signs, and where a capital follows a small letter.
func wordsOf(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if !unicode.IsLetter(r) || unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		if previous = r; unicode.IsLetter(r) {
			spaced.WriteRune(unicode.ToUpper(r))
		}
	}
	return strings.Fields(spaced.String())
}

func hasAny(words []string, list string) bool {
	for listed := range strings.FieldsSeq(list) {
		if slices.Contains(words, listed) {
			return true
		}
	}
	return false
}

func isSecretName(words []string, value string) bool {
	if hasAny(words, "WEBHOOK") && strings.HasPrefix(value, "https://") { // its address is all that it takes
		return true
	}
	for i, word := range words {
		before, after := words[max(i-1, 0):i], words[i+1:]
		sure := slices.ContainsFunc(strings.Fields(secretEndings), func(end string) bool { return strings.HasSuffix(word, end) }) ||
			hasAny(words[i:i+1], secretWords) || word == "KEY" && hasAny(before, keyKinds) || word == "PWD" && i > 0 || word == "SESSION" && hasAny(before, "BW OP")
		switch {
		case !sure && !hasAny(words[i:i+1], vagueWords), hasAny(after, aboutWords), isSwitch(value), isFileName(value):
		case sure && (len(after) == 0 || strings.Trim(value, "0123456789") != "") && !hasAny(before, "PUBLIC ACTIVATION"):
			return true
		case !sure && len(after) == 0 && !hasAny(words, harmlessWords) && isOpaque(value):
			return true
		}
	}
	return false
}

func isSwitch(value string) bool {
	return slices.Contains([]string{"", "0", "1", "true", "false", "yes", "no", "on", "off", "none", "auto"}, strings.ToLower(value))
}

// isFileName wants a plain first folder, since a key in base64 may begin with a slash.
func isFileName(value string) bool {
	first, rest, found := strings.Cut(value, "/")
	if first == "" {
		first, _, _ = strings.Cut(rest, "/")
		return len(first) > 1 && (first == "Users" || strings.Trim(first, "abcdefghijklmnopqrstuvwxyz_.-") == "") && !strings.Contains(value, "\n")
	}
	return found && (first == "~" || first == "." || first == "..")
}

func isOpaque(value string) bool {
	const shortest = 16
	return len(value) >= shortest && (strings.ContainsAny(value, "0123456789") || value != strings.ToLower(value) && value != strings.ToUpper(value))
}

var (
	// A password may hold a slash that should have been escaped. A port cannot be taken for one.
	urlLogin  = lazy.Regexp(`([a-zA-Z][\w+.-]*)://([^\s/]*|[\w.-]+:\d*[^\d\s@/,][^\s@,]*)@(sha\d+:)?`)
	bareLogin = lazy.Regexp(`^[^\s:@]+:\S+@`)
)

// withoutURLLogins also reports whether all the logins that it took were in web addresses.
func withoutURLLogins(value string) (rest string, onlyWeb bool) {
	const shortestToken = 20
	if !strings.Contains(value, "@") || !strings.Contains(value, "://") {
		return value, true
	}
	onlyWeb = true
	rest = urlLogin().ReplaceAllStringFunc(value, func(match string) string {
		parts := urlLogin().FindStringSubmatch(match)
		scheme, login, digest := parts[1], parts[2], parts[3]
		if user, password, _ := strings.Cut(login, ":"); digest != "" || isReference(password) || password == "" && len(user) < shortestToken {
			return match
		}
		onlyWeb = onlyWeb && (strings.Contains(scheme, "http") || strings.HasPrefix(scheme, "socks"))
		return scheme + "://"
	})
	return rest, onlyWeb
}

// embedded are the secrets in connection strings, options, headers and JSON.
var embedded = []shape{
	newShape(false, "pass pwd= secret token key= sig=",
		`(?i)(?:passw(?:or)?d|passphrase|storepass|;pwd|secret|token|(?:api|access|account)[_-]?key|[?&;]sig)=["']?([^\s"'&;,:$/][^\s"'&;,]{5,})`),
	newShape(false, "authorization", `(?i)authorization["']?[:=] *["']?(?:bearer|basic|token)(?: |%20)+([^\s"',$]+)`),
	newShape(false, "x-", `(?i)\bx-[\w-]*(?:key|token): *([^\s"',$]{6,})`),
	newShape(false, `auth" password" secret" token" key"`, `(?i)(?:"auth|password|secret|token|api_?key)" *: *"([^"$][^"]{5,})"`),
}

// tokenShapes leave the logins of URLs to withoutURLLogins.
var tokenShapes = sync.OnceValue(func() []shape {
	certain := slices.DeleteFunc(slices.Clone(shapes()), func(s shape) bool { return !s.certain || s.hints[0] == "://" })
	return append(certain, embedded...)
})

func tokensIn(value string) []span {
	return slices.DeleteFunc(find(value, tokenShapes()), func(s span) bool {
		found := value[s.start:s.end]
		return s.certain && isPhrase(found) || !s.certain && strings.Trim(found, "0123456789") == ""
	})
}

// isPhrase tells the name of a branch or a folder, such as sk-learn-experiments, from a token that begins alike.
func isPhrase(token string) bool {
	const longestWord = 15
	words := strings.FieldsFunc(token, func(r rune) bool { return r == '-' || r == '_' })
	return len(words) > 2 && slices.Contains([]string{"sk", "pypi"}, words[0]) && token == strings.ToLower(token) &&
		!slices.ContainsFunc(words, func(word string) bool { return len(word) > longestWord })
}
