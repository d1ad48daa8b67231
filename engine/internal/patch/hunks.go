package patch

import (
	"fmt"
	"strings"

	"parallax/cow/lines"
)

// Context is the usual number of unchanged lines on either side of an edit.
const Context = 3

func (p *printer) hunks(before, after []byte) {
	a, b := lines.Split(before), lines.Split(after)
	for edits := lines.Diff(a, b); len(edits) > 0; {
		n := 1
		for n < len(edits) && edits[n].Start-edits[n-1].End <= 2*p.context {
			n++
		}
		p.hunk(edits[:n], a, b)
		edits = edits[n:]
	}
}

func (p *printer) hunk(edits []lines.Edit, a, b []string) {
	first, last := edits[0], edits[len(edits)-1]
	above, below := min(p.context, first.Start), min(p.context, len(a)-last.End)
	at := first.Start - above
	p.printf("@@ -%s +%s @@\n", span(at, last.End+below), span(first.NewStart-above, last.NewEnd+below))
	for _, e := range edits {
		p.lines(' ', a[at:e.Start])
		p.lines('-', a[e.Start:e.End])
		p.lines('+', b[e.NewStart:e.NewEnd])
		p.stat.Removed += e.End - e.Start
		p.stat.Added += e.NewEnd - e.NewStart
		at = e.End
	}
	p.lines(' ', a[at:at+below])
}

// span counts lines from 1, and names an empty range by the line before it.
func span(start, end int) string {
	switch end - start {
	case 0:
		return fmt.Sprintf("%d,0", start)
	case 1:
		return fmt.Sprint(start + 1)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}

func (p *printer) lines(sign byte, all []string) {
	for _, line := range all {
		p.printf("%c%s", sign, line)
		if !strings.HasSuffix(line, "\n") {
			p.printf("\n\\ No newline at end of file\n")
		}
	}
}
