package cli

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/ipc"
	"parallax/ipc/apijson"
)

func branchCommand() *cli.Command {
	return &cli.Command{
		Name: "branch", Usage: "work in private copies of the project, and merge what you like",
		Description: `Alone, it lists the branches. Given inside a branch, the branch commands act on its project.

Examples:
  parallax run --branch upgrade -- claude
  parallax branch diff upgrade
  parallax branch merge upgrade
  parallax branch drop upgrade`,
		Flags: branchListCommand().Flags,
		Before: func(c *cli.Context) error {
			if !c.Args().Present() {
				return nil
			}
			return console.UsageError("branch", "unknown command %q; after branch comes one of: %s", c.Args().First(), strings.Join(wordsAfter(c.App, "branch "), ", "))
		},
		Action: inProject(listBranches),
	}
}

// inProject is inWorkspace, but from a branch it leads to the project. Paths are still read from where the user is.
func inProject(work func(*cli.Context, workspace) error) cli.ActionFunc {
	return located(func(c *cli.Context, place engine.Place) error {
		project, err := place.Project()
		if err != nil {
			return err
		}
		return connected(project, func(w workspace) error {
			if err := w.needCurrentDaemon(true); err != nil {
				return err
			} else if project.Dir != place.Dir {
				w.place, w.projectFlag = place, "-C "+console.ShellWord(project.Dir)+" "
			}
			return work(c, w)
		})
	})
}

func branchName(c *cli.Context, arg string) (string, error) {
	if arg == "" {
		return "", console.UsageError(c.Command.Name, "the name of the branch is empty")
	}
	return validText(arg), nil
}

// branchNames is for completion, which must not wait for a store.
func branchNames() (names []string) {
	place, err := engine.Locate(".")
	if err == nil {
		place, err = place.Project()
	}
	if err != nil {
		return nil
	}
	for _, branch := range place.Branches() {
		names = append(names, branch.Branch)
	}
	return slices.Compact(names)
}

func branchNewCommand() *cli.Command {
	return &cli.Command{
		Name: "branch new", Usage: "make a private copy of the project, and print its path", ArgsUsage: "NAME",
		Description: `A branch is the project as it is now, with ignored files, dependencies and git. Making
one copies nothing. Its changes reach the project only by "parallax branch merge".
"parallax run --branch NAME" makes one too.

Example:
  cd "$(parallax branch new upgrade)"`,
		Flags:  reportFlags(),
		Before: takes(1, 1),
		Action: func(c *cli.Context) error {
			project, err := engine.Locate(startDir(c))
			if _, none := errors.AsType[*engine.NoWorkspace](err); none {
				project.State = engine.Unmounted
				project.Dir, err = engine.Resolve(startDir(c))
			}
			if err != nil {
				return err
			}
			return printBranchPath(c, project, true)
		},
	}
}

func branchPathCommand() *cli.Command {
	return &cli.Command{
		Name: "branch path", Usage: "print where a branch is, for your editor or tests", ArgsUsage: "NAME",
		Description: `Mounts the project and the branch if need be. The branch is a workspace of its own,
in which log, undo and the rest work.

Examples:
  code "$(parallax branch path upgrade)"
  parallax -C "$(parallax branch path upgrade)" log`,
		Flags:  reportFlags(),
		Before: takes(1, 1),
		Action: located(func(c *cli.Context, project engine.Place) error { return printBranchPath(c, project, false) }),
	}
}

func printBranchPath(c *cli.Context, project engine.Place, create bool) error {
	branch, _, err := mountBranch(c, project, c.Args().First(), create)
	if err != nil {
		return err
	} else if create && !branch.Made {
		return console.Failed(`choose another name, or see "parallax branch path `+branch.Name+`"`, "branch %s exists already", branch.Name)
	}
	return report(c, apijson.BranchOf(branch), "%s", string(branch.Dir)) // unquoted, as a shell will use it
}

func branchDropCommand() *cli.Command {
	return &cli.Command{
		Name: "branch drop", Usage: "unmount a branch, and put it away", ArgsUsage: "NAME",
		Description: `Its name is free again. "parallax branch restore" brings it back until retention takes it.

Examples:
  parallax branch drop upgrade
  parallax branch drop upgrade --erase`,
		Flags:  reportFlags(boolFlag("erase", "remove it for good, with its history and its audit log; also one that was dropped before")),
		Before: takes(1, 1),
		Action: inProject(dropBranch),
	}
}

func dropBranch(c *cli.Context, w workspace) error {
	name, err := branchName(c, c.Args().First())
	if err != nil {
		return err
	} else if err := os.Chdir("/"); err != nil { // or this very process would keep it busy
		return err
	}
	branch, err := w.DropBranch(c.Context, &ipc.DropBranchRequest{Name: name, Erase: c.Bool("erase")})
	if err != nil {
		return err
	} else if !c.Bool("erase") {
		return report(c, apijson.BranchOf(branch), "Dropped branch %[1]s.\nTo bring it back: parallax %[2]sbranch restore %[1]s", name, w.projectFlag)
	}
	around := filepath.Dir(string(branch.Dir))
	if _, err := os.Lstat(around); err == nil {
		console.Notice("files that were no part of the branch are left in " + around)
	}
	if branch.Dropped != nil {
		return report(c, apijson.BranchOf(branch), "Erased the dropped branch %s.", name)
	}
	return report(c, apijson.BranchOf(branch), "Erased branch %s.", name)
}

func branchRestoreCommand() *cli.Command {
	return &cli.Command{
		Name: "branch restore", Usage: "bring back a branch that was dropped", ArgsUsage: "NAME",
		Description: `Of several with that name, it takes the one that was dropped last.

Example:
  parallax branch restore upgrade`,
		Flags:  reportFlags(),
		Before: takes(1, 1),
		Action: inProject(func(c *cli.Context, w workspace) error {
			name, err := branchName(c, c.Args().First())
			if err != nil {
				return err
			}
			branch, err := w.RestoreBranch(c.Context, &ipc.RestoreBranchRequest{Name: name})
			if err != nil {
				return err
			}
			return report(c, apijson.BranchOf(branch), "Restored branch %s.", name)
		}),
	}
}
