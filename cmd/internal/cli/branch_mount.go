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
	if name, err = branchName(c, name); err != nil {
		return nil, place, err
	} else if project, err = mountProject(project); err != nil {
		return nil, place, err
	}
	err = connected(project, func(w workspace) error {
		if err := w.needCurrentDaemon(true); err != nil {
			return err
		}
		branch, err = w.OpenBranch(c.Context, &ipc.OpenBranchRequest{Name: name, Create: create})
		return err
	})
	if err != nil {
		return nil, place, err
	}
	dir := string(branch.Dir)
	place, found, err := engine.Above(dir)
	if err == nil && (!found || place.Dir != dir) {
		err = console.Failed(`"parallax branch drop --erase `+name+`" takes it off the list`, "the files of branch %s are gone from %s", name, path(dir))
	} else if err == nil && place.State != engine.Mounted {
		place, err = mountApart(dir, true)
	}
	branch.Mounted = err == nil
	return branch, place, err
}

// mountProject mounts the workspace at a place, or if that is a branch its project, unless it is mounted.
func mountProject(place engine.Place) (engine.Place, error) {
	project, err := place.Project()
	if err != nil || project.State == engine.Mounted {
		return project, err
	}
	return mountFor(project.Dir)
}

// prepareIfBranch comes before dir is mounted. A branch needs its project, and is part of no repository around it.
func prepareIfBranch(c *cli.Context, dir string) error {
	place, _, _ := engine.Above(dir) // the daemon says what is wrong with a workspace
	if place.Dir != dir || place.Branch() == "" {
		return nil
	}
	if _, err := mountProject(place); err != nil {
		return err
	}
	return c.Set("only", "true")
}
