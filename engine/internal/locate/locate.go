// Package locate finds a workspace from outside its daemon, and tells whether it is mounted,
// unmounted or dead. It holds no state.
package locate

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/proc"
	"parallax/engine/internal/state"
	"parallax/fusefs"
	"parallax/internal/fspath"
)

// A State says whether a workspace is protected.
type State string

// The states of a workspace.
const (
	Unmounted State = "unmounted"
	Mounted   State = "mounted"
	Dead      State = "dead"   // the mount is there, and its daemon is not
	Broken    State = "broken" // the daemon is there, and its store is not; only it can tell, so no Place has this
)

// A Place is a workspace as it looks from outside.
type Place struct {
	Dir    string
	State  State
	Daemon int // its process, if that could be told

	mount    fusefs.Entry
	stateDir string
}

// Current is for a command that runs for long: the mount may have been moved since it was located.
func (p Place) Current() Place {
	now, err := p.mount.Current()
	if err == nil {
		p.Dir = now.Dir
	}
	return p
}

// FromTop takes a path from Dir, which a bind mount can make any folder of the workspace.
func (p Place) FromTop(path string) string { return filepath.Join(".", p.mount.Folder, path) }

// Resolve makes a path absolute and free of symlinks, as far as it can be
// followed: it may lead into a dead mount, or no longer exist.
func Resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		cwd, err := unix.Getwd()
		if err != nil { // it was removed, or its mount was
			cwd = os.Getenv("PWD")
			if !filepath.IsAbs(cwd) {
				return "", apierror.Failure(`run "cd" to a directory that exists`, "the current directory is gone")
			}
		}
		path = cwd + "/" + path
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved, nil
	}
	path = filepath.Clean(path)
	parent, err := Resolve(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

// mountsWhere lists the mounts whose paths pass a test, and lead to them.
func mountsWhere(test func(dir string) bool) ([]fusefs.Entry, error) {
	table, err := fusefs.Table()
	return slices.DeleteFunc(table, func(mount fusefs.Entry) bool { return !test(mount.Dir) || mount.Hidden() }), err
}

// MountAt finds the mount that a path leads to.
func MountAt(dir string) (fusefs.Entry, error) {
	return fusefs.Find(func(mount fusefs.Entry) bool { return mount.Dir == dir && !mount.Hidden() })
}

// MountedAt returns the workspace that is mounted at dir. It does not touch the mount.
func MountedAt(dir string) (Place, error) {
	mount, err := MountAt(dir)
	return Place{Dir: dir, State: Mounted, mount: mount}, err
}

// Find finds the workspace at or above dir, or else the only mounted one below it. If it
// finds one that cannot be used, the place that comes with the error has its Dir.
func Find(dir string) (Place, error) {
	dir, err := Resolve(dir)
	if err != nil {
		return Place{}, err
	}
	place, found, err := MountAbove(dir)
	if found || err != nil {
		return place, err
	}
	if _, err := os.Stat(dir); err != nil {
		return Place{}, apierror.Failure("check the path", "%v", err)
	}
	// The nearest counts, or a project that has lost its store would pass for part of one around it.
	above := upwards(dir, func(dir string) bool { return hasStore(dir) || hadStore(dir) })
	if above != "" && hasStore(above) {
		return Place{Dir: above, State: Unmounted}, nil
	}
	below, err := mountsWhere(func(other string) bool { return fspath.Within(other, dir) })
	below = preferOwn(below)
	switch {
	case err != nil:
		return Place{}, err
	case len(below) == 1:
		return Probe(below[0])
	case above != "":
		return Place{Dir: above}, storeRemoved(above)
	case len(below) > 1:
		return Place{}, apierror.Failure(chooseFrom(below), "there are %d workspaces below %s", len(below), dir)
	}
	all, _ := fusefs.Table() // it is only for the hint
	return Place{}, &NoWorkspace{apierror.Failure(chooseFrom(all), "there is no workspace at or above %s", dir)}
}

// Above finds the workspace that dir lies in, mounted or not, and reports whether there is one. Dir need not exist.
func Above(dir string) (_ Place, found bool, err error) {
	if dir, err = Resolve(dir); err != nil {
		return Place{}, false, err
	}
	if place, found, err := MountAbove(dir); found || err != nil {
		return place, found, err
	}
	above := upwards(dir, hasStore)
	return Place{Dir: above, State: Unmounted}, above != "", nil
}

func storeRemoved(dir string) error {
	return apierror.Failure(fmt.Sprintf(`"parallax mount --adopt %s" accepts the loss, and starts a new one`, proc.Quote(dir)),
		"the store of %s has been removed, with its history and its audit log", dir)
}

// MountAbove finds the mount that dir lies in, live or dead, and reports whether there is one.
func MountAbove(dir string) (_ Place, found bool, err error) {
	if dir, err = Resolve(dir); err != nil {
		return Place{}, false, err
	}
	above, err := mountsWhere(func(other string) bool { return fspath.Within(dir, other) })
	if len(above) == 0 {
		return Place{}, false, err
	}
	place, err := Probe(slices.MaxFunc(above, func(a, b fusefs.Entry) int { return len(a.Dir) - len(b.Dir) }))
	return place, true, err
}

// NoWorkspace is the error of Find when there is nothing to choose from.
type NoWorkspace struct{ error }

func (e *NoWorkspace) Unwrap() error { return e.error }

func chooseFrom(candidates []fusefs.Entry) string {
	if len(candidates) == 0 {
		return `"parallax mount DIR" makes a project one`
	}
	hint := "choose one of those that are mounted:"
	for _, mount := range candidates {
		hint += "\n  -C " + proc.Quote(mount.Dir)
	}
	return hint
}

func upwards(dir string, test func(string) bool) string {
	for ; !test(dir); dir = filepath.Dir(dir) {
		if dir == "/" {
			return ""
		}
	}
	return dir
}

func hasStore(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, cow.FolderName))
	return err == nil
}

func hadStore(dir string) bool {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return false
	}
	defer root.Close()
	identity, err := state.Identify(root)
	return err == nil && state.StoreOf(identity) != ""
}

// Beneath lists the processes that were inside dir before it was mounted. What
// they change there is not captured. It does not touch the mount.
func Beneath(dir string) []proc.Occupant {
	mount, err := MountAt(dir)
	if err != nil {
		return nil
	}
	stateDir, _ := state.Dir(mount.Source)
	daemon, _ := greet(stateDir)
	return slices.DeleteFunc(proc.Occupants(dir, func(device uint64) bool { return device != mount.Device }),
		func(o proc.Occupant) bool { return o.PID == daemon })
}
