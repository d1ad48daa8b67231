package cow

import (
	"errors"
	"io"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/tree"
)

// A Dirent is an entry as the backing filesystem lists it.
type Dirent = tree.Dirent

// Root is the top directory of the workspace. It needs no reference.
func (s *Store) Root() *Inode { return s.tree.Root }

// Lookup finds the inode at name, fills st, and takes a reference.
func (s *Store) Lookup(name Name, st *unix.Stat_t) (n *Inode, err error) {
	err = s.locked(func() error {
		n, err = s.lookup(name, st)
		return err
	})
	return n, err
}

func (s *Store) lookup(name Name, st *unix.Stat_t) (*Inode, error) {
	s.watch(name.Dir)
	n, err := s.tree.Lookup(name, st)
	if err == nil {
		s.tree.Present(n, st)
	}
	return n, err
}

// Release gives back count references. Until the last, even a deleted inode can be used.
func (s *Store) Release(n *Inode, count int) {
	_ = s.locked(func() error { // a closed store has released everything
		s.tree.Release(n, count)
		return nil
	})
}

// Stat is lstat(2). The store's own links do not show.
func (s *Store) Stat(n *Inode, st *unix.Stat_t) error {
	return s.locked(func() error { return s.stat(n, st) })
}

func (s *Store) stat(n *Inode, st *unix.Stat_t) error {
	err := s.tree.Stat(n, st)
	if err == nil {
		s.tree.Present(n, st)
	}
	return err
}

// ReadDir calls each for the entries from offset on, until it returns false. With
// lookup, each can do as Lookup does for the entry; it must not call the store.
func (s *Store) ReadDir(dir *Inode, offset uint64, each func(entry Dirent, lookup func(*unix.Stat_t) (*Inode, error)) bool) error {
	return s.locked(func() error {
		s.watch(dir)
		name := Name{Dir: dir}
		lookup := func(st *unix.Stat_t) (*Inode, error) { return s.lookup(name, st) }
		return s.tree.ReadDir(dir, offset, func(entry Dirent) bool {
			name.Base = entry.Name
			return each(entry, lookup)
		})
	})
}

// inspect runs a quick call on n.
func (s *Store) inspect(n *Inode, call func(*tree.File) error) error {
	return s.locked(func() error { return s.tree.With(n, tree.Locate, call) })
}

// Readlink is readlink(2).
func (s *Store) Readlink(n *Inode) (target string, err error) {
	err = s.inspect(n, func(f *tree.File) error {
		target, err = f.Readlink()
		return err
	})
	return target, err
}

// Getxattr is lgetxattr(2).
func (s *Store) Getxattr(n *Inode, name string, buf []byte) (size int, err error) {
	err = s.inspect(n, func(f *tree.File) error {
		size, err = f.Getxattr(name, buf)
		return err
	})
	return size, err
}

// Listxattr is llistxattr(2).
func (s *Store) Listxattr(n *Inode, buf []byte) (size int, err error) {
	err = s.inspect(n, func(f *tree.File) error {
		size, err = f.Listxattr(buf)
		return err
	})
	return size, err
}

// Statfs is statfs(2).
func (s *Store) Statfs(n *Inode, st *unix.Statfs_t) error {
	return s.inspect(n, func(f *tree.File) error { return unix.Fstatfs(f.FD, st) })
}

// read runs a call on n that may be slow, and holds no lock meanwhile.
func (s *Store) read(n *Inode, call func(*tree.File) error) error {
	return s.locked(func() error {
		return s.tree.With(n, tree.Read, func(f *tree.File) error {
			s.mu.Unlock()
			defer s.mu.Lock()
			return call(f)
		})
	})
}

// ReadAt is pread(2), and is short only at the end of the file.
func (s *Store) ReadAt(n *Inode, buf []byte, offset int64) (size int, err error) {
	err = s.read(n, func(f *tree.File) error {
		s.noteShown(n, f, beforeRead)
		size, err = f.ReadAt(buf, offset)
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	return size, err
}

// FindExtent is lseek(2) with SEEK_DATA or SEEK_HOLE.
func (s *Store) FindExtent(n *Inode, offset int64, whence int) (found int64, err error) {
	err = s.read(n, func(f *tree.File) error {
		found, err = unix.Seek(f.FD, offset, whence)
		return err
	})
	return found, err
}

// Sync is fsync(2), or fdatasync(2). A change that is promised to last needs a
// way back that lasts, so history goes to the disk first.
func (s *Store) Sync(n *Inode, dataOnly bool) error {
	if err := s.sync(); err != nil {
		return err
	}
	return s.read(n, func(f *tree.File) error {
		if dataOnly {
			return unix.Fdatasync(f.FD)
		}
		return unix.Fsync(f.FD)
	})
}
