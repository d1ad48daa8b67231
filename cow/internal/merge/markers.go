package merge

import (
	"bytes"
	"strings"

	"parallax/cow/lines"
)

// Sides are what the markers call the two texts.
type Sides struct{ Kept, Forced string }

// Mark returns the lines that two texts share, and where they differ both of them between git's
// conflict markers. The markers end as most lines do.
func Mark(later, undone []byte, sides Sides) []byte {
	end := "\n"
	if both := bytes.Join([][]byte{later, undone}, nil); 2*bytes.Count(both, []byte("\r\n")) > bytes.Count(both, []byte("\n")) {
		end = "\r\n"
	}
	var marked []byte
	add := func(some ...string) {
		for _, line := range some {
			marked = append(marked, line...)
			if !strings.HasSuffix(line, "\n") {
				marked = append(marked, end...)
			}
		}
	}
	a, b := lines.Split(later), lines.Split(undone)
	at := 0
	for _, e := range lines.Diff(a, b) {
		add(a[at:e.Start]...)
		add("<<<<<<< " + sides.Kept)
		add(a[e.Start:e.End]...)
		add("=======")
		add(b[e.NewStart:e.NewEnd]...)
		add(">>>>>>> " + sides.Forced)
		at = e.End
	}
	return append(marked, strings.Join(a[at:], "")...)
}
