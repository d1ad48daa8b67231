package ops

import (
	"path"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"parallax/cow"
)

func (fs *FS) Lookup(_ <-chan struct{}, in *fuse.InHeader, base string, out *fuse.EntryOut) fuse.Status {
	name := fs.name(in.NodeId, base)
	if fs.Events.IsHelper(in) {
		if status, faked := fs.Events.FakeLookup(name, out); faked {
			return status
		}
	}
	status := fs.lookup(in, name, out)
	if status == fuse.ENOENT {
		out.EntryValid = fs.absenceSeconds(int(in.Pid), name.Dir) // node 0 is an absence that the kernel may remember
		return fuse.OK
	}
	return status
}

func (fs *FS) lookup(caller *fuse.InHeader, name cow.Name, out *fuse.EntryOut) fuse.Status {
	var st unix.Stat_t
	n, err := fs.Store.Files.Lookup(name, &st)
	if err == nil {
		dir := func() string { return fs.pathOf(name.Dir) }
		if !fs.Events.IsHelper(caller) {
			fs.holdGit(dir, name.Base, n)
		}
		fs.addNode(caller, n, &st, out)
		fs.limitEntry(dir, name.Base, n, out)
	}
	return fs.status(err)
}

type lookupFunc = func(*unix.Stat_t) (*cow.Inode, error)

func dirEntry(e cow.Dirent) fuse.DirEntry {
	return fuse.DirEntry{Name: e.Name, Ino: e.Ino, Mode: e.Type, Off: e.Next}
}

func (fs *FS) ReadDir(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return fs.readDir(in, out, func(e cow.Dirent, _ lookupFunc) bool { return out.AddDirEntry(dirEntry(e)) })
}

func (fs *FS) ReadDirPlus(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	dir := fs.pathOf(fs.Nodes.Inode(in.NodeId))
	return fs.readDir(in, out, func(e cow.Dirent, lookup lookupFunc) bool {
		entry := out.AddDirLookupEntry(dirEntry(e))
		if entry == nil {
			return false
		}
		// If the lookup fails, as for "." and "..", the entry is still listed.
		var st unix.Stat_t
		if n, err := lookup(&st); err == nil {
			// A name that the kernel may not remember is looked up again by whoever uses it.
			if fs.Guard != nil && n.Type() == unix.S_IFREG {
				fs.addSharedFile(n, &st, entry, st.Nlink > 1 && fs.Guard.Watching() || fs.Guard.Isolated(path.Join(dir, e.Name)))
			} else {
				fs.Nodes.Add(n, &st, entry)
			}
			fs.limitEntry(func() string { return dir }, e.Name, n, entry)
			out.FixMode(st.Mode)
		}
		return true
	})
}

func (fs *FS) readDir(in *fuse.ReadIn, out *fuse.DirEntryList, each func(cow.Dirent, lookupFunc) bool) fuse.Status {
	err := fs.Store.Files.ReadDir(fs.Nodes.Inode(in.NodeId), in.Offset, each)
	if len(out.Bytes()) > 0 {
		return fuse.OK // the kernel must have the references that were handed out
	}
	return fs.status(err)
}

func (fs *FS) Link(_ <-chan struct{}, in *fuse.LinkIn, base string, out *fuse.EntryOut) fuse.Status {
	n, name := fs.Nodes.Inode(in.Oldnodeid), fs.name(in.NodeId, base)
	what := target{written: n, through: in.Oldnodeid, op: OpCreate, name: name, made: n.Type(), Detail: Detail{Linked: true}}
	return fs.mutateEntry(&in.InHeader, what, out, func(tx *cow.Tx, st *unix.Stat_t) (*cow.Inode, error) {
		if err := tx.Link(n, name); err != nil {
			return nil, err
		}
		fs.isolateRenamed(tx, name, name)
		return n, tx.Stat(n, st)
	})
}

func (fs *FS) Unlink(_ <-chan struct{}, in *fuse.InHeader, base string) fuse.Status {
	return fs.remove(in, base, false)
}

func (fs *FS) Rmdir(_ <-chan struct{}, in *fuse.InHeader, base string) fuse.Status {
	return fs.remove(in, base, true)
}

func (fs *FS) remove(in *fuse.InHeader, base string, dir bool) fuse.Status {
	if fs.Events.IsHelper(in) {
		return fs.Events.FakeRemove()
	}
	name := fs.name(in.NodeId, base)
	return fs.mutate(in, target{op: OpRemove, name: name}, func(tx *cow.Tx) error { return tx.Remove(name, dir) })
}

func (fs *FS) Rename(_ <-chan struct{}, in *fuse.RenameIn, from, to string) fuse.Status {
	what := target{op: OpMove, name: fs.name(in.NodeId, from), to: fs.name(in.Newdir, to), exchange: in.Flags&unix.RENAME_EXCHANGE != 0}
	return fs.mutate(&in.InHeader, what, func(tx *cow.Tx) error {
		if err := tx.Rename(what.name, what.to, uint(in.Flags)); err != nil {
			return err
		}
		fs.isolateRenamed(tx, what.name, what.to)
		if what.exchange {
			fs.isolateRenamed(tx, what.to, what.name)
		}
		return nil
	})
}
