package cli

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"parallax/agent/home"
	"parallax/agent/sandbox"
	"parallax/cmd/internal/console"
)

type listedHome struct {
	Home    path      `json:"home"`
	Project path      `json:"project"`
	Agent   string    `json:"agent,omitempty"`
	State   string    `json:"state"`
	Used    time.Time `json:"used,omitzero"`
	Size    int64     `json:"size"`
}

func homesCommand() *cli.Command {
	return &cli.Command{
		Name: "homes", Usage: "list the private homes of sessions, and their sizes",
		Description: `A home is an orphan if its project has been moved or deleted. parallax deletes none,
since one may hold an agent's worktrees or its login.

Example:
  parallax homes`,
		Flags:  []cli.Flag{boolFlag("json", "print JSON; a list is one object a line")},
		Before: takes(0, 0),
		Action: func(c *cli.Context) error {
			all, err := home.List(sandbox.Homes())
			if err == nil && len(all) == 0 && !c.Bool("json") {
				console.Notice(`there is no private home yet; "parallax run" makes one for each project`)
			}
			for i := 0; err == nil && i < len(all); i++ {
				err = reportHome(c, all[i])
			}
			return err
		},
	}
}

func reportHome(c *cli.Context, l home.Listed) error {
	value := listedHome{Home: path(l.Path), Project: path(l.Project), Agent: l.Agent, State: "current", Used: l.Used, Size: l.Size}
	size := humanize.IBytes(uint64(l.Size))
	if l.Project == "" {
		value.State = "unknown"
		return report(c, value, "%-7s  %8s  %10s  %s", value.State, size, "", value.Home)
	} else if _, err := os.Lstat(l.Project); errors.Is(err, fs.ErrNotExist) {
		value.State = "orphan"
	}
	return report(c, value, "%-7s  %8s  %s  %s  of %s", value.State, size, l.Used.Format(time.DateOnly), value.Home, value.Project)
}
