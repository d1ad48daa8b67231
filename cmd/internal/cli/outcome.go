package cli

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"
	"google.golang.org/grpc"

	"parallax/internal/printable"
	"parallax/ipc"
)

// followRestore shows the progress and the outcome of a rollback or an undo. Unless it was
// refused, conclude has the last word.
func followRestore(c *cli.Context, stream grpc.ServerStreamingClient[ipc.RollbackEvent],
	target func(*ipc.Outcome) uint64, conclude func(o *ipc.Outcome, summary string),
) error {
	var o *ipc.Outcome
	meter := meter{terminal: term.IsTerminal(int(os.Stderr.Fd())), shown: time.Now()}
	refusal := receive(stream, func(event *ipc.RollbackEvent) error {
		o = event.GetOutcome()
		if o == nil {
			meter.show(event.GetProgress())
		}
		return nil
	})
	meter.clear()
	if o == nil {
		return refusal
	}
	if c.Bool("json") {
		if err := printJSON(outcomeJSON(o, target(o), c.Bool("dry-run"))); err != nil {
			return err
		}
	} else {
		printOutcome(o, c.Bool("dry-run"), refusal != nil)
		if refusal == nil {
			conclude(o, summarize(o))
		}
	}
	if n := int64(len(o.Problems)); refusal == nil && n > 0 {
		return failed("everything else is as it should be", "%s cannot be vouched for", count(n, "path", "paths"))
	}
	return refusal
}

func summarize(o *ipc.Outcome) string {
	nothing := "no file differs"
	if len(o.Problems)+len(o.Notes) > 0 {
		nothing = "no other file differs"
	}
	return cmp.Or(tallies(tally{o.Restored, "restored"}, tally{o.Removed, "removed"}, tally{o.Modified, "modified"}), nothing)
}

// printSome lists the first few items, or all.
func printSome[T any](items []T, all bool, line func(T) string) {
	const few = 20
	for i, item := range items {
		if i == few && !all {
			fmt.Printf("... and %s more; --json lists them all\n", humanize.Comma(int64(len(items)-i)))
			return
		}
		fmt.Println(line(item))
	}
}

func printOutcome(o *ipc.Outcome, all, refused bool) {
	printSome(o.Changes, all, func(change *ipc.Change) string {
		line := fmt.Sprintf("%-9s %s", change.Effect, path(change.Path))
		if change.Directory {
			line += "/"
		}
		if change.Entries > 0 {
			line += " (" + count(change.Entries, "entry", "entries") + ")"
		}
		return line
	})
	label := map[bool]string{true: "CONFLICT", false: "overrode"}[refused]
	printSome(o.Conflicts, all || refused, func(p *ipc.Problem) string {
		line := fmt.Sprintf("%-9s %s %s", label, path(p.Path), printable.String(p.Reason))
		if p.Snapshot != 0 {
			line += fmt.Sprintf(" in %d", p.Snapshot)
		}
		return line
	})
	remark := func(label string) func(*ipc.Problem) string {
		return func(p *ipc.Problem) string {
			return fmt.Sprintf("%-9s %s: %s", label, path(p.Path), printable.String(p.Reason))
		}
	}
	printSome(o.Notes, all, remark("note"))
	printSome(o.Problems, all, remark("PROBLEM"))
}

type problemJSON struct {
	Path     path   `json:"path"`
	Reason   string `json:"reason"`
	Snapshot uint64 `json:"snapshot,omitempty"`
}

// convert maps a list to one that is never null in JSON.
func convert[T, U any](items []T, f func(T) U) []U {
	list := make([]U, len(items))
	for i, item := range items {
		list[i] = f(item)
	}
	return list
}

func outcomeJSON(o *ipc.Outcome, target uint64, dryRun bool) any {
	type change struct {
		Path      path   `json:"path"`
		Effect    string `json:"effect"`
		Directory bool   `json:"directory,omitempty"`
		Entries   int64  `json:"entries,omitempty"`
	}
	type work struct {
		Session string   `json:"session"`
		Count   int64    `json:"count"`
		Latest  []uint64 `json:"latest"`
	}
	problem := func(p *ipc.Problem) problemJSON { return problemJSON{path(p.Path), p.Reason, p.Snapshot} }
	return struct {
		ID        uint64        `json:"id"`
		Target    uint64        `json:"target"`
		DryRun    bool          `json:"dry_run"`
		Restored  int64         `json:"restored"`
		Removed   int64         `json:"removed"`
		Modified  int64         `json:"modified"`
		Changes   []change      `json:"changes"`
		Problems  []problemJSON `json:"problems"`
		Notes     []problemJSON `json:"notes"`
		Conflicts []problemJSON `json:"conflicts"`
		TakesBack []work        `json:"takes_back"`
	}{
		o.Id, target, dryRun, o.Restored, o.Removed, o.Modified,
		convert(o.Changes, func(c *ipc.Change) change { return change{path(c.Path), c.Effect, c.Directory, c.Entries} }),
		convert(o.Problems, problem), convert(o.Notes, problem), convert(o.Conflicts, problem),
		convert(o.TakesBack, func(w *ipc.Work) work { return work{w.Session, w.Count, convert(w.Latest, (*ipc.Snapshot).GetId)} }),
	}
}
