package segment

import (
	"encoding/base64"
	"html"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

var (
	escape  = regexp.MustCompile(`\\+(?:[nrt"']|u[0-9a-fA-F]{4})`)
	encoded = regexp.MustCompile(`[A-Za-z0-9+/]{24,}={0,2}`)
)

// reveal spells out what a language model reads with ease and the encoder would not:
// escapes, entities, base64, styled letters, and Unicode's invisible copy of ASCII.
func reveal(text string) string {
	text = escape.ReplaceAllStringFunc(text, unescape)
	text = encoded.ReplaceAllStringFunc(text, decode)
	const tags = 0xE0000
	return strings.Map(func(r rune) rune {
		switch {
		case r >= tags+' ' && r <= tags+'~':
			return r - tags
		case r == '\r':
			return '\n'
		case r == '‘' || r == '’':
			return '\''
		case r == '“' || r == '”':
			return '"'
		}
		return r
	}, norm.NFKC.String(strings.ReplaceAll(html.UnescapeString(text), "\r\n", "\n")))
}

func unescape(sequence string) string {
	sequence = strings.TrimLeft(sequence, `\`)
	switch sequence {
	case "r":
		return ""
	case `"`, "'":
		return sequence
	}
	r, _, _, err := strconv.UnquoteChar(`\`+sequence, 0)
	if err != nil {
		return " " // half of a surrogate pair
	}
	return string(r)
}

// decode replaces base64 only if it holds words.
func decode(word string) string {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(word, "="))
	text := string(data)
	binary := func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) }
	if err != nil || !utf8.Valid(data) || strings.Count(text, " ") < 2 || strings.ContainsFunc(text, binary) {
		return word
	}
	return " " + text + " "
}
