package cli

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/internal/printable"
	"parallax/ipc"
)

// A finding is what "check" or "audit --verify" makes of one workspace.
type finding struct {
	value   any // for --json
	print   func()
	verdict error
}

type branchFinding struct {
	Name   string `json:"name"`
	Result any    `json:"result,omitempty"`
	Error  string `json:"error,omitempty"`
}

// examineWithBranches examines a workspace, and then each of its branches. It fails if any of them does.
func examineWithBranches(c *cli.Context, w workspace, examine func(*cli.Context, workspace) (finding, error)) error {
	own, err := examine(c, w)
	if err != nil {
		return err
	} else if !c.Bool("json") {
		own.print()
	}
	var others []branchFinding
	verdict := own.verdict
	for _, branch := range w.place.Branches() {
		found := examineBranch(c, branch, examine)
		if !c.Bool("json") {
			fmt.Printf("\nbranch %s:\n", printable.String(branch.Branch))
			found.print()
		}
		entry := branchFinding{Name: branch.Branch, Result: found.value}
		if found.verdict != nil {
			failure := ipc.AsError(found.verdict)
			entry.Error, verdict = failure.Message, cmp.Or(verdict, console.Failed(failure.Hint, "branch %s: %s", branch.Branch, failure.Message))
		}
		others = append(others, entry)
	}
	if c.Bool("json") {
		return cmp.Or(printWithBranches(own.value, others), verdict)
	}
	return verdict
}

func examineBranch(c *cli.Context, branch engine.Known, examine func(*cli.Context, workspace) (finding, error)) (found finding) {
	place, err := branch.Place()
	if err == nil {
		err = connected(place, func(w workspace) (err error) {
			found, err = examine(c, w)
			return err
		})
	}
	if err != nil {
		return finding{print: func() { fmt.Println("It could not be examined:", printable.String(ipc.AsError(err).Message)) }, verdict: err}
	}
	return found
}

// printWithBranches adds a field to the object that a workspace without branches gets.
func printWithBranches(value any, branches []branchFinding) error {
	if len(branches) == 0 {
		return printJSON(value)
	}
	var fields map[string]json.RawMessage
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &fields)
	}
	if err == nil {
		fields["branches"], err = json.Marshal(branches)
	}
	if err != nil {
		return err
	}
	return printJSON(fields)
}
