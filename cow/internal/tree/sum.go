package tree

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/spans"
)

// A Sum is the digest of a regular file's contents, or of a symlink's target.
type Sum [sha256.Size]byte

const pieceSize = 64 << 10

var pieces = sync.Pool{New: func() any { return new([pieceSize]byte) }}

// ErrInterrupted is the answer of a sum that was told to stop.
var ErrInterrupted = errors.New("interrupted")

// SumAccess is what a descriptor of n needs for Sum.
func (n *Inode) SumAccess() Access {
	if n.kind == unix.S_IFREG {
		return Read
	}
	return Locate
}

// Sum leaves out pieces of zeros, so that holes cost nothing, and a copy that fills
// them has the same digest. It asks stop, if any, before each piece.
func (f *File) Sum(stop func() bool) (Sum, error) {
	var st unix.Stat_t
	if err := unix.Fstat(f.FD, &st); err != nil {
		return Sum{}, err
	}
	if st.Mode&unix.S_IFMT == unix.S_IFLNK {
		target, err := f.Readlink()
		return sha256.Sum256([]byte(target)), err
	}
	return sumOf(f, st.Size, f.Extents, stop)
}

func sumOf(f io.ReaderAt, size int64, extents func(spans.Span, func(spans.Span, bool) error) error, stop func() bool) (Sum, error) {
	buf := pieces.Get().(*[pieceSize]byte)
	defer pieces.Put(buf)
	hash, next := sha256.New(), int64(0)
	hash.Write(binary.LittleEndian.AppendUint64(nil, uint64(size)))
	add := func(part spans.Span, hole bool) error {
		for at := max(next, part.Start&^(pieceSize-1)); !hole && at < part.End; at = next {
			if stop != nil && stop() {
				return ErrInterrupted
			}
			n, err := f.ReadAt(buf[:min(pieceSize, size-at)], at)
			if err != nil && !errors.Is(err, io.EOF) {
				return err
			}
			next = at + pieceSize
			if slices.ContainsFunc(buf[:n], func(b byte) bool { return b != 0 }) {
				hash.Write(binary.LittleEndian.AppendUint64(nil, uint64(at)))
				hash.Write(buf[:n])
			}
		}
		return nil
	}
	var err error
	if whole := (spans.Span{End: size}); size <= pieceSize || extents == nil {
		err = add(whole, false)
	} else {
		err = extents(whole, add)
	}
	return Sum(hash.Sum(nil)), err
}
