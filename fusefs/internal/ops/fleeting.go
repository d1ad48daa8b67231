package ops

import (
	"path"
	"slices"
	"strings"

	"github.com/hanwen/go-fuse/v2/fuse"

	"parallax/cow"
	"parallax/fusefs/internal/nodes"
)

// A process beneath the mount reaches the covered tree by relative paths, and the mount by
// absolute ones. Git makes a folder by the one and uses it by the other at once, sooner than we
// can hear of it. So while there are such processes, the kernel may not remember some answers.

// absenceSeconds says for how long it may remember that a name in dir leads nowhere. Those
// processes leave no absence behind, nor does the helper that retraces their steps, and in .git nobody does.
func (fs *FS) absenceSeconds(thread int, dir *cow.Inode) uint64 {
	if fs.Beneath == nil || !fs.Store.Sharing.Occupied() {
		return nodes.CacheSeconds
	}
	if fs.Events.Raising() || slices.ContainsFunc(fs.pathsOf(dir), isGitBookkeeping) || fs.Beneath.WorksThere(thread) {
		return 0
	}
	return nodes.CacheSeconds
}

// isGitBookkeeping leaves out the objects, which are many, and which git makes and reads by one kind of path.
func isGitBookkeeping(dir string) bool {
	_, inside, found := strings.Cut("/"+dir+"/", "/.git/")
	return found && !strings.HasPrefix(inside, "objects/")
}

// limitEntry keeps the kernel from remembering the folders in which git lists worktrees, as git
// removes and remakes those. It asks for the paths of n only if it needs them.
func (fs *FS) limitEntry(n *cow.Inode, paths func() []string, out *fuse.EntryOut) {
	if n.IsDir() && fs.Store.Sharing.Occupied() && slices.ContainsFunc(paths(), listsWorktrees) {
		out.EntryValid = 0
	}
}

func listsWorktrees(dir string) bool {
	return strings.HasSuffix(dir, ".git/worktrees") || strings.HasSuffix(path.Dir(dir), ".git/worktrees")
}

func (fs *FS) pathsOf(dir *cow.Inode) []string {
	_, paths := fs.Store.Files.Names(dir, false)
	return paths
}
