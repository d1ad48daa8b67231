package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"
	"google.golang.org/grpc"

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

// reportOutcome prints an outcome, and after it the conclusion unless the work was refused.
func reportOutcome(c *cli.Context, o apijson.Outcome, refusal error, conclusion string) error {
	if c.Bool("json") {
		if err := printJSON(o); err != nil {
			return err
		}
	} else {
		printOutcome(o, refusal != nil)
		if refusal == nil {
			fmt.Println(conclusion)
		}
	}
	if n := int64(len(o.Problems)); refusal == nil && n > 0 {
		return console.Failed("everything else is as it should be", "%s cannot be vouched for", console.Count(n, "path", "paths"))
	}
	return refusal
}

func summarize(o *ipc.Outcome) string {
	nothing := "no file differs"
	if len(o.Problems)+len(o.Notes) > 0 {
		nothing = "no other file differs"
	}
	return cmp.Or(console.Tallies(console.Tally(o.Restored, "restored"), console.Tally(o.Removed, "removed"), console.Tally(o.Modified, "modified")), nothing)
}

func describeRestored(change apijson.Change) string {
	line := fmt.Sprintf("%-9s %s", change.Effect, change.Path)
	if change.Directory {
		line += "/"
	}
	if change.Entries > 0 {
		line += " (" + console.Count(change.Entries, "entry", "entries") + ")"
	}
	return line
}

func printOutcome(o apijson.Outcome, refused bool) {
	changes, inGit := divideGit(o.Changes)
	printSome(changes, o.DryRun, describeRestored)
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
