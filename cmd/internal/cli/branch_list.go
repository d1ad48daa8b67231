package cli

import (
	"fmt"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

func branchListCommand() *cli.Command {
	return &cli.Command{
		Name: "branch list", Usage: "list the branches, oldest first",
		Description: `Shows whether each is mounted, and the snapshot at which it was made.

Example:
  parallax branch list --all`,
		Flags:  reportFlags(boolFlag("all", "also list those that were dropped, and can be restored")),
		Before: takes(0, 0),
		Action: inProject(listBranches),
	}
}

func listBranches(c *cli.Context, w workspace) error {
	reply, err := w.ListBranches(c.Context, &ipc.ListBranchesRequest{})
	if err != nil {
		return err
	}
	listed := slices.DeleteFunc(apijson.List(reply.Branches, apijson.BranchOf), func(b apijson.Branch) bool { return !b.Dropped.IsZero() && !c.Bool("all") })
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, b := range listed {
		if !c.Bool("json") {
			fmt.Fprintf(table, "%s\t%s\tmade %s, at snapshot %d\n", b.Name, branchState(b), humanize.Time(b.Created), b.Snapshot)
		} else if err := printJSON(b); err != nil {
			return err
		}
	}
	if err := table.Flush(); err != nil || c.Bool("json") {
		return err
	}
	if dropped := int64(len(reply.Branches) - len(listed)); dropped > 0 {
		console.Notice("--all also lists " + console.Count(dropped, "dropped branch", "dropped branches"))
	} else if len(listed) == 0 {
		console.Notice(`there is no branch yet; "parallax run --branch NAME -- COMMAND" or "parallax branch new NAME" makes one`)
	}
	return nil
}

func branchState(b apijson.Branch) string {
	switch {
	case !b.Dropped.IsZero():
		return "dropped " + humanize.Time(b.Dropped)
	case b.Mounted:
		return "mounted"
	}
	return "unmounted"
}
