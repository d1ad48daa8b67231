package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"parallax/engine"
	"parallax/internal/printable"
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

type usage struct {
	Path        path  `json:"path"`
	Size        int64 `json:"size"`
	Regenerable bool  `json:"regenerable,omitempty"`
}

type shieldReport struct {
	Preset     string `json:"preset"`
	Tier2      bool   `json:"tier2"`
	Model      string `json:"model,omitempty"`
	Classifier string `json:"classifier,omitempty"`
	Guarding   bool   `json:"guarding"`
	Waiting    int32  `json:"waiting"`
	Intents    int64  `json:"intents"`
}

func (r shieldReport) String() string {
	text := r.Preset + " preset, Tier 2 off"
	if r.Tier2 {
		text = fmt.Sprintf("%s preset, Tier 2 on (%s)", r.Preset, printable.String(r.Model))
	}
	if r.Classifier != "" {
		text += ", classifier " + r.Classifier
	}
	if r.Guarding {
		text += ", path rules enforced"
	}
	if r.Waiting > 0 {
		text += ", " + count(int64(r.Waiting), "request waits", "requests wait") + ` in "parallax approvals"`
	}
	return text
}

type statusReport struct {
	Workspace     path         `json:"workspace"`
	State         engine.State `json:"state"`
	PID           int32        `json:"pid,omitempty"`
	Version       string       `json:"version,omitempty"`
	MountedAt     time.Time    `json:"mounted_at,omitzero"`
	AllowOther    bool         `json:"allow_other"`
	Store         string       `json:"store,omitempty"`
	Durability    string       `json:"durability,omitempty"`
	LastSnapshot  uint64       `json:"last_snapshot"`
	FirstSnapshot uint64       `json:"first_snapshot"`
	Size          int64        `json:"size"`
	MaxSize       int64        `json:"max_size"`
	Usage         []usage      `json:"usage,omitempty"`
	Shield        shieldReport `json:"shield,omitzero"`
	Warnings      []string     `json:"warnings"`
	Beneath       []process    `json:"beneath"`
	Unprotected   []string     `json:"unprotected"`
}

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "say whether a project is protected, and what is not",
		Description: `Example:
  parallax -C ./project status --json`,
		Flags:  reportFlags(boolFlag("usage", "show which paths use the room, even if there is plenty")),
		Before: takes(0, 0),
		Action: located(func(c *cli.Context, place engine.Place) error {
			report, err := readStatus(c, place)
			if err != nil {
				return err
			} else if c.Bool("json") {
				return printJSON(report)
			}
			report.print()
			return nil
		}),
	}
}

func readStatus(c *cli.Context, place engine.Place) (*statusReport, error) {
	r := &statusReport{Workspace: path(place.Dir), State: place.State, Beneath: []process{}, Warnings: []string{}}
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
		reply, err := client.Status(c.Context, &ipc.StatusRequest{Usage: c.Bool("usage")})
		if err != nil {
			return err
		}
		r.Store, r.Durability, r.LastSnapshot, r.PID, r.AllowOther = reply.StoreId, reply.Durability, reply.LastSnapshot, reply.Pid, reply.AllowOther
		if reply.Broken {
			r.State, r.Unprotected = engine.Broken, []string{"everything that history had the way back from"}
		}
		r.FirstSnapshot, r.Size, r.MaxSize = reply.FirstSnapshot, reply.Size, reply.MaxSize
		r.Usage = convert(reply.Usage, func(u *ipc.Usage) usage { return usage{path(u.Path), u.Size, u.Regenerable} })
		r.Version, r.Warnings = reply.Version, append(r.Warnings, reply.Warnings...)
		if reply.Unwatched != "" {
			r.Warnings = append(r.Warnings, "a change beneath the mount may not show through it: "+reply.Unwatched)
		}
		s := reply.Shield
		r.Shield = shieldReport{s.GetPreset(), s.GetEvaluator() != "", s.GetEvaluator(), s.GetClassifier(), s.GetGuarding(), s.GetWaiting(), s.GetIntents()}
		if r.State == engine.Mounted && s.GetIntents() == 0 {
			r.Unprotected = append(r.Unprotected, "what an agent does that cannot be undone: Shield has seen no intents since the mount; "+howToAnnounce)
		}
		r.Warnings = append(r.Warnings, s.GetProblems()...)
		if reply.MountedAt != nil {
			r.MountedAt = reply.MountedAt.AsTime()
		}
		return nil
	})
}

func (r *statusReport) print() {
	state := string(r.State)
	switch r.State {
	case engine.Mounted:
		state += fmt.Sprintf(" since %s, by process %d", clock(r.MountedAt), r.PID)
	case engine.Broken:
		state += fmt.Sprintf(": history is gone, and process %d refuses every change", r.PID)
	}
	if r.AllowOther {
		state += ", open to other users"
	}
	fmt.Printf("workspace   %s\nstate       %s\n", r.Workspace, state)
	if r.PID != 0 {
		fmt.Printf("daemon      %s\n", daemonVersion(r.Version))
	}
	if r.State != engine.Dead && r.State != engine.Broken {
		history := size(r.Size)
		if r.MaxSize > 0 {
			history += " of " + size(r.MaxSize)
		}
		fmt.Printf("snapshots   %d\ndurability  %s\nhistory     %s\n", r.LastSnapshot+1-r.FirstSnapshot, r.Durability, history)
	}
	for _, u := range r.Usage {
		fmt.Printf("%20s  %s%s\n", size(u.Size), u.Path, map[bool]string{true: " (regenerable)"}[u.Regenerable])
	}
	if r.Shield.Preset != "" {
		fmt.Printf("shield      %s\n", r.Shield)
	}
	for _, warning := range r.Warnings {
		fmt.Printf("\nWARNING: %s\n", printable.String(warning))
	}
	fmt.Println("\nNot protected:")
	for _, what := range r.Unprotected {
		fmt.Println("  -", what)
	}
}

// daemonVersion points out a daemon that has outlived an upgrade. The first release names no version.
func daemonVersion(version string) string {
	own := engine.Version()
	if version == own {
		return "version " + version
	}
	return fmt.Sprintf("version %s; this command is %s, which the next mount starts", printable.String(cmp.Or(version, "unknown")), own)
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
		fmt.Printf("%-4s  %-9s  %s\n", verdict, f.Check, printable.String(f.Detail))
		if f.Hint != "" {
			fmt.Printf("%17shint: %s\n", "", printable.Lines(f.Hint))
		}
	}
	if failures > 0 {
		return failed("", "%s failed", count(failures, "check", "checks"))
	}
	return nil
}
