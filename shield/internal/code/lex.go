package code

import (
	"slices"
	"strconv"
	"strings"
)

type tokenKind uint8

const (
	end tokenKind = iota
	word
	text     // a string as it stands
	template // a string with variables in it
	command  // a string in backquotes, which a shell runs
	symbol
)

type token struct {
	kind         tokenKind
	text         string
	line, indent int32 // of the line that it begins on
}

func (t token) is(symbols ...string) bool {
	for _, m := range symbols {
		if t.kind == symbol && t.text == m {
			return true
		}
	}
	return false
}

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || c >= '0' && c <= '9' || c|' ' >= 'a' && c|' ' <= 'z'
}

func wordLength(s string) (n int) {
	for n < len(s) && isWordByte(s[n]) {
		n++
	}
	return n
}

// lex splits code into tokens, and drops its comments.
func lex(language, s string) (tokens []token) {
	line, indent := int32(1), int32(0)
	add := func(t token) {
		t.line, t.indent = line, indent
		tokens = append(tokens, t)
	}
	for s != "" {
		size := 1
		switch c := s[0]; {
		case c == ' ' || c == '\t' || c == '\r':
		case c == '\\':
			size = min(2, len(s))
		case c == '#' && language != "node" || strings.HasPrefix(s, "//") && (language == "node" || language == "php"):
			size = lengthBefore(s, "\n")
		case strings.HasPrefix(s, "/*") && (language == "node" || language == "php"):
			size = lengthBefore(s, "*/")
		case c == '"' || c == '\'' || c == '`':
			prefix := ""
			if n := len(tokens) - 1; language == "python" && n >= 0 && tokens[n].kind == word && len(tokens[n].text) <= 2 && strings.Trim(tokens[n].text, "rbfuRBFU") == "" {
				prefix, tokens = strings.ToLower(tokens[n].text), tokens[:n]
			}
			var t token
			t, size = lexString(language, prefix, s)
			add(t)
		case isWordByte(c):
			size = wordLength(s)
			add(token{kind: word, text: s[:size]})
			if language == "ruby" && (strings.HasPrefix(s[size:], "! ") || strings.HasPrefix(s[size:], "!(")) {
				size++ // system! is as system
			}
		default:
			if len(s) > 1 && slices.Contains([]string{"::", "->", "=>", "==", "!=", "<=", ">=", "+="}, s[:2]) {
				size = 2
			}
			add(token{kind: symbol, text: s[:size]})
		}
		if line += int32(strings.Count(s[:size], "\n")); s[0] == '\n' {
			indent = int32(len(s) - 1 - len(strings.TrimLeft(s[1:], " \t")))
		}
		s = s[size:]
	}
	return tokens
}

func lengthBefore(s, stop string) int {
	if n := strings.Index(s, stop); n > 0 {
		return n
	}
	return len(s)
}

// lexString reads the string at the start of s. A quote that its line does not close, as in a regular expression, is a symbol.
func lexString(language, prefix, s string) (token, int) {
	quote := s[:1]
	if triple := strings.Repeat(quote, 3); language == "python" && strings.HasPrefix(s, triple) {
		quote = triple
	}
	oneLine := quote == `"` || quote == "'"
	stop := len(quote)
	for ; stop < len(s) && !strings.HasPrefix(s[stop:], quote) && (!oneLine || s[stop] != '\n'); stop++ {
		if s[stop] == '\\' {
			stop++
		}
	}
	stop = min(stop, len(s))
	if oneLine && !strings.HasPrefix(s[stop:], quote) {
		return token{kind: symbol, text: quote}, 1
	}
	t := token{kind: text, text: s[len(quote):stop]}
	if !strings.Contains(prefix, "r") {
		t.text = unescape(t.text)
	}
	switch {
	case language == "python" && strings.Contains(prefix, "f"), language == "node" && quote == "`":
		t.kind = template
	case language == "python" || language == "node":
	case quote == "`":
		t.kind = command
	case quote == `"`:
		t.kind = template
	}
	return t, min(stop+len(quote), len(s))
}

func unescape(s string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	var out strings.Builder
	for s != "" {
		if s[0] == '\\' && len(s) > 1 {
			if r, _, rest, err := strconv.UnquoteChar(s, s[1]); err == nil {
				out.WriteRune(r)
				s = rest
				continue
			}
		}
		out.WriteByte(s[0])
		s = s[1:]
	}
	return out.String()
}
