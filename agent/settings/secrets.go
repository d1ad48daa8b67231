package settings

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"parallax/internal/lazy"
	"parallax/internal/secret"
)

// The last word of a name says most: a tokenFile is a file, and a fileToken a token.
var (
	secretEndings = strings.Fields("password passwd passphrase secret token apikey accesskey secretkey privatekey credential credentials smtppass")
	secretWords   = strings.Fields("pass pwd pw auth authorization pat key")
	aboutSecrets  = strings.Fields(`file path dir store name user username id helper provider providers command cmd url uri endpoint
		host type mode method length limit size count timeout ttl prompt backend`)
)

// isSecret judges an entry that no tool has described.
func isSecret(e entry) bool {
	if slices.Contains([]string{"", "true", "false", "yes", "no", "on", "off", "0", "1"}, strings.ToLower(e.value)) || isPath(e.value) {
		return false
	}
	words := wordsOf(e.name())
	if len(words) == 0 || slices.Contains(aboutSecrets, words[len(words)-1]) {
		return false
	}
	isStrong := func(word string) bool {
		return slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(word, ending) })
	}
	last := words[len(words)-1]
	return slices.ContainsFunc(words, isStrong) || slices.Contains(secretWords, last) && (len(words) > 1 || last != "key")
}

// wordsOf splits at punctuation, and where a capital follows a small letter.
func wordsOf(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

// isPath wants the folder to exist, since a key in base64 may begin with a slash.
func isPath(value string) bool {
	if dir := filepath.Dir(value); filepath.IsAbs(value) && dir != "/" {
		_, err := os.Lstat(dir)
		return err == nil
	}
	return slices.ContainsFunc([]string{"~/", "./", "../", "$HOME/"}, func(start string) bool { return strings.HasPrefix(value, start) })
}

// userinfo is all before the host of a URL. A password may hold a slash, but a port is no password.
var userinfo = lazy.Regexp(`(?i)\b([a-z][a-z0-9+]*)://([^\s/:"'<>]*:\d*[^\s\d/"<>'][^\s"<>,|]*|[^\s/"'<>]*)@`)

// withoutLogins leaves the user's name where it is no token, as in ssh://git@example.com.
func withoutLogins(text string) string {
	if !strings.Contains(text, "@") || !strings.Contains(text, "://") {
		return text
	}
	var splices []splice
	for _, at := range userinfo().FindAllStringSubmatchIndex(text, -1) {
		end := loginEnd(text, at[4], at[5])
		if scheme := strings.ToLower(text[at[2]:at[3]]); strings.Contains(scheme, "http") || strings.Contains(text[at[4]:end], ":") {
			splices = append(splices, splice{at[4], end + 1, ""})
		}
	}
	return spliced(text, splices)
}

// loginEnd finds the @ before the host, where the path has one too.
func loginEnd(text string, start, last int) int {
	authority, _, _ := strings.Cut(text[start:last+1], "/")
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		return start + at
	}
	return start + strings.IndexByte(text[start:], '@')
}

// scrub is the last pass over a file, for the secrets that no key gives away.
func scrub(text string) string { return secret.Replace(withoutLogins(text), secret.Withheld) }

// mentionsSecret holds for a file whose comments may have one.
func mentionsSecret(text string) bool {
	lower := strings.ToLower(text)
	return withoutLogins(text) != text || slices.ContainsFunc([]string{"token", "passw", "secret", "auth"}, func(word string) bool { return strings.Contains(lower, word) })
}
