// Package fold owns the normal form of text, in which invisible and look-alike
// characters no longer hide a word from a rule.
package fold

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Letters of other scripts, and marks, that are drawn like the ASCII below them.
const (
	lookalikes = "авсԁеһніјкӏмоԛрѕтѵԝхуαβεηικνορτυχγϲıɡɑʀᴍᴄᴏ‐‑‒–—―−⁄∕∼˜‘’“”"
	plain      = "abcdehhijklmoqpstvwxyabenikvoptuxycigarmco-------//~~''\"\""
)

// tagBase is where Unicode keeps an invisible copy of ASCII.
const tagBase = 0xE0000

// Text returns s in the normal form. ASCII stays as it is, and so does letter case.
func Text(s string) string {
	if isASCII(s) {
		return s
	}
	return strings.Map(foldRune, norm.NFKD.String(s))
}

// Lower is Text in lower case.
func Lower(s string) string { return strings.ToLower(Text(s)) }

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func foldRune(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return r
	case r >= tagBase+' ' && r <= tagBase+'~':
		return r - tagBase
	case unicode.In(r, unicode.Cf, unicode.Mn, unicode.Other_Default_Ignorable_Code_Point):
		return -1
	case unicode.IsSpace(r):
		return ' '
	}
	lower := unicode.ToLower(r)
	at := strings.IndexRune(lookalikes, lower)
	if at < 0 {
		return r
	}
	ascii := rune(plain[utf8.RuneCountInString(lookalikes[:at])])
	if lower != r {
		return unicode.ToUpper(ascii)
	}
	return ascii
}

// Hides reports whether s holds text that a reader does not see as a program does:
// an override of the writing direction, or more tag characters than a flag emoji has.
func Hides(s string) bool {
	const longestFlag = 7
	tags := 0
	for _, r := range s {
		tags++
		if r < tagBase || r > tagBase+0x7F {
			tags = 0
		}
		if r == '\u202d' || r == '\u202e' || tags > longestFlag {
			return true
		}
	}
	return false
}
