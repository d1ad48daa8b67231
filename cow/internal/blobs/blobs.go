// Package blobs owns the bytes that were about to be overwritten.
//
// A blob is a random salt followed by the bytes. Its digest covers both, so a
// digest says nothing about contents once the blob is erased.
package blobs

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"parallax/cow/internal/seglog"
	"parallax/cow/internal/wire"
)

// MaxSize is the most that one blob holds.
const MaxSize = 1 << 20

const (
	saltSize    = 16
	segmentSize = 256 << 20
)

// ErrDamaged reports a blob that is gone or no longer matches its digest.
var ErrDamaged = errors.New("the saved contents are damaged")

// A Ref names a blob. The zero Ref names none.
type Ref struct {
	Pos    int64
	Digest string
}

// Fields implements wire.Value.
func (r *Ref) Fields(c *wire.Codec) {
	wire.Int(c, &r.Pos)
	wire.String(c, &r.Digest)
}

// Store holds blobs. Put and Get share one buffer, so they take turns.
type Store struct {
	*seglog.Log
	buf []byte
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
func (s *Store) Put(src io.ReaderAt, offset, size int64) (Ref, error) {
	blob := s.buf[:saltSize+size]
	_, _ = rand.Read(blob[:saltSize]) // it never fails
	if _, err := src.ReadAt(blob[saltSize:], offset); err != nil {
		return Ref{}, err
	}
	pos, err := s.Append(blob)
	digest := sha256.Sum256(blob)
	return Ref{pos, string(digest[:])}, err
}

// Get returns a blob's bytes, which are good until the next Put or Get.
func (s *Store) Get(ref Ref, size int64) ([]byte, error) {
	if size > MaxSize {
		return nil, ErrDamaged
	}
	blob := s.buf[:saltSize+size]
	if _, err := s.ReadAt(blob, ref.Pos); errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) {
		return nil, ErrDamaged
	} else if err != nil {
		return nil, fmt.Errorf("read saved contents: %w", err)
	}
	if digest := sha256.Sum256(blob); string(digest[:]) != ref.Digest {
		return nil, ErrDamaged
	}
	return blob[saltSize:], nil
}
