package harness

import (
	"strings"

	"github.com/moby/sys/mountinfo"
)

// Branch makes a branch of the mounted project, and returns it mounted.
func (w *Workspace) Branch(name string) *Workspace {
	w.t.Helper()
	w.Run("branch", "new", name)
	return w.OpenBranch(name)
}

// OpenBranch returns a branch that exists, mounted. It is ended before the project is.
func (w *Workspace) OpenBranch(name string) *Workspace {
	w.t.Helper()
	branch := w.at(strings.TrimSuffix(w.Run("branch", "path", name), "\n"))
	branch.isBranch = true
	branch.Follow()
	return branch
}

// abortBranches ends those that a failed test has left, and that nobody follows.
func (w *Workspace) abortBranches() {
	mounts, _ := mountinfo.GetMounts(mountinfo.PrefixFilter(w.Scratch)) // remove reports what is left
	for _, m := range mounts {
		if strings.Contains(m.Mountpoint, "/parallax/branches/") {
			(&Workspace{t: w.t, Dir: m.Mountpoint}).abort(false)
		}
	}
}
