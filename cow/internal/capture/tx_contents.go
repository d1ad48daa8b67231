package capture

import (
	"math"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
)

// overwrite saves what is to be lost, and then runs a change that destroys no more.
func (tx *Tx) overwrite(n *tree.Inode, lost loss, change func(*tree.File) error) error {
	return tx.tree.With(n, tree.Write, func(f *tree.File) error {
		tx.rec.Log.dirty.note()
		if err := tx.saveContents(n, f, lost); err != nil {
			return err
		}
		return tx.stamped(n, f, func() error { return tx.unlocked(func() error { return change(f) }) })
	})
}

// Write is pwrite(2).
func (tx *Tx) Write(n *tree.Inode, data []byte, offset int64) (written int, err error) {
	err = tx.overwrite(n, bytesAt(offset, int64(len(data))), func(f *tree.File) (err error) {
		written, err = f.WriteAt(data, offset)
		return err
	})
	return written, err
}

// Append writes at the true end of the file, which the caller may not know: someone
// beneath the mount may be appending too. It returns the file's new size.
func (tx *Tx) Append(n *tree.Inode, data []byte) (written int, end int64, err error) {
	err = tx.overwrite(n, loss{}, func(f *tree.File) (err error) {
		written, end, err = f.Append(data)
		return err
	})
	return written, end, err
}

// Truncate is ftruncate(2).
func (tx *Tx) Truncate(n *tree.Inode, size int64) error {
	return tx.overwrite(n, bytesAt(size, math.MaxInt64), func(f *tree.File) error { return f.Truncate(size) })
}

// Allocate is fallocate(2), without the modes that shift contents.
func (tx *Tx) Allocate(n *tree.Inode, mode uint32, offset, length int64) error {
	const destructive = unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_ZERO_RANGE
	if mode&^(destructive|unix.FALLOC_FL_KEEP_SIZE) != 0 {
		return unix.EOPNOTSUPP
	}
	lost := bytesAt(offset, length)
	lost.onlyHoles = mode&destructive == 0
	return tx.overwrite(n, lost, func(f *tree.File) error { return unix.Fallocate(f.FD, mode, offset, length) })
}

// Copy is copy_file_range(2).
func (tx *Tx) Copy(src *tree.Inode, from int64, dst *tree.Inode, to, length int64) (copied int64, err error) {
	err = tx.tree.With(src, tree.Read, func(source *tree.File) error {
		var st unix.Stat_t
		if err := unix.Fstat(source.FD, &st); err != nil {
			return err
		}
		// Callers ask for far more than there is, and that must not be saved.
		length = min(length, st.Size-from)
		if length <= 0 {
			return nil
		}
		return tx.overwrite(dst, bytesAt(to, length), func(f *tree.File) (err error) {
			copied, err = f.CopyRange(to, source, spans.Span{Start: from, End: from + length})
			return err
		})
	})
	return copied, err
}
