package secret

import (
	"slices"
	"strings"

	"parallax/internal/lazy"
)

var (
	// valueLead is what stands before a value that fills the rest of an argument.
	valueLead  = lazy.Regexp(`^(?:(?:--?[\w-]+=)?[\w.-]+[=:]|-\w)?$`)
	scriptFlag = lazy.Regexp(`^-[a-z]*c$`)
)

// RedactArguments masks each argument that is a secret, or a name and a secret, up to its
// end: no character in it ends the value, as one would in a shell's text. A secret in the
// middle of an argument, or in a script, is left to Redact.
func RedactArguments(args []string) []string {
	var line []byte
	for _, arg := range args {
		for _, c := range []byte(arg) {
			if c <= ' ' || strings.IndexByte(`"'&;|,(){}\$`, c) >= 0 {
				c = '*'
			}
			line = append(line, c)
		}
		line = append(line, ' ')
	}
	args = slices.Clone(args)
	spans, start := masked(string(line)), 0
	for i, arg := range args {
		for len(spans) > 0 && spans[0].start < start {
			spans = spans[1:]
		}
		if len(spans) > 0 && spans[0].start < start+len(arg) && (i == 0 || !scriptFlag().MatchString(args[i-1])) {
			if lead := arg[:spans[0].start-start]; valueLead().MatchString(lead) && !isReference(arg[len(lead):]) {
				args[i] = lead + Mask
			}
		}
		start += len(arg) + 1
	}
	return args
}
