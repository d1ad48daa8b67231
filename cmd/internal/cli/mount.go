package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"

	"parallax/agent/hook"
	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/internal/printable"
)

func mountFlags() []cli.Flag {
	return []cli.Flag{
		boolFlag("allow-other", "let other users in, as far as the files' permissions do"),
		boolFlag("adopt", "accept a store that came with a copy or a clone"),
	}
}

func mountCommand() *cli.Command {
	return &cli.Command{
		Name: "mount", Usage: "protect a project, where it is", ArgsUsage: "[DIR]",
		Description: `Mounts over DIR, and from then on saves whatever a change is about to destroy.
Returns once the project is protected, and leaves a daemon running. Without DIR,
it mounts the workspace at or above the current directory, or else that directory.

For a folder of a git repository, it mounts the whole repository. If the commits lie
elsewhere, as those of a linked worktree do, it mounts that place too.

Examples:
  parallax mount ./project
  parallax mount .`,
		Flags: reportFlags(append(mountFlags(),
			boolFlag("foreground", "serve in this process, until it is interrupted"),
			boolFlag("only", "mount DIR alone, and not the rest of its git repository"))...),
		Before: takes(0, 1),
		Action: func(c *cli.Context) error {
			cleanUpSessions()
			dir, err := mountTarget(c)
			if err == nil {
				err = prepareIfBranch(c, dir)
			}
			if err != nil {
				return err
			}
			if c.Bool("foreground") {
				return mountInForeground(c, dir)
			}
			return mountInBackground(c, dir)
		},
	}
}

// argumentDir is DIR, which is relative to -C if both are given.
func argumentDir(c *cli.Context) string {
	if dir := c.Args().First(); filepath.IsAbs(dir) {
		return dir
	}
	return startDir(c) + "/" + c.Args().First()
}

func mountTarget(c *cli.Context) (string, error) {
	dir, err := engine.Resolve(argumentDir(c))
	if err != nil || c.Args().Present() {
		return dir, err
	}
	place, _ := engine.Locate(dir) // the daemon says what is wrong with a workspace
	if place.Dir != "" && len(place.Dir) <= len(dir) {
		return place.Dir, nil
	}
	return dir, nil
}

const noIntentsYet = "Shield sees no intents yet: " + howToAnnounce + "\n"

func reportMount(c *cli.Context, dir, gitWorkspace string) error {
	beneath := engine.Beneath(dir)
	if c.Bool("json") {
		return printJSON(struct {
			Workspace    path      `json:"workspace"`
			GitWorkspace path      `json:"git_workspace,omitempty"`
			Beneath      []process `json:"beneath"`
		}{path(dir), path(gitWorkspace), processes(beneath)})
	}
	fmt.Printf("mounted %s\n", path(dir))
	if gitWorkspace != "" {
		fmt.Printf("its commits are protected in the workspace %s\n", path(gitWorkspace))
	}
	if !hook.Installed() {
		fmt.Print(noIntentsYet)
	}
	noteBeneath(dir, beneath)
	return nil
}

// noteBeneath leaves out a shell that shell-init is about to move.
func noteBeneath(dir string, beneath []engine.Occupant) {
	shell, _ := strconv.Atoi(os.Getenv("PARALLAX_SHELL"))
	beneath = slices.DeleteFunc(beneath, func(o engine.Occupant) bool { return o.PID == shell && o.Cwd })
	if len(beneath) == 0 {
		return
	}
	consequence := "their changes are taken back from the baseline"
	if place, _ := engine.MountedAt(dir); place.Branch() != "" {
		consequence = "they do not see the branch, and what they write is no part of it"
	}
	fmt.Fprintf(os.Stderr, "note: these were inside before the mount, so %s:\n", consequence)
	for _, o := range beneath {
		fmt.Fprintln(os.Stderr, " ", describeOccupant(o))
	}
	fmt.Fprintln(os.Stderr, `hint: after "cd ." a shell's commands are captured one by one; "parallax setup" makes shells do that themselves`)
}

func describeOccupant(o engine.Occupant) string {
	how := "has a file open"
	if o.Cwd {
		how = "has its current directory there"
	}
	return fmt.Sprintf("process %d (%s) %s", o.PID, console.Shorten(printable.String(o.Command)), how)
}
