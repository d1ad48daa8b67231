package harness

import (
	"strings"

	"github.com/moby/sys/mountinfo"
)

// Monorepo is a script that makes the current directory a repository with two folders and two commits.
const Monorepo = `git init -q; mkdir -p app/src lib; echo one >app/src/main; echo one >lib/code; printf '/scratch\n/.worktrees\n' >.gitignore
	git add .; git commit -qm first; echo two >app/src/main; git commit -qam second
`

// EverydayGit is a script of work with branches and worktrees, in any folder of a checkout.
const EverydayGit = `git status --short; echo x >added; git add added; git commit -qm added
	git switch -qc topic/deep/one; echo y >>added; echo z >loose; git stash -qu; git stash pop -q; git add .; git commit -qm more
	git switch -q -; git merge -q topic/deep/one; git gc -q; git branch -qD topic/deep/one
	git worktree add -q inner; git -C inner commit -q --allow-empty -m inner; git worktree move inner moved; git worktree remove moved
	git fsck --no-dangling; test -z "$(git status --porcelain)"
`

// mountedDirs lists the mounts in the scratch folder, by their paths from it, the oldest first.
func (w *Workspace) mountedDirs() string {
	w.t.Helper()
	mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(w.Scratch))
	w.Check(err)
	var dirs []string
	for _, m := range mounts {
		dirs = append(dirs, strings.TrimPrefix(m.Mountpoint, w.Scratch+"/"))
	}
	return strings.Join(dirs, " ")
}

// HasMounts ends the test unless those are the mounts in the scratch folder.
func (w *Workspace) HasMounts(dirs string) {
	w.t.Helper()
	if got := w.mountedDirs(); got != dirs {
		w.t.Fatalf("mounted are %q, and not %q", got, dirs)
	}
}
