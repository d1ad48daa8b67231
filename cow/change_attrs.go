package cow

import (
	"golang.org/x/sys/unix"

	"parallax/cow/internal/tree"
)

// alter saves the attributes of n, and then runs a change to them.
func (tx *Tx) alter(n *Inode, why purpose, change func(*tree.File) error) error {
	return tx.s.tree.With(n, tree.Locate, func(f *tree.File) error {
		if _, err := tx.saveAttrs(n, why); err != nil {
			return err
		}
		if err := tx.harden(); err != nil {
			return err
		}
		return tx.s.stamped(n, f, func() error { return change(f) })
	})
}

// Chmod is chmod(2).
func (tx *Tx) Chmod(n *Inode, mode uint32) error {
	if n.Type() == unix.S_IFLNK {
		return unix.EOPNOTSUPP
	}
	return tx.alter(n, modifying, func(f *tree.File) error { return f.Chmod(mode) })
}

// Chown is lchown(2).
func (tx *Tx) Chown(n *Inode, uid, gid int) error {
	return tx.alter(n, modifying, func(f *tree.File) error { return f.Chown(uid, gid) })
}

// SetTimes is utimensat(2).
func (tx *Tx) SetTimes(n *Inode, atime, mtime unix.Timespec) error {
	return tx.alter(n, modifying, func(f *tree.File) error { return f.SetTimes(atime, mtime) })
}

// Setxattr is lsetxattr(2).
func (tx *Tx) Setxattr(n *Inode, name string, value []byte, flags int) error {
	return tx.alter(n, modifying, func(f *tree.File) error { return f.Setxattr(name, value, flags) })
}

// Removexattr is lremovexattr(2).
func (tx *Tx) Removexattr(n *Inode, name string) error {
	return tx.alter(n, modifying, func(f *tree.File) error {
		return f.Removexattr(name)
	})
}

// Stat is Store.Stat from inside the door.
func (tx *Tx) Stat(n *Inode, st *unix.Stat_t) error { return tx.s.stat(n, st) }

// HasXattr reports whether n has an extended attribute.
func (tx *Tx) HasXattr(n *Inode, name string) bool {
	return tx.s.tree.With(n, tree.Locate, func(f *tree.File) error {
		_, err := f.Getxattr(name, nil)
		return err
	}) == nil
}

// Release is Store.Release from inside the door.
func (tx *Tx) Release(n *Inode) { tx.s.tree.Release(n, 1) }
