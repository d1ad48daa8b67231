package settings

import (
	"strconv"
	"strings"

	"parallax/internal/lazy"
)

// withheldVariable takes the place of one whose assignment goes. That leaves the script well
// formed, and a value that the session was given stands.
const withheldVariable = "PARALLAX_WITHHELD"

// shell edits the assignments of sh, bash, zsh and fish, which no one parser reads. It looks
// into comments and aliases too, and leaves alone a value that a command supplies.
func shell(text string, edit editor) (string, error) {
	var splices []splice
	for at := 0; at < len(text); {
		start, name, valueAt := nextAssignment(text, at)
		if name == "" {
			break
		}
		at = valueAt
		end := shellWordEnd(text, valueAt)
		word := text[valueAt:end]
		if word == "" || runsCommand(word) {
			continue
		}
		e := entry{name, strings.NewReplacer(`"`, "", "'", "").Replace(word), isComputed(word)}
		if value, keep := edit(e); !keep || value != e.value {
			splices, at = append(splices, splice{start, end, withheldVariable + text[start+len(name):valueAt]}), end
		}
	}
	return spliced(text, splices), nil
}

func isNameByte(b byte) bool {
	return b == '_' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

// nextAssignment finds NAME= or fish's "set -x NAME ".
func nextAssignment(text string, at int) (start int, name string, valueAt int) {
	for afterSet := false; at < len(text); at++ {
		for start = at; at < len(text) && isNameByte(text[at]); {
			at++
		}
		if start == at || at == len(text) {
			afterSet = afterSet && at < len(text) && text[at] != '\n'
			continue
		}
		name = text[start:at]
		switch option := start > 0 && text[start-1] == '-'; {
		case text[at] == '=' && !option && !strings.HasSuffix(text[:start], "$"), text[at] == ' ' && afterSet && !option:
			return start, name, at + 1
		case !option:
			afterSet = name == "set" || name == "setenv"
		}
		afterSet = afterSet && text[at] != '\n'
	}
	return 0, "", 0
}

// shellWordEnd stops at a quote that closes an alias around the word, and so has no partner on its line.
func shellWordEnd(text string, at int) int {
	for start := at; at < len(text); at++ {
		switch c := text[at]; {
		case c == '\\':
			at++
		case c == '"' || c == '\'':
			length := closingQuote(text[at+1:], c)
			if length < 0 || at > start && strings.Contains(text[at:at+length+1], "\n") {
				return at
			}
			at += length + 1
		case strings.IndexByte(" \t\r\n;&|()<>}", c) >= 0 && (c != '}' || !strings.Contains(text[start:at], "${")):
			return at
		}
	}
	return len(text)
}

func closingQuote(text string, quote byte) int {
	for i := 0; i < len(text); i++ {
		if text[i] == quote {
			return i
		} else if text[i] == '\\' && quote == '"' {
			i++
		}
	}
	return -1
}

// runsCommand holds for a word whose end is not known.
func runsCommand(word string) bool {
	return !strings.HasPrefix(word, "'") && (strings.HasSuffix(word, "$") || strings.Contains(word, "$(") || strings.Contains(word, "`"))
}

// isComputed does not hold for ${NAME:-default}, whose default may be the secret.
func isComputed(word string) bool {
	plain := strings.TrimPrefix(word, `"`)
	return strings.HasPrefix(plain, "$") && !strings.HasPrefix(plain, "$'") && (!strings.Contains(plain, ":-") || strings.Contains(plain, ":-}") || strings.Contains(plain, ":-$"))
}

// script is for a program in another language. Its entries are the strings that follow a name,
// as in password 'x' or setPassword("x"). Those in one of Gradle's repositories belong together.
func script(text string, edit editor) (string, error) {
	var splices []splice
	block := 0
	for _, at := range namedString().FindAllStringSubmatchIndex(text, -1) {
		if at[2] < 0 {
			block++
			continue
		}
		e := entry{key: "block" + strconv.Itoa(block) + " " + text[at[2]:at[3]], value: text[at[4]+1 : at[5]-1]}
		if value, keep := edit(e); !keep || value != e.value {
			splices = append(splices, splice{at[4] + 1, at[5] - 1, value})
		}
	}
	return spliced(text, splices), nil
}

var namedString = lazy.Regexp(`\b(?:maven|ivy)\s*\{|(\w+)[ \t]*(?:[=(:]|<-)?[ \t]*(?:uri\()?("[^"\n]*"|'[^'\n]*')`)
