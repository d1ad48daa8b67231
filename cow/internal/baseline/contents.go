package baseline

import (
	"bytes"
	"io"
	"os"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/gitobjects"
	"parallax/cow/internal/spans"
)

// contents say where the bytes of a regular file can be had again. They are in one of the three places.
type contents struct {
	size   int64
	pieces []blobs.Piece      // copies, and holes
	object *gitobjects.Object // whose files the store has links to
	link   uint64             // the store's link to the file itself, or to a clone of it

	// outdated has the bytes that have changed since. The rest is still true of the file.
	outdated spans.Set

	clone   bool
	doubted bool // it was open for changes through the mount, and is to be read again
}

// shared reports whether c is the file itself, which holds against its deletion and no more.
func (c *contents) shared() bool { return c != nil && c.link != 0 && !c.clone }

// whole reports whether the store has every byte that n had when it was last known.
func (n *node) whole() bool {
	c := n.contents
	return c != nil && !n.unknown && len(c.outdated) == 0 && c.size == n.size
}

// secured reports whether reading n again would gain nothing.
func (n *node) secured() bool {
	if n.contents.shared() {
		return n.size == n.contents.size || n.size >= leastLinked // or it has shrunk, and can be copied
	}
	return n.whole() && !n.contents.doubted
}

// outdate notes that some bytes of n have changed.
func (t *table) outdate(n *node, span spans.Span) {
	if c := n.contents; c != nil {
		c.outdated.Add(span)
		t.objects = t.objects || c.link != 0
	}
}

// room is what the blobs of c take.
func (c *contents) room() (bytes int64) {
	if c != nil {
		for _, span := range c.spans() {
			bytes += span.Len()
		}
	}
	return bytes
}

// spans says where in their log those blobs lie.
func (c *contents) spans() (all []spans.Span) {
	for _, piece := range c.pieces {
		if piece.Ref != (blobs.Ref{}) {
			all = append(all, piece.Ref.Span(piece.Len()))
		}
	}
	return all
}

func (t *table) setContents(n *node, c *contents) {
	t.stored += c.room() - n.contents.room()
	t.objects = t.objects || n.contents.shared()
	n.contents = c
}

// matches reports whether a file begins with the bytes of c. It is false where that cannot be told.
func (c *contents) matches(file *os.File, store *blobs.Store) bool {
	if c.object != nil {
		id, err := gitobjects.IDOf(io.NewSectionReader(file, 0, c.size), c.size, nil)
		return err == nil && id == c.object.ID
	}
	for _, piece := range c.pieces {
		if !holds(file, piece, store) {
			return false
		}
	}
	return c.link == 0
}

func holds(file *os.File, piece blobs.Piece, store *blobs.Store) bool {
	have := make([]byte, min(piece.Len(), blobs.PieceSize))
	want := make([]byte, len(have))
	if piece.Ref != (blobs.Ref{}) {
		want, _ = store.Get(piece.Ref, piece.Len()) // nothing equals nothing
	}
	for offset := piece.Start; offset < piece.End; offset += int64(len(have)) {
		size := min(piece.End-offset, int64(len(have)))
		if _, err := file.ReadAt(have[:size], offset); err != nil || int64(len(want)) < size || !bytes.Equal(have[:size], want[:size]) {
			return false
		}
	}
	return true
}

// sharedWith is the room of the blobs that c has in common with other.
func (c *contents) sharedWith(other *contents) (bytes int64) {
	if other == nil {
		return 0
	}
	mine := map[int64]bool{}
	for _, span := range c.spans() {
		mine[span.Start] = true
	}
	for _, span := range other.spans() {
		if mine[span.Start] {
			bytes += span.Len()
		}
	}
	return bytes
}
