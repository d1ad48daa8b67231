package mount

import (
	"errors"
	"fmt"
	"os"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/locate"
	"parallax/engine/internal/proc"
	"parallax/engine/internal/state"
	"parallax/fusefs"
	"parallax/internal/fspath"
)

// Prepare checks all that can be checked before a store is made, and clears a dead mount. It
// returns the resolved path, and changes the process's directory to /.
func Prepare(path string, notice func(string)) (string, error) {
	dir, err := locate.Resolve(path)
	if err != nil {
		return "", err
	}
	if err := errors.Join(os.Chdir("/"), fusefs.Available()); err != nil {
		return "", err
	}
	home, err := state.Home()
	if err == nil {
		home, err = locate.Resolve(home)
	}
	if err != nil {
		return "", err
	}
	if fspath.Within(home, dir) {
		return "", apierror.Failure("mount a project and not your whole home, or set XDG_STATE_HOME to a directory outside it",
			"%s contains %s, where parallax keeps its keys", dir, home)
	}
	if err := makeWay(dir, notice); err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err != nil {
		return "", apierror.Failure("name the directory of your project", "%v", err)
	} else if !info.IsDir() {
		return "", apierror.Failure("name the directory of your project", "%s is not a directory", dir)
	}
	return dir, nil
}

func makeWay(dir string, notice func(string)) error {
	all, err := fusefs.Table()
	if err != nil {
		return err
	}
	for _, mount := range all {
		switch other := mount.Dir; {
		case !fspath.Within(dir, other) && !fspath.Within(other, dir) || mount.Hidden():
		case other == dir:
			place, err := locate.Probe(mount)
			if err != nil {
				return err
			} else if place.State == locate.Mounted {
				return apierror.Failure(`it is protected as it is; "parallax status" says more`, "%s is already mounted", dir)
			}
			if err := mount.Detach(); err != nil {
				return err
			}
			notice(`cleared a dead mount; a shell that was inside it needs "cd ."`)
		case fspath.Within(dir, other):
			return apierror.Failure("that mount covers it already; to mount it on its own, unmount the other first",
				"%s is inside the workspace %s", dir, other)
		case fspath.Within(other, dir):
			return apierror.Failure(fmt.Sprintf("run \"parallax unmount %s\" first", proc.Quote(other)),
				"%s contains the mounted workspace %s", dir, other)
		}
	}
	return nil
}
