package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/internal/printable"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

func dryRunFlag() cli.Flag { return boolFlag("dry-run", "list what would change, and change nothing") }

func rollbackCommand() *cli.Command {
	return &cli.Command{
		Name: "rollback", Usage: "return to the moment a snapshot began", ArgsUsage: "ID [PATH...]",
		Description: `Takes back that snapshot and all after it, in the whole project or in the named
paths, and says whose work that is. A rollback is a snapshot too: it prints the id
that takes it back. To keep later work, use "parallax undo".

` + referenceHelp + `

Examples:
  parallax rollback 7 --dry-run    see what would change
  parallax rollback 7
  parallax rollback 10m src .env   and leave the rest as it is`,
		Flags: reportFlags(dryRunFlag(),
			boolFlag("force", "go on although a process has a file locked or mapped, or the journal is damaged")),
		Before: takes(1, unlimited),
		Action: inWorkspace(rollback),
	}
}

func rollback(c *cli.Context, w workspace) error {
	defer pointToCommits(c, w.place)
	paths, err := w.paths(c, c.Args().Tail()...)
	if err != nil {
		return err
	}
	target, err := resolve(c, w, c.Args().First())
	if err != nil {
		return err
	}
	request := &ipc.RollbackRequest{Target: target.id, Since: target.since, Paths: paths, DryRun: c.Bool("dry-run"), Force: c.Bool("force")}
	o, err := awaitOutcome(w.Rollback(c.Context, request))
	if o == nil {
		return err
	}
	id := target.snapshot.GetId()
	return undoWording.reportOutcome(c, apijson.RollbackOutcome(request, o), err, describeWork(o.TakesBack, id)+concludeRollback(o, id, request.DryRun))
}

func concludeRollback(o *ipc.Outcome, target uint64, dryRun bool) string {
	switch summary := undoWording.summarize(o); {
	case len(o.Problems) > 0 && o.Restored+o.Removed+o.Modified == 0:
		return "No file was changed: what differs cannot be brought back."
	case target == 0:
		return "Nothing to do: no snapshot has begun since then."
	case dryRun:
		return fmt.Sprintf("A rollback to %d would leave: %s. Nothing was changed.", target, summary)
	case len(o.Problems) > 0:
		return fmt.Sprintf("Rolled back to %d only in part: %s.\nTo take this back: parallax rollback %d", target, summary, o.Id)
	case o.Id == 0 && len(o.Notes) > 0:
		return fmt.Sprintf("Nothing was changed: %s from snapshot %d.", summary, target)
	case o.Id == 0:
		return fmt.Sprintf("Nothing to do: %s from snapshot %d.", summary, target)
	default:
		return fmt.Sprintf("Rolled back to %d: %s.\nTo take this back: parallax rollback %d", target, summary, o.Id)
	}
}

// describeWork says whose work a rollback takes back, unless that is just its target.
func describeWork(all []*ipc.Work, target uint64) string {
	const named = 3
	if len(all) == 0 || len(all) == 1 && all[0].Count == 1 && all[0].Latest[0].Id == target {
		return ""
	}
	text := "This takes back the work of:\n"
	for _, work := range all {
		who := "session " + printable.String(work.Session)
		if work.Session == "" {
			who = "no session"
		}
		text += fmt.Sprintf("  %s, %s\n", who, console.Count(work.Count, "snapshot", "snapshots"))
		for _, s := range work.Latest[:min(len(work.Latest), named)] {
			text += fmt.Sprintf("    %d  %s\n", s.Id, title(s))
		}
		if work.Count > named {
			text += "    ...\n"
		}
	}
	return text
}
