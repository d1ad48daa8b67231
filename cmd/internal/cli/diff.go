package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"
	"google.golang.org/grpc/codes"

	"parallax/cmd/internal/console"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

func allFlag() cli.Flag {
	return boolFlag("all", "unfold dependencies, build output and git's own files")
}

func diffFlags() []cli.Flag {
	return []cli.Flag{boolFlag("stat", "count the lines added and removed, and print no patch"), allFlag(), colourFlag(), noPagerFlag()}
}

func diffCommand() *cli.Command {
	return &cli.Command{
		Name: "diff", Usage: "print changes as a patch", ArgsUsage: "SELECT [PATH...]",
		Description: `Prints what the selected snapshots did; for a mark, all that has changed since. With two
snapshots, prints the change between the moments at which they began; the second may be
"now". Dependencies, build output and git get a line each. "git apply" accepts the patch.

` + selectionHelp + `

Examples:
  parallax diff --session last
  parallax diff 10m --stat
  parallax diff 1h -- '*.go' ':!vendor'
  parallax diff 7 now -- src`,
		Flags:  selectionFlags(diffFlags()...),
		Before: selects,
		Action: paged(inWorkspace, diff),
	}
}

func diffRequest(c *cli.Context, w workspace) (*ipc.DiffRequest, error) {
	s, err := readSelection(c, w)
	if err != nil {
		return nil, err
	}
	moments := len(s.names) == 2 || s.moment && !c.IsSet("session") && !c.IsSet("since")
	if err := w.needCurrentDaemon(!moments && !s.isOneID() || s.hasPatterns() || c.Bool("all")); err != nil {
		return nil, err
	}
	if moments {
		return betweenMoments(c, w, s)
	}
	if s.moment && s.single() { // a mark stands for all since
		s.last = ipc.Now
	}
	_, err = s.checkSince(c, w)
	return s.diffRequest(), err
}

func betweenMoments(c *cli.Context, w workspace, s selection) (*ipc.DiffRequest, error) {
	from, err := resolve(c, w, s.names[0])
	request := &ipc.DiffRequest{From: from.id, Since: from.since, To: ipc.Now, Pathspecs: s.pathspecs}
	if err != nil || len(s.names) == 1 {
		return request, err
	}
	to, err := resolve(c, w, s.names[1])
	request.To = to.id
	if err != nil && ipc.AsError(err).Code == codes.NotFound {
		err = console.Failed(`"parallax log" lists the ids; paths come after --`, "%s", ipc.AsError(err).Message)
	}
	return request, err
}

func diff(c *cli.Context, w workspace, out *screen) error {
	request, err := diffRequest(c, w)
	if err != nil {
		return err
	}
	return printDiff(c, w, out, request)
}

func printDiff(c *cli.Context, w workspace, out *screen, request *ipc.DiffRequest) error {
	p := &patchPrinter{screen: out, patches: !c.Bool("stat"), stat: c.Bool("stat")}
	add := p.add
	if c.Bool("json") {
		add = func(d *ipc.Difference) error { return out.json(patchOf(d, p.patches)) }
	}
	unknown, err := eachPatch(c, w, out, request, add)
	if err != nil {
		return err
	}
	p.finish()
	if p.undone > 0 && !p.stat { // a patch has no place for the mark
		out.notice(fmt.Sprintf("this includes changes to %s that have since been undone; --stat marks them", console.Count(p.undone, "file", "files")))
	}
	return notKnown(unknown)
}

func patchOf(d *ipc.Difference, withText bool) apijson.Patch {
	if !withText {
		d.Patch = nil
	}
	return apijson.PatchOf(d)
}

// notKnown is the failure of a diff that had to leave out some files.
func notKnown(files int64) error {
	if files == 0 {
		return nil
	}
	return console.Failed("", "the contents of %s are not known", console.Count(files, "file", "files"))
}
