package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"parallax/cmd/internal/console"
	"parallax/internal/printable"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

// awaitOutcome shows the progress of a rollback or an undo. One that conflicts have
// stopped has both an outcome and an error.
func awaitOutcome(stream grpc.ServerStreamingClient[ipc.RollbackEvent], err error) (outcome *ipc.Outcome, _ error) {
	progress := meter{shown: time.Now()}
	defer progress.clear()
	for event, err := range ipc.Messages(stream, err) {
		if err != nil {
			return outcome, err
		}
		outcome = event.GetOutcome()
		if outcome == nil {
			progress.restore(event.GetProgress())
		}
	}
	return outcome, nil
}

// A wording has the words in which the report of a merge differs from that of an undo or a rollback.
type wording struct {
	verb, skip, skipped string // for a change that is chosen, and for one that is not
	comes, goes         string // of a path
}

var (
	undoWording  = wording{verb: "undo", skip: "keep", skipped: "kept", comes: "restored", goes: "removed"}
	mergeWording = wording{verb: "merge", skip: "skip", skipped: "skipped", comes: "created", goes: "deleted"}
)

// reportOutcome prints an outcome, and after it the conclusion unless the work was refused.
func (words wording) reportOutcome(c *cli.Context, o apijson.Outcome, refusal error, conclusion string) error {
	if c.Bool("json") {
		if err := printJSON(o); err != nil {
			return err
		}
	} else {
		words.printOutcome(o, refusal != nil)
		if refusal == nil {
			fmt.Println(conclusion)
		}
	}
	if refusal == nil && len(o.Marked) > 0 {
		return markersLeft(o)
	} else if n := int64(len(o.Problems)); refusal == nil && n > 0 {
		return console.Failed("everything else is as it should be", "%s cannot be vouched for", console.Count(n, "path", "paths"))
	}
	return refusal
}

func markersLeft(o apijson.Outcome) error {
	files := console.Count(int64(len(o.Marked)), "file", "files")
	if o.DryRun {
		return &ipc.Error{Code: codes.Aborted, Message: files + " would get conflict markers", Hint: "leave out --dry-run to write them"}
	}
	return &ipc.Error{Code: codes.Aborted, Message: "conflict markers are left in " + files, Hint: "edit the lines between <<<<<<< and >>>>>>>, and keep what you want"}
}

func (words wording) summarize(o *ipc.Outcome) string {
	nothing := "no file differs"
	if len(o.Problems)+len(o.Notes) > 0 {
		nothing = "no other file differs"
	}
	return cmp.Or(console.Tallies(console.Tally(o.Restored, words.comes), console.Tally(o.Removed, words.goes), console.Tally(o.Modified, "modified")), nothing)
}

func (words wording) describe(change apijson.Change) string {
	effect := cmp.Or(map[string]string{"restored": words.comes, "removed": words.goes}[change.Effect], change.Effect)
	line := fmt.Sprintf("%-9s %s", effect, change.Path)
	if change.Directory {
		line += "/"
	}
	if change.Entries > 0 {
		line += " (" + console.Count(change.Entries, "entry", "entries") + ")"
	}
	return line
}

func (words wording) printOutcome(o apijson.Outcome, refused bool) {
	changes, inGit := divideGit(o.Changes)
	printSome(changes, o.DryRun, words.describe)
	printSome(inGit, o.DryRun, gitChanges.String)
	label := "overrode"
	if refused {
		label = "CONFLICT"
	}
	printSome(o.Conflicts, o.DryRun || refused, func(p apijson.Problem) string {
		line := fmt.Sprintf("%-9s %s %s", label, p.Path, printable.String(p.Reason))
		if p.Snapshot != 0 {
			line += fmt.Sprintf(" in %d", p.Snapshot)
		}
		return line
	})
	remark := func(label string) func(apijson.Problem) string {
		return func(p apijson.Problem) string {
			return fmt.Sprintf("%-9s %s: %s", label, p.Path, printable.String(p.Reason))
		}
	}
	printSome(o.Marked, true, remark("CONFLICT"))
	printSome(o.Notes, o.DryRun, remark("note"))
	printSome(o.Problems, o.DryRun, remark("PROBLEM"))
}
