package locate

import (
	"slices"

	"parallax/engine/internal/state"
	"parallax/fusefs"
	"parallax/internal/fspath"
	"parallax/internal/gitrepo"
)

// The commits of a linked worktree, or of a checkout with a separate git directory, lie
// elsewhere. That place becomes a second workspace, which the first borrows.

// Commits says where those of a checkout lie, if that is outside its workspace.
type Commits struct {
	gitrepo.Repository
	Place Place // the mount that has them, if any; else it is Unmounted, and has no Dir
}

// OutsideCommits looks for the commits of dir, which lies in the workspace at root.
func OutsideCommits(root, dir string) (_ Commits, outside bool) {
	repository, found := gitrepo.Find(dir)
	if !found || fspath.Within(repository.Common, root) || !repository.Covers(dir) {
		return Commits{}, false
	}
	place, mounted, err := MountAbove(repository.Common)
	if !mounted || err != nil {
		place = Place{State: Unmounted}
	}
	return Commits{repository, place}, true
}

// Target returns what to mount for the commits. That is the checkout that has them if possible,
// since its user may mount it too, and workspaces cannot nest.
func (c Commits) Target() Target {
	if c.Place.Dir != "" {
		return c.Place.TargetFor(c.Common)
	} else if mountable(c.Holder()) {
		return targetFor(c.Holder(), c.Common)
	}
	return Target{Dir: c.Common}
}

// LendTo keeps a borrowed mount for as long as another workspace is mounted too.
func (p Place) LendTo(borrower Place) error {
	borrowers, borrowed := state.Borrowers.Read(p.stateDir)
	if !borrowed || slices.Contains(borrowers, borrower.Store()) {
		return nil
	}
	return state.Borrowers.Add(p.stateDir, borrower.Store())
}

func (p Place) borrowed() bool { return isBorrowed(p.mount) }

func isBorrowed(mount fusefs.Entry) bool { return len(borrowersOf(mount.Source)) > 0 }

func borrowersOf(id string) []string {
	dir, err := state.Dir(id)
	if err != nil {
		return nil
	}
	borrowers, _ := state.Borrowers.Read(dir)
	return borrowers
}

// Returnable lists the workspaces that a store, which has been unmounted, was the last to borrow.
// One that is to come back at login counts as mounted, on either side.
func Returnable(store string) (dirs []string) {
	all, _ := fusefs.Table() // without it, they stay mounted
	lasts := func(id string) bool {
		return state.LoadResume(id) != nil || slices.ContainsFunc(all, func(mount fusefs.Entry) bool { return mount.Source == id })
	}
	for _, id := range state.IDs() {
		borrowers := borrowersOf(id)
		if !slices.Contains(borrowers, store) || slices.ContainsFunc(borrowers, lasts) || !lasts(id) {
			continue
		}
		k, found := Recall(id)
		if found && k.Lost == nil && (k.Mount == nil || !k.Mount.Hidden()) {
			dirs = append(dirs, k.Dir)
		}
	}
	return dirs
}

// preferOwn leaves out the borrowed mounts, unless there are no others.
func preferOwn(mounts []fusefs.Entry) []fusefs.Entry {
	own := slices.DeleteFunc(slices.Clone(mounts), isBorrowed)
	if len(own) == 0 {
		return mounts
	}
	return own
}
