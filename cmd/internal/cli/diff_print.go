package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/ipc"
)

// A patchPrinter writes one diff, as patches, as counts of lines, or both.
type patchPrinter struct {
	*screen
	patches, stat bool

	printed        bool
	undone         int64 // files, wholly or in part
	counted, folds []*ipc.Difference
}

// eachPatch calls each for the differences that have something to print, and counts those whose contents are not known.
func eachPatch(c *cli.Context, w workspace, out *screen, request *ipc.DiffRequest, each func(*ipc.Difference) error) (unknown int64, _ error) {
	request.Patches, request.WithGit, request.Fold = true, c.Bool("all"), !c.Bool("all") && !c.Bool("json")
	for d, err := range ipc.Messages(w.Diff(c.Context, request)) {
		switch {
		case err != nil:
		case d.Unknown != "":
			unknown++
			out.notice(fmt.Sprintf("%s is left out: %s", console.NameOf(d), d.Unknown))
		case len(d.Patch) > 0 || d.Fold != nil:
			err = each(d)
		}
		if err != nil {
			return unknown, err
		}
	}
	return unknown, nil
}

func (p *patchPrinter) add(d *ipc.Difference) error {
	if d.Fold != nil {
		p.folds = append(p.folds, d)
		return nil
	}
	if console.Undone(d) != "" {
		p.undone++
	}
	if p.patches {
		p.patch(string(d.Patch))
		p.printed = true
	}
	if p.stat {
		d.Patch = nil
		p.counted = append(p.counted, d)
	}
	return p.failure()
}

// finish puts the folds after an empty line, where "git apply" passes over them.
func (p *patchPrinter) finish() {
	if p.printed && len(p.counted)+len(p.folds) > 0 {
		p.printf("\n")
	}
	p.printCounts()
	indent := ""
	if p.stat {
		indent = " "
	}
	for _, d := range p.folds {
		p.printf("%s%s\n", indent, p.paint(faint, console.DescribeChange(d)))
	}
}

func (p *patchPrinter) printCounts() {
	const barWidth, nameWidth = 40, 60
	var added, removed, most int64
	width := 0
	for _, d := range p.counted {
		added, removed, most = added+d.Added, removed+d.Removed, max(most, d.Added+d.Removed)
		width = min(max(width, len([]rune(console.NameOf(d)))), nameWidth)
	}
	bar := func(sign string, lines int64) string {
		return strings.Repeat(sign, int((lines*barWidth+max(most, barWidth)-1)/max(most, barWidth)))
	}
	for _, d := range p.counted {
		size := fmt.Sprintf("%*d %s%s", len(fmt.Sprint(most)), d.Added+d.Removed, p.paint(green, bar("+", d.Added)), p.paint(red, bar("-", d.Removed)))
		if d.Binary {
			size = "binary"
		}
		p.printf(" %-*s | %s%s\n", width, console.NameOf(d), strings.TrimRight(size, " "), console.Undone(d))
	}
	if len(p.counted) > 0 {
		p.printf(" %s changed, %s(+), %s(-)\n",
			console.Count(int64(len(p.counted)), "file", "files"), console.Count(added, "insertion", "insertions"), console.Count(removed, "deletion", "deletions"))
	}
}
