package tree

import (
	"os"

	"golang.org/x/sys/unix"
)

// ByPath returns the inodes in use by the paths that they were last known to have, and of several
// with one path the latest. They come without references.
func (t *Tree) ByPath() map[string]*Inode {
	found := map[string]*Inode{}
	for _, n := range t.inodes {
		for _, name := range n.names {
			if path := t.PathOf(name); found[path] == nil || found[path].id < n.id {
				found[path] = n
			}
		}
	}
	return found
}

// Orphan opens an inode that was deleted behind our back, if its descriptor is still open, and fills st.
func (t *Tree) Orphan(n *Inode, st *unix.Stat_t) *os.File {
	if n == nil || n.file == nil || unix.Fstat(n.file.FD, st) != nil || st.Nlink != 0 {
		return nil
	}
	access := Locate
	if n.kind == unix.S_IFREG {
		access = Read
	}
	fd, err := unix.FcntlInt(uintptr(n.file.FD), unix.F_DUPFD_CLOEXEC, 0)
	if n.file.access < access && err == nil {
		_ = unix.Close(fd)
		fd, err = openQuietly(unix.AT_FDCWD, n.file.link(), openFlags[access])
	}
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(fd), n.file.link())
}
