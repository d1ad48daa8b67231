package secret

import (
	"slices"
	"strings"
)

// Replace puts a word in place of each secret in a file that programs must still be able to
// read. So it takes only what is surely a secret, or else one plain word that is no path.
func Replace(text, with string) string {
	spans := slices.DeleteFunc(find(text, shapes()), func(s span) bool {
		if s.certain {
			return strings.HasPrefix(text[s.end:], "@openssh.com") // the type of a public key
		}
		// git's signingKey only names one.
		return !isPlainWord(text[s.start:s.end]) || strings.HasPrefix(strings.ToLower(text[s.lead:s.start]), "signingkey")
	})
	return replaceSpans(text, spans, with)
}

func isPlainWord(value string) bool {
	const shortest = 6
	return len(value) >= shortest && !strings.ContainsAny(value[:1], "/~.-*") && !strings.ContainsAny(value, " \t$`\\()[]{}<>")
}

// Withheld stands in for a secret in a session's settings. The proxy knows a request that carries it.
const Withheld = "withheld-by-parallax"
