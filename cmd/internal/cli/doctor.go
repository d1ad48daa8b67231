package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/internal/printable"
	"parallax/ipc"
)

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name: "doctor", Usage: "check that this machine can run parallax",
		Description: `Makes a trial mount, and checks the workspace if there is one. Says what to do
about each failure, and exits 1 if there is any.

Example:
  parallax doctor`,
		Flags:  reportFlags(),
		Before: takes(0, 0),
		Action: doctor,
	}
}

func doctor(c *cli.Context) error {
	type finding struct {
		Check  string `json:"check"`
		OK     bool   `json:"ok"`
		Detail string `json:"detail"`
		Hint   string `json:"hint,omitempty"`
	}
	var failures int64
	for _, check := range engine.Diagnose(c.Context, startDir(c), console.Notice) {
		f, verdict := finding{Check: check.Name, OK: check.Err == nil, Detail: check.Finding}, "ok"
		if !f.OK {
			e := ipc.AsError(check.Err)
			f.Detail, f.Hint, verdict = e.Message, e.Hint, "FAIL"
			failures++
		}
		if c.Bool("json") {
			if err := printJSON(f); err != nil {
				return err
			}
			continue
		}
		fmt.Printf("%-4s  %-9s  %s\n", verdict, f.Check, printable.String(f.Detail))
		if f.Hint != "" {
			fmt.Printf("%17shint: %s\n", "", printable.Lines(f.Hint))
		}
	}
	if failures > 0 {
		return console.Failed("", "%s failed", console.Count(failures, "check", "checks"))
	}
	return nil
}
