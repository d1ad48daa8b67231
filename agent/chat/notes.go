package chat

import (
	"regexp"
	"strings"
	"sync"
)

// noNote matches the ways in which a model says that it has none.
var noNote = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^\W*(there (is|are) )?(n/a\b|not applicable|none( (needed|required|so|for|this|noted|stated)\b|\s*[^\w\s])` +
		`|no ((new|further|additional|other|lasting|durable|specific|particular|relevant|user|project)[- ])*(notes?|preferences|wishes)\b` +
		`|nothing (\w+ )?(to (note|add|record|remember|report)|worth|notable|noteworthy|of note|new\W*$))`)
})

// notesIn finds a label behind the bullet of a list, and in bold.
func notesIn(text, label string) (notes []string) {
	const most, bullets = 5, "-+*_`#>• \t0123456789.)"
	for line := range strings.Lines(text) {
		rest, labelled := strings.CutPrefix(strings.TrimLeft(line, bullets), label)
		note, found := strings.CutPrefix(strings.TrimLeft(rest, "*_`"), ":")
		note = strings.Trim(strings.TrimLeft(note, "_"), "* \t\r\n")
		if labelled && found && strings.Contains(note, " ") && !noNote().MatchString(note) && len(notes) < most { // one word is "none", or the like
			notes = append(notes, note)
		}
	}
	return notes
}
