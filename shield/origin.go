package shield

import (
	"fmt"
	"strings"

	"parallax/internal/lazy"
	"parallax/internal/printable"
	"parallax/internal/secret"
	"parallax/shield/internal/effect"
)

// locate returns a sentence that names the line of a script which has an effect, or "" if the intent itself has it.
// With named, a built-in rule has matched, so the line is a command and its first words may be told.
func (s *Shield) locate(e *effect.Effect, named bool) string {
	if e.Origin == nil {
		return ""
	}
	at := fmt.Sprintf("%s:%d", printable.String(strings.TrimPrefix(e.Origin.File, s.world.Root+"/")), e.Origin.Line)
	if named && e.Kind == effect.Run {
		return fmt.Sprintf("%s runs %q. ", at, firstWords(e.Call))
	}
	return "This comes from " + at + ". "
}

var (
	subcommand = lazy.Regexp(`^[a-z]{1,12}(\d|[:-][a-z]{1,12}){0,3}$`)
	plainFlag  = lazy.Regexp(`^(-[a-z]|--[a-z]{1,16}|--?[a-z]{1,12}(-[a-z]{1,12}){1,3})$`)
)

// firstWords returns a program with its subcommand and the options after that. It
// stops before anything that could be a value, since a script's values may be secrets.
func firstWords(call *effect.Call) string {
	const maxSubcommand, maxWords = 2, 6
	words, inOptions := []string{call.Program}, false
	for i, arg := range secret.RedactArguments(append([]string{call.Program}, call.Args...))[1:] {
		isFlag := plainFlag().MatchString(arg)
		if i == maxWords || !isFlag && (inOptions || i >= maxSubcommand || !subcommand().MatchString(arg)) {
			return strings.Join(words, " ") + " …"
		}
		words, inOptions = append(words, arg), isFlag
	}
	return strings.Join(words, " ")
}
