package capture

import (
	"golang.org/x/sys/unix"

	"parallax/cow/internal/tree"
)

// alter saves the attributes of n, and then runs a change to them.
func (tx *Tx) alter(n *tree.Inode, why purpose, change func(*tree.File) error) error {
	return tx.tree.With(n, tree.Locate, func(f *tree.File) error {
		if _, err := tx.saveAttrs(n, why); err != nil {
			return err
		}
		if err := tx.syncIfStrict(); err != nil {
			return err
		}
		return tx.stamped(n, f, func() error { return change(f) })
	})
}

// Chmod is chmod(2).
func (tx *Tx) Chmod(n *tree.Inode, mode uint32) error {
	if n.Type() == unix.S_IFLNK {
		return unix.EOPNOTSUPP
	}
	return tx.alter(n, modifying, func(f *tree.File) error { return f.Chmod(mode) })
}

// Chown is lchown(2).
func (tx *Tx) Chown(n *tree.Inode, uid, gid int) error {
	return tx.alter(n, modifying, func(f *tree.File) error { return f.Chown(uid, gid) })
}

// SetTimes is utimensat(2).
func (tx *Tx) SetTimes(n *tree.Inode, atime, mtime unix.Timespec) error {
	return tx.alter(n, modifying, func(f *tree.File) error { return f.SetTimes(atime, mtime) })
}

// Setxattr is lsetxattr(2).
func (tx *Tx) Setxattr(n *tree.Inode, name string, value []byte, flags int) error {
	return tx.alter(n, modifying, func(f *tree.File) error { return f.Setxattr(name, value, flags) })
}

// Removexattr is lremovexattr(2).
func (tx *Tx) Removexattr(n *tree.Inode, name string) error {
	return tx.alter(n, modifying, func(f *tree.File) error {
		return f.Removexattr(name)
	})
}

// Stat is Files.Stat within a change.
func (tx *Tx) Stat(n *tree.Inode, st *unix.Stat_t) error { return tx.tree.StatPresented(n, st) }

// HasXattr reports whether n has an extended attribute.
func (tx *Tx) HasXattr(n *tree.Inode, name string) bool {
	return tx.tree.With(n, tree.Locate, func(f *tree.File) error {
		_, err := f.Getxattr(name, nil)
		return err
	}) == nil
}

// Release is Files.Release within a change.
func (tx *Tx) Release(n *tree.Inode) { tx.tree.Release(n, 1) }
