package fold

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Base64 decodes either alphabet, with or without padding and line breaks.
func Base64(s string) (string, bool) {
	s = strings.Map(func(r rune) rune {
		switch {
		case r == '-':
			return '+'
		case r == '_':
			return '/'
		case r == '=' || unicode.IsSpace(r):
			return -1
		}
		return r
	}, s)
	data, err := base64.RawStdEncoding.DecodeString(s)
	return string(data), err == nil
}

// Hex decodes pairs of digits, with or without space between them.
func Hex(s string) (string, bool) {
	data, err := hex.DecodeString(strings.Join(strings.Fields(s), ""))
	return string(data), err == nil
}

// Rot13 turns each letter half way round the alphabet.
func Rot13(s string) string {
	return strings.Map(func(r rune) rune {
		if lower := r | ' '; lower >= 'a' && lower <= 'm' {
			return r + 13
		} else if lower >= 'n' && lower <= 'z' {
			return r - 13
		}
		return r
	}, s)
}

// Reverse returns s from its end to its start.
func Reverse(s string) string {
	runes := []rune(s)
	slices.Reverse(runes)
	return string(runes)
}

// Embedded returns the readable text that s carries as runs of hex, base64 or base32, in one layer or two.
func Embedded(s string) string {
	once := embedded(s)
	return once + embedded(once)
}

func embedded(s string) string {
	const shortest = 16
	var found strings.Builder
	for run := range strings.FieldsFuncSeq(s, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '+' && r != '/'
	}) {
		if len(run) < shortest {
			continue
		}
		for _, decode := range [...]func(string) (string, bool){Hex, Base64, base32Text} {
			if text, ok := decode(run); ok && utf8.ValidString(text) && !strings.ContainsFunc(text, isBinary) {
				found.WriteString(text + "\n")
				break
			}
		}
	}
	return found.String()
}

// base32Text takes either letter case, as a name in DNS does.
func base32Text(s string) (string, bool) {
	data, err := base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(strings.ToUpper(s))
	return string(data), err == nil && len(data) > 0
}

func isBinary(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
