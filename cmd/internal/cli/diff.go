package cli

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"google.golang.org/grpc/codes"

	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/internal/printable"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

func diffCommand() *cli.Command {
	return &cli.Command{
		Name: "diff", Usage: "print changes as a patch", ArgsUsage: "ID [ID] [-- PATH...]",
		Description: `With one ID, prints what that snapshot did; for a mark or a time, all that has changed
since. With two, prints the change between the moments at which they began; the second
may be "now". "git apply" accepts the patch. What is in .git is left out unless it is named.

` + referenceHelp + `

Examples:
  parallax diff 7
  parallax diff 10m --stat
  parallax diff 7 now -- src`,
		Flags: reportFlags(
			boolFlag("stat", "count the lines added and removed, and print no patch"),
			&cli.StringFlag{Name: "color", Usage: "use colour: `WHEN` is auto, always or never", Value: "auto"}),
		Before: func(c *cli.Context) error {
			ids, _ := splitAtDashes(c)
			switch {
			case len(ids) > 2:
				return console.UsageError("diff", "unexpected argument %q; paths come after --", ids[2])
			case len(ids) == 0:
				return console.UsageError("diff", "an argument is missing: parallax diff %s", c.Command.ArgsUsage)
			case !slices.Contains([]string{"auto", "always", "never"}, c.String("color")):
				return console.UsageError("diff", "--color is auto, always or never, and not %q", c.String("color"))
			}
			return nil
		},
		Action: inWorkspace(diff),
	}
}

// splitAtDashes parts a command's arguments where the user wrote "--".
func splitAtDashes(c *cli.Context) (before, after []string) {
	args := c.Args().Slice()
	if i := slices.Index(os.Args, "--"); i >= 0 && len(os.Args)-i-1 <= len(args) {
		cut := len(args) - (len(os.Args) - i - 1)
		return args[:cut], args[cut:]
	}
	return args, nil
}

func diffRequest(c *cli.Context, place engine.Place, client ipc.EngineClient) (request *ipc.DiffRequest, err error) {
	ids, paths := splitAtDashes(c)
	request = &ipc.DiffRequest{Patches: true}
	if request.Paths, err = workspacePaths(c, place, paths...); err != nil {
		return nil, err
	}
	from, err := resolve(c, client, ids[0])
	request.From, request.Since = from.id, from.since
	if from.isMoment {
		request.To = ipc.Now
	}
	if err != nil || len(ids) == 1 {
		return request, err
	}
	to, err := resolve(c, client, ids[1])
	request.To = to.id
	if err != nil && ipc.AsError(err).Code == codes.NotFound {
		err = console.Failed(`"parallax log" lists the ids; paths come after --`, "%s", ipc.AsError(err).Message)
	}
	return request, err
}

func diff(c *cli.Context, place engine.Place, client ipc.EngineClient) error {
	request, err := diffRequest(c, place, client)
	if err != nil {
		return err
	}
	colour := c.String("color") == "always" || c.String("color") == "auto" && onTerminal() && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	p := &patchPrinter{out: bufio.NewWriter(os.Stdout), json: c.Bool("json"), stat: c.Bool("stat"), colour: colour, escape: colour || onTerminal()}
	var unknown int64
	for d, err := range ipc.Messages(client.Diff(c.Context, request)) {
		switch {
		case err != nil:
		case d.Unknown != "":
			unknown++
			console.Notice(fmt.Sprintf("%s is left out: %s", nameOfDifference(d), d.Unknown))
		case len(d.Patch) > 0:
			err = p.add(d)
		}
		if err != nil {
			return err
		}
	}
	p.printCounts()
	if err := p.out.Flush(); err != nil || unknown == 0 {
		return err
	}
	return console.Failed("", "the contents of %s are not known", console.Count(unknown, "file", "files"))
}

// A patchPrinter leaves it to the last flush to report a failure.
type patchPrinter struct {
	out            *bufio.Writer
	json, stat     bool
	colour, escape bool
	counted        []*ipc.Difference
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
