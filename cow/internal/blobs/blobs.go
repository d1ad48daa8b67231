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
	"sync"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/seglog"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
	"parallax/cow/internal/wire"
)

// MaxSize is the most that one blob holds.
const MaxSize = 1 << 20

// PieceSize is what files are cut into. Equal bytes are found only if all cut alike.
const PieceSize = 256 << 10

const (
	saltSize    = 16
	segmentSize = 256 << 20

	// Less than this is hashed sooner than another core wakes.
	minParallel = 128 << 10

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
	buffers  [MaxSize / PieceSize][saltSize + PieceSize]byte
	unshared bool // the filesystem has no reflinks
}

// Open takes over dir.
func Open(dir *os.Root) (*Store, error) {
	log, err := seglog.Open(dir, segmentSize)
	if err != nil {
		return nil, err
	}
	return &Store{Log: log}, nil
}

// A Piece is a stretch of a file, and the blob that holds it.
type Piece struct {
	spans.Span
	Ref Ref
}

// Put stores a stretch of src, of up to MaxSize. Hashing is most of the work, so it
// makes several blobs, and hashes them on other cores while it writes them.
func (s *Store) Put(src *tree.File, stretch spans.Span) ([]Piece, error) {
	var hashing sync.WaitGroup
	defer hashing.Wait()
	pieces := make([]Piece, (stretch.Len()+PieceSize-1)/PieceSize)
	for i := range pieces {
		piece, start := &pieces[i], stretch.Start+int64(i)*PieceSize
		piece.Span = spans.Span{Start: start, End: min(start+PieceSize, stretch.End)}
		blob := s.buffers[i][:saltSize+piece.Len()]
		_, err := src.ReadAt(blob[saltSize:], start)
		if err != nil {
			return nil, err
		}
		salt(blob)
		if piece.Len() < minParallel {
			piece.Ref.Digest = digestOf(blob)
		} else {
			hashing.Go(func() { piece.Ref.Digest = digestOf(blob) })
		}
		if piece.Ref.Pos, err = s.appendFrom(src, piece.Span, blob); err != nil {
			return nil, err
		}
	}
	return pieces, nil
}

// appendFrom appends a blob whose bytes are that stretch of src, by a reflink if it can.
func (s *Store) appendFrom(src *tree.File, stretch spans.Span, blob []byte) (int64, error) {
	if stretch.Len() >= minShared && !s.unshared {
		pos, err := s.AppendShared(blob[:saltSize], src.FD, stretch.Start, stretch.Len())
		if err == nil {
			return pos, nil
		}
		s.unshared = errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.ENOTTY)
	}
	return s.Append(blob)
}

func salt(blob []byte) {
	_, _ = rand.Read(blob[:saltSize]) // it never fails
}

func digestOf(blob []byte) string {
	digest := sha256.Sum256(blob)
	return string(digest[:])
}

// saltAndDigest fills in the salt of a blob, and returns its digest.
func saltAndDigest(blob []byte) string {
	salt(blob)
	return digestOf(blob)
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
	if digestOf(blob) != ref.Digest {
		return nil, ErrDamaged
	}
	if ref.Packed != 0 {
		return unpack(blob[saltSize:], size)
	}
	return blob[saltSize:], nil
}

// Loader returns what reads a piece later, or nil if it is a hole.
func (s *Store) Loader(piece Piece) func() ([]byte, error) {
	if piece.Ref == (Ref{}) {
		return nil
	}
	return func() ([]byte, error) { return s.Get(piece.Ref, piece.Len()) }
}
