package chatui

import (
	"fmt"
	"strings"

	"github.com/rivo/uniseg"
)

// A lineView gives the output that shows the line that is being edited.
type lineView struct {
	prompt        string
	continued     bool   // the prompt began on an earlier line
	before, after string // the text on each side of the cursor
	cleared       bool   // the screen is to be cleared at the next draw

	above  []string // the rows on the screen above the cursor's
	column int
}

func (v *lineView) start() string {
	if v.continued {
		return ". " + v.before
	}
	return v.prompt + v.before
}

// erase allows for a terminal that has wrapped the rows anew, if it has become narrower.
func (v *lineView) erase(width int) string {
	up := v.column / width
	for _, row := range v.above {
		up += max(uniseg.StringWidth(row)-1, 0)/width + 1
	}
	v.above, v.column = nil, 0
	if v.cleared {
		v.cleared = false
		return "\x1b[H\x1b[2J"
	}
	return "\r" + cursorMove(up, 'A') + "\x1b[J"
}

// leave shows all of the line, as the terminal wraps it, and goes below it.
func (v *lineView) leave(width int) string { return v.erase(width) + v.start() + v.after + "\n" }

// draw shows as many rows as the screen has, since the cursor cannot go back above its top.
func (v *lineView) draw(width, height int) string {
	out := v.erase(width)
	line, cursor := v.start()+v.after, len(v.start())
	var rows []string
	var row, from, used int
	for at := 0; at <= len(line); {
		character, _, size, _ := uniseg.FirstGraphemeClusterInString(line[at:], -1)
		if used > 0 && used+size >= width { // the last column is left to the cursor
			rows, from, used = append(rows, line[from:at]), at, 0
		}
		if at <= cursor {
			row, v.column = len(rows), used
		}
		at, used = at+max(len(character), 1), used+size
	}
	rows = append(rows, line[from:])
	first := max(row-height+1, 0)
	last := min(first+height, len(rows)) - 1
	v.above = rows[first:row]
	return out + strings.Join(rows[first:last+1], "\r\n") + "\r" + cursorMove(last-row, 'A') + cursorMove(v.column, 'C')
}

func cursorMove(steps int, direction byte) string {
	if steps == 0 { // a terminal would take it for 1
		return ""
	}
	return fmt.Sprintf("\x1b[%d%c", steps, direction)
}
