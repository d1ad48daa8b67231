package capture

import (
	"cmp"
	"errors"
	"io"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/beneath"
	"parallax/cow/internal/tree"
)

// Files reads the workspace as it is now. No call waits for the contents of a change to be saved or written.
type Files struct {
	rec  *Recorder
	tree *tree.Tree
}

// Files returns the reading side of r.
func (r *Recorder) Files() Files { return Files{r, r.Tree} }

// Root is the top directory of the workspace. It needs no reference.
func (s Files) Root() *tree.Inode { return s.tree.Root }

// Lookup finds the inode at name, fills st, and takes a reference.
func (s Files) Lookup(name tree.Name, st *unix.Stat_t) (n *tree.Inode, err error) {
	err = s.tree.Locked(func() error {
		n, err = s.lookup(name, st)
		return err
	})
	return n, err
}

func (s Files) lookup(name tree.Name, st *unix.Stat_t) (*tree.Inode, error) {
	s.rec.Watcher.Add(name.Dir)
	n, err := s.tree.Lookup(name, st)
	if err == nil {
		s.tree.Present(n, st)
	}
	return n, err
}

// Release gives back count references. Until the last, even a deleted inode can be used.
func (s Files) Release(n *tree.Inode, count int) {
	_ = s.tree.Locked(func() error { // a closed store has released everything
		s.tree.Release(n, count)
		return nil
	})
}

// Stat is lstat(2). The store's own links do not show.
func (s Files) Stat(n *tree.Inode, st *unix.Stat_t) error {
	return s.tree.Locked(func() error { return s.tree.StatPresented(n, st) })
}

// ReadDir calls each for the entries from offset on, until it returns false. With
// lookup, each can do as Lookup does for the entry; it must not call the store.
func (s Files) ReadDir(dir *tree.Inode, offset uint64, each func(entry tree.Dirent, lookup func(*unix.Stat_t) (*tree.Inode, error)) bool) error {
	return s.tree.Locked(func() error {
		s.rec.Watcher.Add(dir)
		name := tree.Name{Dir: dir}
		lookup := func(st *unix.Stat_t) (*tree.Inode, error) { return s.lookup(name, st) }
		return s.tree.ReadDir(dir, offset, func(entry tree.Dirent) bool {
			name.Base = entry.Name
			return each(entry, lookup)
		})
	})
}

// inspect runs a quick call on n.
func (s Files) inspect(n *tree.Inode, call func(*tree.File) error) error {
	return s.tree.Locked(func() error { return s.tree.With(n, tree.Locate, call) })
}

// Readlink is readlink(2).
func (s Files) Readlink(n *tree.Inode) (target string, err error) {
	err = s.inspect(n, func(f *tree.File) error {
		target, err = f.Readlink()
		return err
	})
	return target, err
}

// Getxattr is lgetxattr(2).
func (s Files) Getxattr(n *tree.Inode, name string, buf []byte) (size int, err error) {
	err = s.inspect(n, func(f *tree.File) error {
		size, err = f.Getxattr(name, buf)
		return err
	})
	return size, err
}

// Listxattr is llistxattr(2).
func (s Files) Listxattr(n *tree.Inode, buf []byte) (size int, err error) {
	err = s.inspect(n, func(f *tree.File) error {
		size, err = f.Listxattr(buf)
		return err
	})
	return size, err
}

// Statfs is statfs(2).
func (s Files) Statfs(n *tree.Inode, st *unix.Statfs_t) error {
	return s.inspect(n, func(f *tree.File) error { return unix.Fstatfs(f.FD, st) })
}

// read runs a call on n that may be slow, and holds no lock meanwhile. If hollow is set, a hollow file gets that, and stays so.
func (s Files) read(n *tree.Inode, hollow func(origin string) error, call func(*tree.File) error) error {
	return s.tree.Locked(func() error {
		if origin, err := s.tree.Hollow(n); err != nil {
			return err
		} else if origin != "" && hollow != nil {
			return hollow(origin)
		}
		return s.tree.With(n, tree.Read, func(f *tree.File) error {
			return s.tree.Unlocked(func() error { return call(f) })
		})
	})
}

// ReadAt is pread(2), and is short only at the end of the file.
func (s Files) ReadAt(n *tree.Inode, buf []byte, offset int64) (size int, err error) {
	hollow := func(origin string) (err error) {
		size, err = s.tree.ReadHollow(n, origin, buf, offset)
		return err
	}
	err = s.read(n, hollow, func(f *tree.File) error {
		s.rec.Sharing.Note(n, f, beneath.BeforeRead)
		size, err = f.ReadAt(buf, offset)
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	return size, err
}

// FindExtent is lseek(2) with SEEK_DATA or SEEK_HOLE.
func (s Files) FindExtent(n *tree.Inode, offset int64, whence int) (found int64, err error) {
	hollow := func(string) error {
		var st unix.Stat_t
		if err := s.tree.Stat(n, &st); err != nil || offset >= st.Size {
			return cmp.Or[error](err, unix.ENXIO)
		}
		if found = offset; whence == unix.SEEK_HOLE {
			found = st.Size
		}
		return nil
	}
	err = s.read(n, hollow, func(f *tree.File) error {
		found, err = unix.Seek(f.FD, offset, whence)
		return err
	})
	return found, err
}

// Sync is fsync(2), or fdatasync(2). A change that is promised to last needs a
// way back that lasts, so history goes to the disk first.
func (s Files) Sync(n *tree.Inode, dataOnly bool) error {
	if err := s.rec.Sync(); err != nil {
		return err
	}
	return s.read(n, nil, func(f *tree.File) error {
		if dataOnly {
			return unix.Fdatasync(f.FD)
		}
		return unix.Fsync(f.FD)
	})
}

// Names returns the names that n is known by in the workspace, and their paths. With
// all, it finds the others too, which the first time walks the tree.
func (s Files) Names(n *tree.Inode, all bool) (names []tree.Name, paths []string) {
	_ = s.tree.Locked(func() error { // a closed store has none
		t := s.tree
		var st unix.Stat_t
		known := t.NamesOf(n)
		if all && t.Stat(n, &st) == nil && t.Links(&st) > 1 {
			if found, err := t.AllNames(n, t.Links(&st)); err == nil {
				known = found
			} else {
				known = t.NamesOf(n)
			}
		}
		for _, name := range known {
			if path := pathOf(t, name); path != "" {
				names, paths = append(names, name), append(paths, path)
			}
		}
		return nil
	})
	return names, paths
}
