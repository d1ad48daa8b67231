package cli

import (
	"cmp"
	"os"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/engine"
)

const reviveName = "__revive"

func resumeCommand() *cli.Command {
	return &cli.Command{
		Name: "resume", Usage: "mount again what a logout, a reboot or a crash has ended",
		Description: `Mounts each workspace that you mounted and did not unmount, with the same options.
It never makes or adopts a store. "parallax setup" has it run at login.

Example:
  parallax resume`,
		Flags:  []cli.Flag{boolFlag("login", "print only what fails, and always exit 0"), boolFlag("json", "print JSON; a list is one object a line")},
		Before: takes(0, 0),
		Action: func(c *cli.Context) error {
			code := 0
			for _, resumed := range engine.Resume(resumer) {
				err := resumed.Err
				if err == nil && !c.Bool("login") {
					err = reportWorkspace(c, "mounted", resumed.Dir)
				}
				code = cmp.Or(console.Report(err), code)
			}
			if c.Bool("login") {
				return nil
			}
			return console.ExitStatus(code)
		},
	}
}

func resumer(dir, id string) error {
	cleanUpSessions()
	return startDaemon(engine.Target{Dir: dir}, "--resume", id)
}

// reviver is the command that follows a daemon's death, or nil. It goes by the program's
// path, so that after an upgrade the new one runs.
func reviver() []string {
	self, err := os.Executable()
	if err != nil || os.Getenv("PARALLAX_REVIVE") == "0" {
		return nil
	}
	return []string{self, reviveName}
}

func reviveCommand() *cli.Command {
	return &cli.Command{
		Name: reviveName, Hidden: true, Before: takes(1, 1),
		Action: func(c *cli.Context) error { return engine.Revive(c.Args().First(), resumer, console.Notice) },
	}
}

// ensureDaemon is startDaemon for the user, who cannot know whether dir has come back by itself,
// or has been mounted for the sake of another folder.
func ensureDaemon(c *cli.Context, dir string) (engine.Target, error) {
	defer engine.HoldResuming()()
	target, flags := chooseTarget(c, dir), forwardedFlags(c)
	defer target.AwaitTurn()()
	place, found, err := engine.MountAbove(dir)
	if !found || err != nil || place.State != engine.Mounted {
		return target, startDaemon(target, flags...)
	}
	noteOutdated(place)
	if len(flags) == 0 && !c.Bool("only") {
		claimed, err := place.Claim(dir)
		if claimed {
			return place.TargetFor(dir), err
		}
	}
	named := place.Dir == dir || place.SessionFolder(dir) == dir && !c.Bool("only")
	if named {
		target = place.TargetFor(dir)
	}
	switch {
	case named && !c.Bool("adopt") && engine.CameBack(place, c.Bool("allow-other")):
		console.Notice("it had already come back by itself")
		return target, nil
	case named && len(flags) == 0 && !c.Bool("only") && lacksCommits(place, dir):
		return target, nil
	}
	return target, startDaemon(target, flags...) // it says what is in the way
}

// lacksCommits reports whether a second mount is all that dir is missing.
func lacksCommits(place engine.Place, dir string) bool {
	commits, outside := engine.OutsideCommits(place.Dir, dir)
	return outside && commits.Verified && commits.Place.State != engine.Mounted
}
