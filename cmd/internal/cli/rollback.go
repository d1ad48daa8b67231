package cli

import (
	"fmt"
	"strings"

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
	return reportOutcome(c, apijson.RollbackOutcome(request, o), err, describeWork(o.TakesBack, id)+concludeRollback(o, id, request.DryRun))
}

func concludeRollback(o *ipc.Outcome, target uint64, dryRun bool) string {
	switch summary := summarize(o); {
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
				return console.UsageError("undo", "give either an ID or the name of a session")
			}
			return takes(0, 1)(c)
		},
		Action: inWorkspace(undo),
	}
}

func undo(c *cli.Context, w workspace) error {
	defer pointToCommits(c, w.place)
	request := &ipc.UndoRequest{Session: sessionName(c), DryRun: c.Bool("dry-run"), Force: c.Bool("force")}
	if arg := c.Args().First(); c.Args().Present() {
		target, err := resolve(c, w, arg)
		if err == nil {
			_, err = target.work(arg)
		}
		request.Target = target.id
		if err != nil {
			return err
		}
	}
	o, err := awaitOutcome(w.Undo(c.Context, request))
	if o == nil {
		return err
	}
	return reportOutcome(c, apijson.UndoOutcome(request, o), err, concludeUndo(o, request))
}

func concludeUndo(o *ipc.Outcome, request *ipc.UndoRequest) string {
	if len(o.TakesBack) == 0 {
		return fmt.Sprintf("Nothing to do: session %s has been taken back already.", printable.String(request.Session))
	}
	work := o.TakesBack[0]
	name := title(work.Latest[0])
	if !strings.HasPrefix(name, "(") || !strings.HasSuffix(name, ")") {
		name = "(" + name + ")"
	}
	what := fmt.Sprintf("%d %s", work.Latest[0].Id, name)
	if request.Session != "" {
		what = fmt.Sprintf("session %s (%s)", printable.String(work.Session), console.Count(work.Count, "snapshot", "snapshots"))
	}
	switch summary := summarize(o); {
	case request.DryRun:
		return fmt.Sprintf("Undoing %s would leave: %s. Nothing was changed.", what, summary)
	case len(o.Problems) > 0 && o.Id == 0:
		return fmt.Sprintf("Nothing was changed: what %s did cannot be undone.", what)
	case len(o.Problems) > 0:
		return fmt.Sprintf("Undid %s only in part: %s.\nTo take this back: parallax undo %d", what, summary, o.Id)
	case o.Id == 0:
		return fmt.Sprintf("Nothing to do: %s has left no change that can be undone.", what)
	default:
		return fmt.Sprintf("Undid %s: %s.\nTo take this back: parallax undo %d", what, summary, o.Id)
	}
}
