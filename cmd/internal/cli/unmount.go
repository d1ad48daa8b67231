package cli

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/engine"
)

func unmountCommand() *cli.Command {
	return &cli.Command{
		Name: "unmount", Usage: "stop protecting a project", ArgsUsage: "[DIR]",
		Description: `Leaves an ordinary directory with the work in it, which is not mounted again at
login. History is kept, and log, rollback and audit go on working. It also clears a
dead mount, and works when the daemon cannot be reached.

Examples:
  parallax unmount ./project
  parallax unmount --all`,
		Flags:  reportFlags(boolFlag("all", "unmount all your workspaces, and go on past one that is in use")),
		Before: takes(0, 1),
		Action: func(c *cli.Context) error {
			if c.Bool("all") {
				return unmountAll(c)
			}
			dir, err := engine.Unmount(c.Context, argumentDir(c), console.Notice)
			if err != nil {
				return err
			}
			return reportWorkspace(c, "unmounted", dir)
		},
	}
}

func unmountAll(c *cli.Context) error {
	if c.Args().Present() || c.IsSet("C") {
		return console.UsageError(c.Command.Name, "--all takes no directory")
	}
	count, code := 0, 0
	err := engine.UnmountAll(c.Context, console.Notice, func(dir string, err error) {
		if err == nil {
			err = reportWorkspace(c, "unmounted", dir)
		}
		count, code = count+1, cmp.Or(console.Report(err), code)
	})
	if err != nil {
		return err
	} else if count == 0 {
		console.Notice("nothing was mounted")
	}
	return console.ExitStatus(code)
}

func reportWorkspace(c *cli.Context, verb, dir string) error {
	return report(c, map[string]path{"workspace": path(dir)}, "%s %s", verb, path(dir))
}
