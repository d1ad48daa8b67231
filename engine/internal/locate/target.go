package locate

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"parallax/engine/internal/state"
	"parallax/internal/fspath"
	"parallax/internal/gitrepo"
)

// Git does not look for a repository beyond a mount, and commits are protected only inside
// one. So a mount goes over the whole repository, whichever of its folders was named.

// A Target is what to mount, and for whose sake.
type Target struct {
	Dir      string
	Folder   string // the one that was named, as a path from Dir; "" if that is Dir itself
	Borrower string // the store whose commits lie here, if nobody asked for this mount
}

// Choose returns what to mount in order to protect dir, which is resolved.
func Choose(dir string) Target {
	place, mounted, _ := MountAbove(dir) // the daemon says what is wrong with a mount
	if place.State == Dead {
		return place.TargetFor(dir)
	} else if mounted {
		return Target{Dir: dir}
	}
	info, err := os.Stat(dir)
	repository, found := gitrepo.Find(dir)
	if err != nil || !info.IsDir() || !found || !repository.Covers(dir) {
		return Target{Dir: dir}
	}
	tops := []string{repository.Top}
	if repository.Verified && fspath.Within(repository.Top, repository.Holder()) {
		tops = []string{repository.Holder(), repository.Top}
	}
	for _, top := range tops {
		// A store on the way has history, which would be out of reach beneath a wider mount.
		top = upwards(dir, func(dir string) bool { return dir == top || hasStore(dir) || hadStore(dir) })
		if sameDevice(top, dir) && mountable(top) {
			return targetFor(top, dir)
		}
	}
	return Target{Dir: dir}
}

// TargetFor describes the workspace as the target for dir, which lies in it.
func (p Place) TargetFor(dir string) Target { return targetFor(p.Dir, dir) }

func targetFor(top, named string) Target {
	if top == named {
		return Target{Dir: top}
	}
	folder, _ := filepath.Rel(top, named) // both are absolute
	return Target{Dir: top, Folder: folder}
}

func sameDevice(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && first.Sys().(*syscall.Stat_t).Dev == second.Sys().(*syscall.Stat_t).Dev
}

// mountable reports whether a directory that the user has not named can be a workspace.
func mountable(dir string) bool {
	keys, _ := state.Home() // without one, nothing can be mounted
	for _, needed := range []string{keys, os.Getenv("HOME"), os.TempDir()} {
		resolved, err := Resolve(needed)
		if needed != "" && err == nil && fspath.Within(resolved, dir) {
			return false
		}
	}
	inside, err := mountsWhere(func(other string) bool { return other != dir && fspath.Within(other, dir) })
	return err == nil && len(inside) == 0 && unix.Access(dir, unix.W_OK) == nil
}

// AwaitTurn keeps apart those who are about to mount the same place for different folders or
// worktrees, so that the later ones find it mounted. Call done once it is.
func (t Target) AwaitTurn() (done func()) {
	if t.Folder == "" && t.Borrower == "" {
		return func() {}
	}
	turn, err := state.AwaitTurn(t.Dir)
	if err != nil { // the daemon says what is wrong with the state directory
		return func() {}
	}
	return func() { _ = turn.Close() }
}

// Record keeps, in the state directory of its store, why the target is about to be mounted.
func (t Target) Record(stateDir string, newStore bool) error {
	if err := state.Borrowers.Remove(stateDir); err != nil {
		return err
	}
	if t.Borrower != "" {
		if err := state.Borrowers.Add(stateDir, t.Borrower); err != nil {
			return err
		}
	}
	folders, listed := state.Folders.Read(stateDir)
	switch {
	case t.Folder == "" || slices.Contains(folders, t.Folder):
		return nil
	case !listed && !newStore:
		return state.Folders.Add(stateDir, ".", t.Folder)
	default:
		return state.Folders.Add(stateDir, t.Folder)
	}
}

// Claim makes the user's own a live mount that was made for another folder, or for the commits
// of another workspace. It reports false if dir has been asked for already.
func (p Place) Claim(dir string) (claimed bool, _ error) {
	target := p.TargetFor(dir)
	_, named := p.namedAround(dir)
	if !p.borrowed() && (named || target.Folder == "") {
		return false, nil
	}
	return true, Target{Folder: cmp.Or(target.Folder, ".")}.Record(p.stateDir, false)
}

// SessionFolder returns the part of a mounted workspace in which a session that starts in dir
// may write. That a mount is wider than what the user named must not widen the sandbox.
func (p Place) SessionFolder(dir string) string {
	folder, named := p.namedAround(dir)
	if !named {
		return dir
	}
	return folder
}

// namedAround returns the nearest folder at or above dir that was named to "mount".
func (p Place) namedAround(dir string) (folder string, found bool) {
	folders, listed := state.Folders.Read(p.stateDir)
	if !listed {
		return p.Dir, true
	}
	folder = upwards(dir, func(dir string) bool {
		return slices.ContainsFunc(folders, func(named string) bool { return filepath.Join(p.Dir, named) == dir })
	})
	return folder, folder != ""
}
