package cli

import (
	"errors"

	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/ipc/apijson"
)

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
