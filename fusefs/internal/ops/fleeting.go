package ops

import (
	"path"
	"strings"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"parallax/cow"
	"parallax/fusefs/internal/nodes"
)

// A process beneath the mount reaches the covered tree by relative paths, and the mount by
// absolute ones. Git uses both, and reads by the one what was written by the other sooner than
// we can hear of it. So while there are such processes, the kernel may not remember some answers.

// absenceSeconds says for how long it may remember that a name in dir leads nowhere. Those
// processes leave no absence behind, nor does the helper that retraces their steps, and in .git nobody does.
func (fs *FS) absenceSeconds(thread int, dir *cow.Inode) uint64 {
	if fs.Beneath == nil || !fs.Store.Sharing.Occupied() {
		return nodes.CacheSeconds
	}
	if fs.Events.Raising() || isGitBookkeeping(fs.pathOf(dir)) || fs.Beneath.WorksThere(thread) {
		return 0
	}
	return nodes.CacheSeconds
}

// isGitBookkeeping leaves out the objects, which are many, and which git makes and reads by one kind of path.
func isGitBookkeeping(dir string) bool {
	_, inside, found := strings.Cut("/"+dir+"/", "/.git/")
	return found && !strings.HasPrefix(inside, "objects/")
}

// limitEntry keeps it from remembering HEAD, and the folders in which git lists worktrees, as
// git removes and remakes those. It asks for the path of the directory only if it needs that.
func (fs *FS) limitEntry(dir func() string, base string, n *cow.Inode, out *fuse.EntryOut) {
	if !fs.Store.Sharing.Occupied() {
		return
	}
	// A lock file takes its entry along when it is renamed.
	if n.IsDir() && listsWorktrees(path.Join(dir(), base)) || startsGit(dir, strings.TrimSuffix(base, ".lock"), n) {
		out.EntryValid = 0
	}
}

func listsWorktrees(dir string) bool {
	return strings.HasSuffix(dir, ".git/worktrees") || strings.HasSuffix(path.Dir(dir), ".git/worktrees")
}

// startsGit reports a file that git looks at before it looks at any of the user's.
func startsGit(dir func() string, base string, n *cow.Inode) bool {
	return !n.IsDir() && (base == ".git" || base == "HEAD" && path.Base(dir()) == ".git")
}

// holdGit lets git start only once the mount shows the edits made beneath it. Otherwise a commit
// just after one would leave it out. The first lookup of a file holds its directory, which
// dropping caches may need, so it is the next that waits.
func (fs *FS) holdGit(dir func() string, base string, n *cow.Inode) {
	const limit = time.Second
	if fs.Store.Sharing.Occupied() && startsGit(dir, base, n) && fs.Nodes.Knows(n) {
		fs.Store.AwaitInvalidation(limit)
	}
}

func (fs *FS) pathOf(dir *cow.Inode) string {
	_, paths := fs.Store.Files.Names(dir, false)
	return strings.Join(paths, "")
}
