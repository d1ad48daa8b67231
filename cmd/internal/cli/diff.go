package cli

import (
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"
	"google.golang.org/grpc/codes"

	"parallax/cmd/internal/console"
	"parallax/ipc"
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

// splitAtDashes divides a command's arguments where the user wrote "--".
func splitAtDashes(c *cli.Context) (before, after []string) {
	args := c.Args().Slice()
	if i := slices.Index(os.Args, "--"); i >= 0 && len(os.Args)-i-1 <= len(args) {
		cut := len(args) - (len(os.Args) - i - 1)
		return args[:cut], args[cut:]
	}
	return args, nil
}

func diffRequest(c *cli.Context, w workspace) (request *ipc.DiffRequest, err error) {
	ids, paths := splitAtDashes(c)
	request = &ipc.DiffRequest{Patches: true}
	if request.Pathspecs, err = w.paths(c, paths...); err != nil {
		return nil, err
	}
	from, err := resolve(c, w, ids[0])
	request.From, request.Since = from.id, from.since
	if from.isMoment {
		request.To = ipc.Now
	}
	if err != nil || len(ids) == 1 {
		return request, err
	}
	to, err := resolve(c, w, ids[1])
	request.To = to.id
	if err != nil && ipc.AsError(err).Code == codes.NotFound {
		err = console.Failed(`"parallax log" lists the ids; paths come after --`, "%s", ipc.AsError(err).Message)
	}
	return request, err
}

func diff(c *cli.Context, w workspace) error {
	request, err := diffRequest(c, w)
	if err != nil {
		return err
	}
	p := newPatchPrinter(c)
	var unknown int64
	for d, err := range ipc.Messages(w.Diff(c.Context, request)) {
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
