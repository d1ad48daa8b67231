package cli

import (
	"github.com/urfave/cli/v2"

	"parallax/cmd/internal/console"
	"parallax/engine"
	"parallax/ipc"
)

// mountBranch returns a branch of the project, which create makes if need be, and the place where
// it is mounted. It mounts the project too. It may change the process's directory to /.
func mountBranch(c *cli.Context, project engine.Place, name string, create bool) (branch *ipc.Branch, place engine.Place, err error) {
	if project.State != engine.Mounted {
		if project, err = mountFor(project.Dir); err != nil {
			return nil, place, err
		}
	}
	err = connected(project, func(w workspace) error {
		if err := w.needCurrentDaemon(true); err != nil {
			return err
		}
		branch, err = w.OpenBranch(c.Context, &ipc.OpenBranchRequest{Name: validText(name), Create: create})
		return err
	})
	if err != nil {
		return nil, place, err
	}
	dir := string(branch.Dir)
	place, err = engine.Locate(dir)
	if err == nil && place.Dir != dir {
		err = console.Failed(`"parallax branch drop --erase" takes it off the list`, "the files of branch %s are gone from %s", name, path(dir))
	} else if err == nil && place.State != engine.Mounted {
		place, err = mountApart(dir, true, "--only")
	}
	branch.Mounted = err == nil
	return branch, place, err
}
