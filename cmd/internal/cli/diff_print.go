package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/internal/printable"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

// A patchPrinter writes the output of diff. It leaves it to the last flush to report a failure.
type patchPrinter struct {
	out            *bufio.Writer
	json, stat     bool
	colour, escape bool
	counted        []*ipc.Difference
}

func newPatchPrinter(c *cli.Context) *patchPrinter {
	terminal := isTerminal(os.Stdout)
	colour := c.String("color") == "always"
	if c.String("color") == "auto" {
		colour = terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	return &patchPrinter{out: bufio.NewWriter(os.Stdout), json: c.Bool("json"), stat: c.Bool("stat"), colour: colour, escape: colour || terminal}
}

func (p *patchPrinter) add(d *ipc.Difference) error {
	if p.stat {
		d.Patch = nil
	}
	switch {
	case p.json:
		return printJSON(apijson.PatchOf(d))
	case p.stat:
		p.counted = append(p.counted, d)
	default:
		p.print(d.Patch)
	}
	return nil
}

const bold, red, green, cyan = "1", "31", "32", "36"

func (p *patchPrinter) paint(colour, text string) string {
	if !p.colour || colour == "" || text == "" {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[m"
}

func (p *patchPrinter) print(patch []byte) {
	if !p.escape {
		_, _ = p.out.Write(patch)
		return
	}
	inHunk := false
	for line := range strings.Lines(printable.Text(string(patch))) {
		colour := bold
		inHunk = inHunk && !strings.HasPrefix(line, "diff ") || strings.HasPrefix(line, "@@")
		if inHunk {
			colour = map[byte]string{'@': cyan, '-': red, '+': green}[line[0]]
		}
		fmt.Fprintln(p.out, p.paint(colour, strings.TrimSuffix(line, "\n")))
	}
}

func (p *patchPrinter) printCounts() {
	const barWidth, nameWidth = 40, 60
	var added, removed, most int64
	width := 0
	for _, d := range p.counted {
		added, removed, most = added+d.Added, removed+d.Removed, max(most, d.Added+d.Removed)
		width = min(max(width, len([]rune(nameOfDifference(d)))), nameWidth)
	}
	bar := func(sign string, lines int64) string {
		return strings.Repeat(sign, int((lines*barWidth+max(most, barWidth)-1)/max(most, barWidth)))
	}
	for _, d := range p.counted {
		size := fmt.Sprintf("%*d %s%s", len(fmt.Sprint(most)), d.Added+d.Removed, p.paint(green, bar("+", d.Added)), p.paint(red, bar("-", d.Removed)))
		if d.Binary {
			size = "binary"
		}
		fmt.Fprintf(p.out, " %-*s | %s\n", width, nameOfDifference(d), strings.TrimRight(size, " "))
	}
	if len(p.counted) > 0 {
		fmt.Fprintf(p.out, " %s changed, %s(+), %s(-)\n",
			console.Count(int64(len(p.counted)), "file", "files"), console.Count(added, "insertion", "insertions"), console.Count(removed, "deletion", "deletions"))
	}
}
