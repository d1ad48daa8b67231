package cli

import (
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"parallax/engine"
	"parallax/ipc"
)

type process struct {
	PID     int    `json:"pid"`
	Command string `json:"command"`
}

func processes(occupants []engine.Occupant) []process {
	list := []process{}
	for _, o := range occupants {
		list = append(list, process{o.PID, o.Command})
	}
	return list
}

type statusReport struct {
	Workspace    path         `json:"workspace"`
	State        engine.State `json:"state"`
	PID          int32        `json:"pid,omitempty"`
	MountedAt    time.Time    `json:"mounted_at,omitzero"`
	AllowOther   bool         `json:"allow_other"`
	Store        string       `json:"store,omitempty"`
	Durability   string       `json:"durability,omitempty"`
	LastSnapshot uint64       `json:"last_snapshot"`
	Beneath      []process    `json:"beneath"`
	Unprotected  []string     `json:"unprotected"`
}

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "say whether a project is protected, and what is not",
		Description: `Example:
  parallax -C ./project status --json`,
		Flags:  reportFlags(),
		Before: takes(0, 0),
		Action: func(c *cli.Context) error {
			place, err := engine.Locate(startDir(c))
			if err != nil {
				return err
			}
			report, err := readStatus(c, place)
			if err != nil {
				return err
			} else if c.Bool("json") {
				return printJSON(report)
			}
			report.print()
			return nil
		},
	}
}

func readStatus(c *cli.Context, place engine.Place) (*statusReport, error) {
	r := &statusReport{Workspace: path(place.Dir), State: place.State, Beneath: []process{}}
	switch place.State {
	case engine.Dead:
		r.Unprotected = []string{`the daemon has died, so the project cannot be used; "parallax mount" brings it back`}
		return r, nil
	case engine.Unmounted:
		r.Unprotected = []string{`everything, until "parallax mount"`}
	default:
		beneath := engine.Beneath(place.Dir)
		r.Beneath = processes(beneath)
		for _, o := range beneath {
			r.Unprotected = append(r.Unprotected, describe(o)+` from before the mount: run "cd ." in it, or restart it`)
		}
		r.Unprotected = append(r.Unprotected,
			"anything outside this directory, also when a symlink leads there",
			"the mount itself: any process of yours can unmount it")
	}
	return r, withEngine(place, func(client ipc.EngineClient) error {
		reply, err := client.Status(c.Context, &ipc.StatusRequest{})
		if err != nil {
			return err
		}
		r.Store, r.Durability, r.LastSnapshot, r.PID, r.AllowOther = reply.StoreId, reply.Durability, reply.LastSnapshot, reply.Pid, reply.AllowOther
		if reply.MountedAt != nil {
			r.MountedAt = reply.MountedAt.AsTime()
		}
		return nil
	})
}

func (r *statusReport) print() {
	state := string(r.State)
	if r.State == engine.Mounted {
		state += fmt.Sprintf(" since %s, by process %d", clock(r.MountedAt), r.PID)
	}
	if r.AllowOther {
		state += ", open to other users"
	}
	fmt.Printf("workspace   %s\nstate       %s\n", r.Workspace, state)
	if r.State != engine.Dead {
		fmt.Printf("snapshots   %d\ndurability  %s\n", r.LastSnapshot, r.Durability)
	}
	fmt.Println("\nNot protected:")
	for _, what := range r.Unprotected {
		fmt.Println("  -", what)
	}
}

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
	for _, check := range engine.Diagnose(c.Context, startDir(c), notice) {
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
		fmt.Printf("%-4s  %-9s  %s\n", verdict, f.Check, printable(f.Detail))
		if f.Hint != "" {
			fmt.Printf("%17shint: %s\n", "", printableLines(f.Hint))
		}
	}
	if failures > 0 {
		return failed("", "%s failed", count(failures, "check", "checks"))
	}
	return nil
}
