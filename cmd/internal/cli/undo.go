package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/internal/printable"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

func undoCommand() *cli.Command {
	return &cli.Command{
		Name: "undo", Usage: "take back some work, or part of it, and keep the rest", ArgsUsage: "[SELECT] [PATH...]",
		Description: `Without SELECT, takes back the latest change that still stands, through the mount or not.
Later edits to other lines of a text file are kept. If later work is in the way, it
lists the conflicts, changes nothing and exits 3.

` + selectionHelp + `

Examples:
  parallax undo
  parallax undo 7 --dry-run
  parallax undo 1h
  parallax undo --session claude-3 src/db
  parallax undo --session last -p`,
		Flags: selectionFlags(patchFlag("ask about each hunk, and change nothing until the end"),
			boolFlag("merge", "write conflict markers where lines were changed again, and exit 3"),
			boolFlag("files-only", "leave git's branches, index, stash and settings alone"), dryRunFlag(),
			boolFlag("force", "override later work that is in the way, and locks; this too can be undone"), colourFlag()),
		Action: inWorkspace(undo),
	}
}

func undo(c *cli.Context, w workspace) error {
	defer pointToCommits(c, w.place)
	s, err := readSelection(c, w)
	if err != nil {
		return err
	}
	partial := len(s.pathspecs) > 0 || c.Bool("patch") || c.Bool("merge") || c.Bool("files-only")
	if err := cmp.Or(w.needCurrentDaemon(partial || !s.isOneID() && !s.isOneSession()), s.needWork(c, w)); err != nil {
		return err
	}
	request := s.undoRequest()
	if c.Bool("patch") {
		request, err = askWhatToUndo(c, w, s)
		if err != nil {
			return err
		} else if request == nil {
			return report(c, apijson.UndoOutcome(s.undoRequest(), &ipc.Outcome{}), "Nothing was chosen, and nothing was changed.")
		}
	}
	request.DryRun, request.Force, request.Merge, request.FilesOnly = c.Bool("dry-run"), c.Bool("force"), c.Bool("merge"), c.Bool("files-only")
	o, err := awaitOutcome(w.Undo(c.Context, request))
	if o == nil {
		return err
	}
	return undoWording.reportOutcome(c, apijson.UndoOutcome(request, o), err, concludeUndo(o, request))
}

// describeUndone names the work that an undo takes back.
func describeUndone(o *ipc.Outcome, request *ipc.UndoRequest) (what string) {
	var count int64
	for _, work := range o.TakesBack {
		count += work.Count
	}
	switch work := o.TakesBack[0]; {
	case request.Session != "" && request.Target+request.Last == 0 && request.Since == nil:
		what = fmt.Sprintf("session %s (%s)", printable.String(work.Session), console.Count(count, "snapshot", "snapshots"))
	case request.Session != "" && count > 1:
		what = fmt.Sprintf("%s of session %s", console.Count(count, "snapshot", "snapshots"), printable.String(work.Session))
	case count > 1:
		what = console.Count(count, "snapshot", "snapshots")
	default:
		name := title(work.Latest[0])
		if !strings.HasPrefix(name, "(") || !strings.HasSuffix(name, ")") {
			name = "(" + name + ")"
		}
		what = fmt.Sprintf("%d %s", work.Latest[0].Id, name)
	}
	if len(request.Pathspecs)+len(request.Hunks) > 0 {
		return "part of " + what
	}
	return what
}

func concludeUndo(o *ipc.Outcome, request *ipc.UndoRequest) string {
	whole := request.Target+request.Last == 0 && request.Since == nil && len(request.Pathspecs)+len(request.Hunks) == 0 && !request.FilesOnly
	switch {
	case len(o.TakesBack) == 0 && request.Session != "" && request.Session != ipc.LastSession && whole:
		return fmt.Sprintf("Nothing to do: session %s has been taken back already.", printable.String(request.Session))
	case len(o.TakesBack) == 0:
		return "Nothing to do: none of the selected work is left to take back."
	}
	what, whose := describeUndone(o, request), ""
	if request.Session == "" && (request.Last != 0 || request.Since != nil) { // it may be more than one actor's
		whose = describeWork(o.TakesBack, 0)
	}
	switch summary := undoWording.summarize(o); {
	case request.DryRun:
		return whose + fmt.Sprintf("Undoing %s would leave: %s. Nothing was changed.", what, summary)
	case len(o.Problems) > 0 && o.Id == 0:
		return fmt.Sprintf("Nothing was changed: what %s did cannot be undone.", what)
	case len(o.Problems) > 0:
		return whose + fmt.Sprintf("Undid %s only in part: %s.\nTo take this back: parallax undo %d", what, summary, o.Id)
	case o.Id == 0:
		return fmt.Sprintf("Nothing to do: %s left no change that can be undone.", what)
	default:
		return whose + fmt.Sprintf("Undid %s: %s.\nTo take this back: parallax undo %d", what, summary, o.Id)
	}
}
