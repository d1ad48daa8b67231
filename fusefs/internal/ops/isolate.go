package ops

import (
	"errors"
	"log/slog"
	"slices"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/fusefs/internal/nodes"
)

// The page cache is shared: a warm read never reaches us, and a store to a mapping
// shows to all, even if its write is then refused. So a file that sessions must not
// freely read or change is isolated. The kernel may not cache its name, and each
// session that looks it up gets a private node, with pages of its own.

// addNode gives the kernel the node of n that the caller is to use. No lock may be held.
func (fs *FS) addNode(caller *fuse.InHeader, n *cow.Inode, st *unix.Stat_t, out *fuse.EntryOut) {
	if fs.Guard == nil || n.Type() != unix.S_IFREG {
		fs.Nodes.Add(n, st, out)
		return
	}
	_, paths := fs.Store.Files.Names(n, st.Nlink > 1 && fs.Guard.Watching())
	isolated := slices.ContainsFunc(paths, fs.Guard.Isolated)
	if isolated && fs.Guard.Watching() {
		cause := fs.Cause(int(caller.Pid))
		if viewer := fs.Guard.Viewer(cause); viewer != "" {
			fs.Nodes.AddPrivate(n, &nodes.Owner{Viewer: viewer, Cause: cause, Paths: paths}, st, out)
			return
		}
	}
	fs.addSharedFile(n, st, out, isolated)
}

// addSharedFile gives the kernel the node that all but sessions share. A file with hard
// links may have been judged by one name alone, since finding the others takes a walk of
// the tree. It is noted for IsolateHardLinks.
func (fs *FS) addSharedFile(n *cow.Inode, st *unix.Stat_t, out *fuse.EntryOut, isolated bool) {
	fs.Nodes.Add(n, st, out)
	if isolated {
		out.EntryValid = 0
	}
	if st.Nlink > 1 {
		fs.Nodes.NoteLinked(n)
	}
}

// mayRead reports whether the contents of a node may go to the kernel.
func (fs *FS) mayRead(id uint64) bool {
	owner := fs.Nodes.Owner(id)
	return owner == nil || !slices.ContainsFunc(owner.Paths, func(path string) bool { return !fs.Guard.Reads(owner.Cause, path) })
}

// dropOtherNodes lets the other nodes of a file see a change that was made through one.
func (fs *FS) dropOtherNodes(n *cow.Inode, through uint64) {
	if !fs.Nodes.HasPrivate(n) {
		return
	}
	for _, id := range fs.Nodes.IDs(n) {
		if id != through {
			fs.Cache.Await(id)
		}
	}
}

// isolateRenamed follows a new name that may isolate a file, or all those in a directory.
// The kernel holds the directories until we have answered, so that happens just after.
func (fs *FS) isolateRenamed(tx *cow.Tx, from, to cow.Name) {
	if fs.Guard == nil {
		return
	}
	var candidates []*cow.Inode
	switch n, path := tx.At(to), tx.PathOf(to); {
	case n == nil || path == "":
	case n.IsDir() && !fs.Guard.Alike(tx.PathOf(from), path):
		candidates = fs.Nodes.SharedFiles()
	case n.Type() == unix.S_IFREG && fs.Guard.Isolated(path):
		candidates = []*cow.Inode{n}
	}
	if len(candidates) > 0 {
		fs.Cache.Go(func() {
			if err := fs.isolate(candidates); err != nil {
				slog.Error("a file that is now guarded may still be read from the cache", "cause", err)
			}
		})
	}
}

// isolate has the kernel forget the names of those files that the guard wants isolated.
func (fs *FS) isolate(files []*cow.Inode) (err error) {
	for _, n := range files {
		if !fs.Nodes.Hold(n) {
			continue
		}
		names, paths := fs.Store.Files.Names(n, fs.Guard.Watching())
		if slices.ContainsFunc(paths, fs.Guard.Isolated) {
			for _, name := range names {
				err = errors.Join(err, fs.Cache.DropName(name))
			}
		}
		fs.Nodes.Forget(n.ID(), 1)
	}
	return err
}

// IsolateHardLinks asks the guard about the other names of files that were judged by one.
func (fs *FS) IsolateHardLinks() error { return fs.isolate(fs.Nodes.TakeLinked()) }

// RefreshIsolation asks the guard about every file again, and drops the pages of all private nodes.
func (fs *FS) RefreshIsolation() error {
	err := fs.isolate(fs.Nodes.SharedFiles())
	return errors.Join(err, fs.Cache.DropNodes(fs.Nodes.PrivateIDs()))
}
