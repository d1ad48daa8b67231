package settings

import (
	"slices"
	"strings"
)

// An entry is one value in a file. Its key has the names that lead to it, with spaces between them.
type entry struct {
	key, value string
	computed   bool // the value is that of a shell's variable
}

// name is the last part of the key.
func (e entry) name() string { return e.key[strings.LastIndexByte(e.key, ' ')+1:] }

// An editor returns what an entry's value is to be, or that the entry is to go.
type editor func(entry) (value string, keep bool)

// A format passes each entry of a file to an editor, and returns the edited file. It leaves out
// the comments, where old tokens linger.
type format func(text string, edit editor) (string, error)

func joinKey(above, name string) string { return strings.TrimPrefix(above+" "+name, " ") }

// A splice replaces a part of a text.
type splice struct {
	start, end int
	with       string
}

// spliced applies the splices, except those that lie within another.
func spliced(text string, splices []splice) string {
	slices.SortStableFunc(splices, func(a, b splice) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, s := range splices {
		if s.start >= done {
			out.WriteString(text[done:s.start] + s.with)
			done = s.end
		}
	}
	return out.String() + text[done:]
}
