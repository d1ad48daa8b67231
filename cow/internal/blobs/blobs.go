// Package blobs owns the bytes that were about to be overwritten.
//
// A blob is a random salt followed by the bytes, plain or packed. Its digest covers
// both, so a digest says nothing about contents once the blob is erased.
package blobs

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/seglog"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
	"parallax/cow/internal/wire"
)

// MaxSize is the most that one blob holds.
const MaxSize = 1 << 20

const (
	saltSize    = 16
	segmentSize = 256 << 20

	// A reflink of less than this is not worth its bookkeeping.
	minShared = 64 << 10
)

// ErrDamaged reports a blob that is gone or no longer matches its digest.
var ErrDamaged = errors.New("the saved contents are damaged")

// A Ref names a blob. The zero Ref names none.
type Ref struct {
	Pos    int64
	Digest string
	Packed int64 // its length after the salt, if it is packed
}

// Fields implements wire.Value.
func (r *Ref) Fields(c *wire.Codec) {
	wire.Int(c, &r.Pos)
	wire.String(c, &r.Digest)
	wire.Int(c, &r.Packed)
	c.Require(r.Pos >= 0 && r.Packed >= 0 && r.Packed <= 2*MaxSize)
}

// Span is where in the log the blob lies, given how many bytes it holds.
func (r *Ref) Span(size int64) spans.Span {
	if r.Packed != 0 {
		size = r.Packed
	}
	return spans.Span{Start: r.Pos, End: r.Pos + saltSize + size}
}

// Store holds blobs. Calls of Put take turns; all else may run beside them.
type Store struct {
	*seglog.Log
	buf      []byte
	unshared bool // the filesystem has no reflinks
}

// Open takes over dir.
func Open(dir *os.Root) (*Store, error) {
	log, err := seglog.Open(dir, segmentSize)
	if err != nil {
		return nil, err
	}
	return &Store{Log: log, buf: make([]byte, saltSize+MaxSize)}, nil
}

// Put stores size bytes of src, from offset on.
func (s *Store) Put(src *tree.File, offset, size int64) (Ref, error) {
	blob := s.buf[:saltSize+size]
	if _, err := src.ReadAt(blob[saltSize:], offset); err != nil {
		return Ref{}, err
	}
	ref := Ref{Digest: season(blob)}
	var err error
	if size >= minShared && !s.unshared {
		if ref.Pos, err = s.AppendShared(blob[:saltSize], src.FD, offset, size); err == nil {
			return ref, nil
		}
		s.unshared = errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.ENOTTY)
	}
	ref.Pos, err = s.Append(blob)
	return ref, err
}

// season fills in the salt of a blob, and returns its digest.
func season(blob []byte) string {
	_, _ = rand.Read(blob[:saltSize]) // it never fails
	digest := sha256.Sum256(blob)
	return string(digest[:])
}

// Get returns the size bytes that a blob holds.
func (s *Store) Get(ref Ref, size int64) ([]byte, error) {
	if size > MaxSize {
		return nil, ErrDamaged
	}
	blob := make([]byte, ref.Span(size).Len())
	if _, err := s.ReadAt(blob, ref.Pos); errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) {
		return nil, ErrDamaged
	} else if err != nil {
		return nil, fmt.Errorf("read saved contents: %w", err)
	}
	if digest := sha256.Sum256(blob); string(digest[:]) != ref.Digest {
		return nil, ErrDamaged
	}
	if ref.Packed != 0 {
		return unpack(blob[saltSize:], size)
	}
	return blob[saltSize:], nil
}
