// Package hunks reads the patch of one file as hunks and edits. An edit is an unbroken run of
// "-" and "+" lines. The first in a patch is 0, which is how an undo of part of a file names them.
package hunks

import (
	"fmt"
	"slices"
	"strings"
)

// A Hunk is some edits, with the unchanged lines around them.
type Hunk struct {
	Edits []uint32

	old, new int      // how many lines of each side come before it
	lines    []string // each with its sign, and with any remark that it has no line end
}

// Parse returns what comes before the first hunk, and the hunks.
func Parse(patch string) (header string, hunks []Hunk) {
	for line := range strings.Lines(patch) {
		switch n := len(hunks); {
		case strings.HasPrefix(line, "@@ -"):
			from, to, _ := strings.Cut(line[len("@@ -"):], " +")
			hunks = append(hunks, Hunk{old: linesBefore(from), new: linesBefore(to)})
		case n == 0:
			header += line
		case line[0] == '\\' && len(hunks[n-1].lines) > 0:
			hunks[n-1].lines[len(hunks[n-1].lines)-1] += line
		default:
			hunks[n-1].lines = append(hunks[n-1].lines, line)
		}
	}
	next := uint32(0)
	for i := range hunks {
		for range hunks[i].runs() {
			hunks[i].Edits = append(hunks[i].Edits, next)
			next++
		}
	}
	return header, hunks
}

// linesBefore reads a range, which names its first line or, if it is empty, the line before it.
func linesBefore(span string) int {
	start, size := 0, 1
	_, _ = fmt.Sscanf(span, "%d,%d", &start, &size) // a size of 1 is left out
	if size == 0 {
		return start
	}
	return start - 1
}

func isChange(line string) bool { return line[0] == '-' || line[0] == '+' }

// A run is the lines of one edit.
type run struct{ start, end int }

func (h Hunk) runs() (runs []run) {
	for i, line := range h.lines {
		switch {
		case !isChange(line):
		case i > 0 && isChange(h.lines[i-1]):
			runs[len(runs)-1].end++
		default:
			runs = append(runs, run{i, i + 1})
		}
	}
	return runs
}

// sizes counts the lines of each side.
func sizes(lines []string) (before, after int) {
	for _, line := range lines {
		if line[0] != '+' {
			before++
		}
		if line[0] != '-' {
			after++
		}
	}
	return before, after
}

// Split returns a hunk for each edit. Neighbours share the lines between them, as they do in "git add -p".
func (h Hunk) Split() (parts []Hunk) {
	runs := slices.Concat([]run{{}}, h.runs(), []run{{start: len(h.lines)}})
	for i := range h.Edits {
		lines := h.lines[runs[i].end:runs[i+2].start]
		parts = append(parts, Hunk{Edits: h.Edits[i : i+1], old: h.old, new: h.new, lines: lines})
		before, after := sizes(h.lines[runs[i].end:runs[i+1].end])
		h.old, h.new = h.old+before, h.new+after
	}
	return parts
}

// Header returns the line that begins the hunk, without a line end.
func (h Hunk) Header() string {
	before, after := sizes(h.lines)
	return fmt.Sprintf("@@ -%s +%s @@", span(h.old, before), span(h.new, after))
}

// Body returns the lines after the header.
func (h Hunk) Body() string { return strings.Join(h.lines, "") }

func (h Hunk) String() string { return h.Header() + "\n" + h.Body() }

func span(before, size int) string {
	switch size {
	case 0:
		return fmt.Sprintf("%d,0", before)
	case 1:
		return fmt.Sprint(before + 1)
	}
	return fmt.Sprintf("%d,%d", before+1, size)
}
