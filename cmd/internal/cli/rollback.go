package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/engine"
	"parallax/internal/printable"
	"parallax/ipc"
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

func rollback(c *cli.Context, place engine.Place, client ipc.EngineClient) error {
	paths, err := workspacePaths(c, place, c.Args().Tail()...)
	if err != nil {
		return err
	}
	target, err := resolve(c, client, c.Args().First())
	if err != nil {
		return err
	}
	stream, err := client.Rollback(c.Context, &ipc.RollbackRequest{
		Target: target.id, Since: target.since, Paths: paths, DryRun: c.Bool("dry-run"), Force: c.Bool("force"),
	})
	if err != nil {
		return err
	}
	id := target.snapshot.GetId()
	return followRestore(c, stream, func(*ipc.Outcome) uint64 { return id }, func(o *ipc.Outcome, summary string) {
		printWork(o.TakesBack, id)
		switch {
		case len(o.Problems) > 0 && o.Restored+o.Removed+o.Modified == 0:
			fmt.Println("No file was changed: what differs cannot be brought back.")
		case id == 0:
			fmt.Println("Nothing to do: no snapshot has begun since then.")
		case c.Bool("dry-run"):
			fmt.Printf("A rollback to %d would leave: %s. Nothing was changed.\n", id, summary)
		case len(o.Problems) > 0:
			fmt.Printf("Rolled back to %d only in part: %s.\nTo take this back: parallax rollback %d\n", id, summary, o.Id)
		case o.Id == 0 && len(o.Notes) > 0:
			fmt.Printf("Nothing was changed: %s from snapshot %d.\n", summary, id)
		case o.Id == 0:
			fmt.Printf("Nothing to do: %s from snapshot %d.\n", summary, id)
		default:
			fmt.Printf("Rolled back to %d: %s.\nTo take this back: parallax rollback %d\n", id, summary, o.Id)
		}
	})
}

// printWork says whose work a rollback takes back, unless that is just its target.
func printWork(all []*ipc.Work, target uint64) {
	const named = 3
	if len(all) == 0 || len(all) == 1 && all[0].Count == 1 && all[0].Latest[0].Id == target {
		return
	}
	fmt.Println("This takes back the work of:")
	for _, work := range all {
		who := "session " + printable.String(work.Session)
		if work.Session == "" {
			who = "no session"
		}
		fmt.Printf("  %s, %s\n", who, count(work.Count, "snapshot", "snapshots"))
		for _, s := range work.Latest[:min(len(work.Latest), named)] {
			fmt.Printf("    %d  %s\n", s.Id, title(s))
		}
		if work.Count > named {
			fmt.Println("    ...")
		}
	}
}

func undoCommand() *cli.Command {
	return &cli.Command{
		Name: "undo", Usage: "take back one snapshot or one session, and keep other work", ArgsUsage: "[ID]",
		Description: `Without ID, takes back the latest change by a command that has not been taken back.
Later edits to other lines of a text file are kept. If later work is in the way, it
lists the conflicts, changes nothing and exits 3.

` + referenceHelp + `

Examples:
  parallax undo
  parallax undo 7 --dry-run
  parallax undo --session agent-1`,
		Flags: reportFlags(
			&cli.StringFlag{Name: "session", Usage: "take back all the work of session `S`"}, dryRunFlag(),
			boolFlag("force", "override later work that is in the way, and locks; this too can be undone")),
		Before: func(c *cli.Context) error {
			if c.IsSet("session") && (c.Args().Present() || c.String("session") == "") {
				return usageError("undo", "give either an ID or the name of a session")
			}
			return takes(0, 1)(c)
		},
		Action: inWorkspace(undo),
	}
}

func undo(c *cli.Context, _ engine.Place, client ipc.EngineClient) error {
	request := &ipc.UndoRequest{Session: strings.ToValidUTF8(c.String("session"), "?"), DryRun: c.Bool("dry-run"), Force: c.Bool("force")}
	if arg := c.Args().First(); c.Args().Present() {
		target, err := resolve(c, client, arg)
		if err == nil {
			_, err = target.work(arg)
		}
		request.Target = target.id
		if err != nil {
			return err
		}
	}
	stream, err := client.Undo(c.Context, request)
	if err != nil {
		return err
	}
	target := func(o *ipc.Outcome) uint64 {
		if request.Session != "" {
			return 0
		}
		return o.TakesBack[0].Latest[0].Id
	}
	return followRestore(c, stream, target, func(o *ipc.Outcome, summary string) {
		if len(o.TakesBack) == 0 {
			fmt.Printf("Nothing to do: session %s has been taken back already.\n", printable.String(request.Session))
			return
		}
		work := o.TakesBack[0]
		what := fmt.Sprintf("%d (%s)", work.Latest[0].Id, title(work.Latest[0]))
		if request.Session != "" {
			what = fmt.Sprintf("session %s (%s)", printable.String(work.Session), count(work.Count, "snapshot", "snapshots"))
		}
		switch {
		case request.DryRun:
			fmt.Printf("Undoing %s would leave: %s. Nothing was changed.\n", what, summary)
		case len(o.Problems) > 0 && o.Id == 0:
			fmt.Printf("Nothing was changed: what %s did cannot be undone.\n", what)
		case len(o.Problems) > 0:
			fmt.Printf("Undid %s only in part: %s.\nTo take this back: parallax undo %d\n", what, summary, o.Id)
		case o.Id == 0:
			fmt.Printf("Nothing to do: %s has left no change that can be undone.\n", what)
		default:
			fmt.Printf("Undid %s: %s.\nTo take this back: parallax undo %d\n", what, summary, o.Id)
		}
	})
}
