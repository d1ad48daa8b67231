package fusefs

import (
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"parallax/cow"
)

func (fs *fileSystem) Lookup(_ <-chan struct{}, in *fuse.InHeader, base string, out *fuse.EntryOut) fuse.Status {
	name := fs.name(in.NodeId, base)
	if fs.echo.isHelper(in) {
		if status, pretended := fs.pretendLookup(name, out); pretended {
			return status
		}
	}
	status := fs.lookup(name, out)
	if status == fuse.ENOENT {
		out.EntryValid = cacheSeconds // node 0 is an absence that the kernel may remember
		return fuse.OK
	}
	return status
}

func (fs *fileSystem) lookup(name cow.Name, out *fuse.EntryOut) fuse.Status {
	var st unix.Stat_t
	n, err := fs.store.Lookup(name, &st)
	if err == nil {
		fs.introduce(n, &st, out)
	}
	return fs.status(err)
}

type lookupFunc = func(*unix.Stat_t) (*cow.Inode, error)

func dirEntry(e cow.Dirent) fuse.DirEntry {
	return fuse.DirEntry{Name: e.Name, Ino: e.Ino, Mode: e.Type, Off: e.Next}
}

func (fs *fileSystem) ReadDir(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return fs.readDir(in, out, func(e cow.Dirent, _ lookupFunc) bool { return out.AddDirEntry(dirEntry(e)) })
}

func (fs *fileSystem) ReadDirPlus(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return fs.readDir(in, out, func(e cow.Dirent, lookup lookupFunc) bool {
		entry := out.AddDirLookupEntry(dirEntry(e))
		if entry == nil {
			return false
		}
		// If the lookup fails, as for "." and "..", the entry is still listed.
		var st unix.Stat_t
		if n, err := lookup(&st); err == nil {
			fs.introduce(n, &st, entry)
			out.FixMode(st.Mode)
		}
		return true
	})
}

func (fs *fileSystem) readDir(in *fuse.ReadIn, out *fuse.DirEntryList, each func(cow.Dirent, lookupFunc) bool) fuse.Status {
	err := fs.store.ReadDir(fs.inode(in.NodeId), in.Offset, each)
	if len(out.Bytes()) > 0 {
		return fuse.OK // the kernel must have the references that were handed out
	}
	return fs.status(err)
}

func (fs *fileSystem) Link(_ <-chan struct{}, in *fuse.LinkIn, base string, out *fuse.EntryOut) fuse.Status {
	n := fs.inode(in.Oldnodeid)
	return fs.enter(&in.InHeader, out, func(tx *cow.Tx, st *unix.Stat_t) (*cow.Inode, error) {
		if err := tx.Link(n, fs.name(in.NodeId, base)); err != nil {
			return nil, err
		}
		return n, tx.Stat(n, st)
	})
}

func (fs *fileSystem) Unlink(_ <-chan struct{}, in *fuse.InHeader, base string) fuse.Status {
	return fs.remove(in, base, false)
}

func (fs *fileSystem) Rmdir(_ <-chan struct{}, in *fuse.InHeader, base string) fuse.Status {
	return fs.remove(in, base, true)
}

func (fs *fileSystem) remove(in *fuse.InHeader, base string, dir bool) fuse.Status {
	if fs.echo.isHelper(in) {
		return fs.echo.pretendRemove()
	}
	return fs.mutate(in, func(tx *cow.Tx) error { return tx.Remove(fs.name(in.NodeId, base), dir) })
}

func (fs *fileSystem) Rename(_ <-chan struct{}, in *fuse.RenameIn, from, to string) fuse.Status {
	return fs.mutate(&in.InHeader, func(tx *cow.Tx) error {
		return tx.Rename(fs.name(in.NodeId, from), fs.name(in.Newdir, to), uint(in.Flags))
	})
}
