package secret

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"parallax/internal/lazy"
)

// Mask stands in for a secret.
const Mask = "[redacted]"

const (
	quoted = `\\+"([^\n]+?)\\+"|"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)'`
	word   = `(?:` + quoted + `|((?:\\[^\s"']|[^\s"'&;|)\\])+))` // as a shell ends it
	field  = `(?:` + quoted + `|([^\s"'&;|,)}\\]+))`
	closer = `(?:\\*["'])?\]?[ \t]*` // of a name that is a key or an index

	variable = `\b(?:(?:[A-Z0-9]+_)*(?:[A-Z]*(?:PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|APIKEY)|PASS|PAT|CREDENTIALS?)|(?:[A-Z0-9]+_)+(?:KEY|PWD|AUTH))(?:_[A-Z0-9]+)*`
	anyName  = `(?:` + variable + `|(?i:` + secretName + `|(?:password|secret|api_?key)(?:_[a-z0-9]+)+))`
	nameHint = "pass pwd secret token credential key _pat pat= pat_ _auth"
	sameCall = `[^\n|;&]*?`
)

// guesses are masked, but are too often something else for a verdict to rest on them.
var guesses = sync.OnceValue(func() []shape {
	guess := func(hints, pattern string) shape { return newShape(false, hints, pattern) }
	return []shape{
		guess(nameHint, variable+`=`+word),
		guess(nameHint, anyName+closer+`(?::=|=>|[:=])[ \t]*`+field),
		guess(nameHint, anyName+`(?::[ \t]*|[ \t]+)[\w.&\[\]]+(?: \| \w+)?[ \t]*=[ \t]*(?:`+quoted+`)`),
		guess("pass secret token key", `(?i)(?:(?:\s--?[\w-]*|_)(?:auth)?`+secretName+` +|\s--[\w-]*`+secretName+`=)`+word),
		guess(":_auth", `:_auth[ =]`+word),
		guess(";pwd", `(?i);pwd=`+field),
		guess("x-", `(?i)\bx-[\w-]*(?:key|auth)[ \t]*:[ \t]*`+field),
		guess("curl", `\s(?:-u|--user)[ =]?["']?([^\s:"']+):["']?(?:[\s;|&)]|$)`),
		guess("curl", `\bcurl\b`+sameCall+`\s(?:-b ?|--cookie[ =])(?:"([^"=\n]+=[^"\n]+)"|'([^'=\n]+=[^'\n]+)'|[\w.-]+=([^\s"';|&]+))`),
		guess("secret", `\bsecret +set\b`+sameCall+`\s(?:-b ?|--body[ =])`+word),
		guess("-stdin --with-token", `\b(?:echo|printf) +(?:-n +|["']?%s(?:\\n)?["']? +)?`+word+` *\|`+sameCall+`\s--(?:password-stdin|with-token)`),
		guess("-stdin --with-token", `\s--(?:password-stdin|with-token)`+sameCall+`<<< *`+word),
		guess("mysql mariadb sshpass", `\b(?:(?:mysql|mariadb)`+sameCall+`\s-p|sshpass +-p *)`+word),
	}
})

var (
	// A name may say where a secret is, or what it is like.
	aboutSecret = lazy.Regexp(`(?i)[_-](?:file|path|dir|name|count|length|limit|size|type)\W*$`)
	isPath      = lazy.Regexp(`^(?:~|\.\.?|\$HOME|/home|/etc|/tmp|/run)/`)
)

// masked returns the parts of text to mask, in order. They may overlap.
func masked(text string) []span {
	// Spaces take the place of a continued line's break, so that every offset holds.
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\\\r\n", "   "), "\\\n", "  ")
	spans := find(text, shapes())
	// No guess spans lines, and few lines hold a hint, so most of a script is spared the patterns.
	offset := 0
	for line := range strings.Lines(text) {
		for _, s := range find(line, guesses()) {
			if !aboutSecret().MatchString(line[s.lead:s.start]) && !isPath().MatchString(line[s.start:s.end]) {
				spans = append(spans, span{start: offset + s.start, end: offset + s.end})
			}
		}
		offset += len(line)
	}
	// What is left of an escaped quote, or an operator such as := or <<<, is no value.
	spans = slices.DeleteFunc(spans, func(s span) bool { return strings.Trim(text[s.start:s.end], `\=<>`) == "" })
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return spans
}

// Redact returns text with each secret masked.
func Redact(text string) string { return replaceSpans(text, masked(text), Mask) }

// replaceSpans puts one word in the place of spans that overlap.
func replaceSpans(text string, spans []span, with string) string {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for _, s := range spans {
		if s.start >= done {
			out.WriteString(text[done:s.start] + with)
		}
		done = max(done, s.end)
	}
	return out.String() + text[done:]
}
