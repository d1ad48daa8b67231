package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/internal/printable"
)

type listedWorkspace struct {
	Workspace  path   `json:"workspace"`
	State      string `json:"state"`
	Store      string `json:"store"`
	Resumes    bool   `json:"resumes"`
	Problem    string `json:"problem,omitempty"`
	PID        int32  `json:"pid,omitempty"`
	Version    string `json:"version,omitempty"`
	AllowOther bool   `json:"allow_other"`
	Outdated   bool   `json:"outdated"`
	Branch     string `json:"branch,omitempty"`
	Project    path   `json:"project,omitempty"`
}

func listCommand() *cli.Command {
	return &cli.Command{
		Name: "list", Usage: "list your workspaces, and the state of each",
		Description: `A workspace is mounted, unmounted, dead or broken, as in "status". It is missing if
its directory or its store is gone, and unreachable if its daemon does not answer.

Example:
  parallax list`,
		Flags:  []cli.Flag{boolFlag("json", "print JSON; a list is one object a line")},
		Before: takes(0, 0),
		Action: func(c *cli.Context) error {
			list, err := engine.List(c.Context)
			if err != nil {
				return err
			} else if len(list) == 0 && !c.Bool("json") {
				console.Notice(`there is no workspace yet; "parallax mount DIR" makes a project one`)
			}
			for _, l := range list {
				if err := reportListed(c, l); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

func reportListed(c *cli.Context, l engine.Listed) error {
	if l.Outdated != "" {
		defer console.Notice(l.Outdated)
	}
	value := listedWorkspace{
		Workspace: path(l.Dir), State: string(l.State), Store: l.Store, Resumes: l.Resumes, Problem: l.Problem,
		PID: l.Daemon.GetPid(), Version: l.Daemon.GetVersion(), AllowOther: l.Daemon.GetAllowOther(), Outdated: l.Outdated != "",
		Branch: l.Branch, Project: path(l.Project),
	}
	var remark string
	switch {
	case l.Problem != "":
		remark = fmt.Sprintf("  (%s)", printable.String(l.Problem))
	case l.Resumes && l.Daemon == nil:
		remark = `  ("parallax resume" mounts it)`
	case value.AllowOther:
		remark = "  (open to other users)"
	}
	if l.Branch != "" {
		remark = fmt.Sprintf("  (branch %s of %s)%s", printable.String(l.Branch), value.Project, remark)
	}
	return report(c, value, "%-11s  %s%s", l.State, path(l.Dir), remark)
}
