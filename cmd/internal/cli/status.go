package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/internal/printable"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

type process struct {
	PID     int    `json:"pid"`
	Command string `json:"command"`
}

func processes(occupants []engine.Occupant) []process {
	return apijson.List(occupants, func(o engine.Occupant) process { return process{o.PID, o.Command} })
}

// A statusReport adds to the engine's status what only a process outside it can tell.
type statusReport struct {
	apijson.Status
	Branch       string    `json:"branch,omitempty"`
	Project      path      `json:"project,omitempty"`
	Branches     []string  `json:"branches,omitempty"`
	GitWorkspace path      `json:"git_workspace,omitempty"`
	Beneath      []process `json:"beneath"`
	Unprotected  []string  `json:"unprotected"`
}

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "say whether a project is protected, and what is not",
		Description: `Example:
  parallax -C ./project status --json`,
		Flags:  reportFlags(boolFlag("usage", "show which paths use the room, even if there is plenty")),
		Before: takes(0, 0),
		Action: located(func(c *cli.Context, place engine.Place) error {
			r, err := readStatus(c, place)
			if err != nil {
				return err
			} else if c.Bool("json") {
				return printJSON(r)
			}
			r.print()
			return nil
		}),
	}
}

func readStatus(c *cli.Context, place engine.Place) (*statusReport, error) {
	r := &statusReport{Status: apijson.Status{Workspace: path(place.Dir), State: string(place.State), Warnings: []string{}}}
	var beneath []engine.Occupant
	if place.State == engine.Mounted {
		beneath = engine.Beneath(place.Dir)
	}
	if place.State != engine.Dead {
		err := connected(place, func(w workspace) error {
			reply, err := w.Status(c.Context, &ipc.StatusRequest{Usage: c.Bool("usage")})
			if err == nil {
				r.Status, r.Branches = apijson.StatusOf(place.Dir, reply), liveBranches(c, w)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	r.addProject(place)
	r.Beneath, r.Unprotected = processes(beneath), unprotected(r.Status, r.Branch != "")
	r.addCommits(c, place)
	return r, nil
}

func liveBranches(c *cli.Context, w workspace) (names []string) {
	reply, _ := w.ListBranches(c.Context, &ipc.ListBranchesRequest{}) // "branch list" says why it cannot
	for _, b := range reply.GetBranches() {
		if b.Dropped == nil {
			names = append(names, b.Name)
		}
	}
	return names
}

// addProject says whose branch the workspace is, if it is one.
func (r *statusReport) addProject(place engine.Place) {
	if r.Branch = place.Branch(); r.Branch == "" {
		return
	}
	project, err := place.Project()
	r.Project = path(project.Dir)
	if err != nil {
		r.Warnings = append(r.Warnings, ipc.AsError(err).Message)
	} else if place.State == engine.Mounted && project.State != engine.Mounted {
		r.Warnings = append(r.Warnings, `its project is not mounted, so files that it has not used yet cannot be read; "parallax branch path `+r.Branch+`" mounts that`)
	}
}

func unprotected(status apijson.Status, isBranch bool) (list []string) {
	switch engine.State(status.State) {
	case engine.Dead:
		return []string{`the daemon has died, so the project cannot be used; unless it comes back in a moment, "parallax mount" brings it back`}
	case engine.Unmounted:
		if isBranch {
			return []string{`whatever is written to this directory: the files of the branch show only after "parallax mount"`}
		} else if status.Baseline == nil {
			return []string{`everything, until "parallax mount"`}
		}
		return append([]string{`each step of what happens until "parallax mount": it can be taken back only as a whole`}, uncovered(status.Baseline)...)
	case engine.Broken:
		return []string{"everything that history had the way back from"}
	}
	if !isBranch { // whose files can be reached only through its mount
		list = uncovered(status.Baseline)
	}
	list = append(list, "anything outside this directory, also when a symlink leads there", "the mount itself: any process of yours can unmount it")
	if status.Shield.Intents == 0 {
		list = append(list, "what an agent does that cannot be undone: Shield has seen no intents since the mount; "+howToAnnounce)
	}
	return list
}

func (r *statusReport) print() {
	state := r.State
	switch engine.State(r.State) {
	case engine.Mounted:
		state += fmt.Sprintf(" since %s, by process %d", console.Clock(r.MountedAt), r.PID)
	case engine.Broken:
		state += fmt.Sprintf(": history is gone, and process %d refuses every change", r.PID)
	}
	if r.AllowOther {
		state += ", open to other users"
	}
	fmt.Printf("workspace   %s\nstate       %s\n", r.Workspace, state)
	if r.Branch != "" {
		fmt.Printf("branch      %s of %s\n", printable.String(r.Branch), r.Project)
	} else if len(r.Branches) > 0 {
		fmt.Printf("branches    %s\n", printable.String(strings.Join(r.Branches, ", ")))
	}
	if r.GitWorkspace != "" {
		fmt.Printf("commits     in the workspace %s\n", r.GitWorkspace)
	}
	if r.PID != 0 {
		fmt.Printf("daemon      %s\n", daemonVersion(r.Version))
	}
	if r.State != string(engine.Dead) && !r.Broken {
		history := size(r.Size)
		if r.MaxSize > 0 {
			history += " of " + size(r.MaxSize)
		}
		fmt.Printf("snapshots   %d\ndurability  %s\nhistory     %s\n", r.LastSnapshot+1-r.FirstSnapshot, r.Durability, history)
	}
	for _, u := range r.Usage {
		fmt.Printf("%20s  %s%s\n", size(u.Size), u.Path, map[bool]string{true: " (regenerable)"}[u.Regenerable])
	}
	if r.Baseline != nil {
		fmt.Printf("baseline    %s\n", describeBaseline(r.Baseline))
	}
	for _, p := range r.Beneath {
		fmt.Printf("beneath     process %d (%s)\n", p.PID, console.Shorten(printable.String(p.Command)))
	}
	if r.Shield != nil && r.Shield.Preset != "" {
		fmt.Printf("shield      %s\n", describeShield(r.Shield))
	}
	for _, warning := range r.Warnings {
		fmt.Printf("\nWARNING: %s\n", printable.String(warning))
	}
	fmt.Println("\nNot protected:")
	for _, what := range r.Unprotected {
		fmt.Println("  -", what)
	}
}

func describeShield(s *apijson.ShieldStatus) string {
	text := s.Preset + " preset, Tier 2 off"
	if s.Tier2 {
		text = fmt.Sprintf("%s preset, Tier 2 on (%s)", s.Preset, printable.String(s.Model))
	}
	if s.Classifier != "" {
		text += ", classifier " + s.Classifier
	}
	if s.Guarding {
		text += ", path rules enforced"
	}
	if s.Waiting > 0 {
		text += ", " + console.Count(int64(s.Waiting), "request waits", "requests wait") + ` in "parallax approvals"`
	}
	return text
}

// daemonVersion points out a daemon that has outlived an upgrade. The first release names no version.
func daemonVersion(version string) string {
	own := engine.Version()
	if version == own {
		return "version " + version
	}
	return fmt.Sprintf("version %s; this command is %s, which the next mount starts", printable.String(cmp.Or(version, "unknown")), own)
}
