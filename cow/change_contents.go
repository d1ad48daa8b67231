package cow

import (
	"math"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
)

// overwrite saves what is to be lost, and then runs a change that destroys no more.
func (tx *Tx) overwrite(n *Inode, lost loss, change func(*tree.File) error) error {
	return tx.s.tree.With(n, tree.Write, func(f *tree.File) error {
		tx.s.noteWrite()
		if err := tx.saveContents(n, f, lost); err != nil {
			return err
		}
		return tx.s.stamped(n, f, func() error { return tx.aside(func() error { return change(f) }) })
	})
}

// Write is pwrite(2).
func (tx *Tx) Write(n *Inode, data []byte, offset int64) (written int, err error) {
	err = tx.overwrite(n, bytesAt(offset, int64(len(data))), func(f *tree.File) (err error) {
		written, err = f.WriteAt(data, offset)
		return err
	})
	return written, err
}

// End returns where an append goes whose caller takes offset for the end of the file.
// That is elsewhere if the end has moved without the caller's knowledge.
func (tx *Tx) End(n *Inode, offset int64) (int64, error) {
	if !tx.s.resized[n] {
		return offset, nil
	}
	var st unix.Stat_t
	err := tx.s.tree.Stat(n, &st)
	if err == nil && offset == st.Size {
		delete(tx.s.resized, n)
	}
	return st.Size, err
}

// Unsettle says that some who append to n may not know where it ends.
func (tx *Tx) Unsettle(n *Inode) { tx.s.resized[n] = true }

// Truncate is ftruncate(2).
func (tx *Tx) Truncate(n *Inode, size int64) error {
	return tx.overwrite(n, bytesAt(size, math.MaxInt64), func(f *tree.File) error {
		return unix.Ftruncate(f.FD, size)
	})
}

// Allocate is fallocate(2), without the modes that shift contents.
func (tx *Tx) Allocate(n *Inode, mode uint32, offset, length int64) error {
	const destructive = unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_ZERO_RANGE
	if mode&^(destructive|unix.FALLOC_FL_KEEP_SIZE) != 0 {
		return unix.EOPNOTSUPP
	}
	lost := bytesAt(offset, length)
	lost.onlyHoles = mode&destructive == 0
	return tx.overwrite(n, lost, func(f *tree.File) error { return unix.Fallocate(f.FD, mode, offset, length) })
}

// Copy is copy_file_range(2).
func (tx *Tx) Copy(src *Inode, from int64, dst *Inode, to, length int64) (copied int64, err error) {
	err = tx.s.tree.With(src, tree.Read, func(source *tree.File) error {
		var st unix.Stat_t
		if err := unix.Fstat(source.FD, &st); err != nil {
			return err
		}
		// Callers ask for far more than there is, and that must not be saved.
		if length = min(length, st.Size-from); length <= 0 {
			return nil
		}
		return tx.overwrite(dst, bytesAt(to, length), func(f *tree.File) (err error) {
			copied, err = f.CopyRange(to, source, spans.Span{Start: from, End: from + length})
			return err
		})
	})
	return copied, err
}
