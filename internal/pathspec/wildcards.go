package pathspec

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

const wildcards = `*?[\`

var escape = strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`, `\`, `\\`).Replace

// token finds one of: an escaped byte, a run of stars, a class, or any other byte.
var token = regexp.MustCompile(`(?s)\\.|\*+|\[[!^]?(?:\[:[a-z]+:\]|\\.|.)(?:\[:[a-z]+:\]|\\.|[^\]])*\]|.`)

var classPart = regexp.MustCompile(`(?s)\[:[a-z]+:\]|\\.|.`)

var nothing = regexp.MustCompile(`[^\x00-\x{10FFFF}]`)

// compile gives a matcher whose time is linear in the path. Wildcards cross slashes, unless
// glob is set. As in git, a malformed pattern matches nothing.
func compile(pattern string, glob, fold bool) *regexp.Regexp {
	one := map[bool]string{false: ".", true: "[^/]"}[glob]
	var re strings.Builder
	re.WriteString(map[bool]string{false: "(?s)^", true: "(?si)^"}[fold])
	tokens := token.FindAllString(bytewise(pattern), -1)
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		folders := glob && strings.HasPrefix(t, "**") && (i == 0 || tokens[i-1] == "/")
		switch {
		case folders && i == len(tokens)-1:
			re.WriteString(".*")
		case folders && tokens[i+1] == "/":
			re.WriteString("(?:.*/)?")
			i++
		case t[0] == '*':
			re.WriteString(one + "*")
		case t == "?":
			re.WriteString(one)
		case t == "[" || t == `\`:
			return nothing
		case t[0] == '[':
			re.WriteString(class(t[1:len(t)-1], glob))
		default:
			re.WriteString(regexp.QuoteMeta(strings.TrimPrefix(t, `\`)))
		}
	}
	compiled, err := regexp.Compile(re.String() + "$")
	if err != nil {
		return nothing
	}
	return compiled
}

// class translates what stands between two brackets.
func class(members string, glob bool) string {
	opening := "["
	if len(members) > 1 && (members[0] == '!' || members[0] == '^') {
		opening, members = map[bool]string{false: "[^", true: "[^/"}[glob], members[1:]
	}
	parts := classPart.FindAllString(members, -1)
	for i, part := range parts {
		isRange := part == "-" && i > 0 && i < len(parts)-1
		switch member := strings.TrimPrefix(part, `\`); {
		case isRange || strings.HasPrefix(part, "[:"):
		case member == "-":
			parts[i] = `\-`
		default:
			parts[i] = regexp.QuoteMeta(member)
		}
	}
	return opening + strings.Join(parts, "") + "]"
}

// bytewise makes a character of each byte, since names need not be UTF-8, and git matches bytes.
func bytewise(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return s
	}
	const private = 0xE000 // where characters have no other case
	runes := make([]rune, len(s))
	for i, b := range []byte(s) {
		runes[i] = rune(b)
		if b >= utf8.RuneSelf {
			runes[i] += private
		}
	}
	return string(runes)
}
