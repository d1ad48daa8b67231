package capture

import (
	"fmt"
	"math"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
)

const blockSize = 4096

// A capture is what has been saved of an inode in one epoch, for one writer.
// Forgetting it is always safe: the oldest pre-image is the one that counts.
// One that is born or has expired never changes, and is shared by the inodes that it fits.
type capture struct {
	epoch, snapshot uint64
	born            bool       // in this epoch, so that no snapshot needs anything of it
	size            int64      // at the start; what lies beyond needs no saving
	saved           spans.Set  // of its bytes
	left            tree.Stamp // by our last change
	durable         bool       // the disk knows that its bytes are being overwritten

	madeBy, countedBy uint64 // snapshots, for their summaries
}

// current returns the capture of n, if it is still good.
func (tx *Tx) current(n *tree.Inode) *capture {
	if c := tx.rec.captures.of[n]; c != nil && c.epoch == tx.rec.captures.epoch && c.snapshot == tx.id {
		return c
	}
	return nil
}

func (tx *Tx) noteBorn(n *tree.Inode) {
	s := &tx.rec.captures
	if c := s.lastBorn; c == nil || c.epoch != s.epoch || c.snapshot != tx.id {
		s.lastBorn = &capture{epoch: s.epoch, snapshot: tx.id, born: true, madeBy: tx.id}
	}
	s.of[n] = s.lastBorn
}

func (tx *Tx) flags(n *tree.Inode) (flags journal.Flags) {
	if c := tx.rec.captures.of[n]; c != nil {
		if c.madeBy == tx.id {
			flags |= journal.Fresh
		}
		if c.countedBy == tx.id {
			flags |= journal.Counted
		}
	}
	return flags
}

// A purpose says why attributes are saved.
type purpose bool

const (
	modifying  purpose = true
	incidental purpose = false // a directory gains or loses a name, or an inode is about to go
)

// saveAttrs comes before any change to n. For an inode that no snapshot can ever
// need, it returns an empty capture.
func (tx *Tx) saveAttrs(n *tree.Inode, why purpose) (*capture, error) {
	t := tx.tree
	tx.stale.AddInode(n)
	if top := t.Top(n); top != t.Root && (top != t.Held || n.IsDir()) {
		return &capture{}, nil
	}
	if err := tx.join(n); err != nil {
		return nil, err
	}
	if c := tx.current(n); c != nil && !tx.rec.captures.disturbed(n) {
		return c, nil
	}
	if err := t.Confirm(n); err != nil {
		return nil, err
	}
	t.Preserve(n) // a capture that is current is younger than every pin, and has done so
	if err := tx.rec.captures.seal(n, tolerably); err != nil {
		return nil, err
	}
	attrs, stamp, err := t.Examine(n)
	if err != nil {
		return nil, err
	}
	c := &capture{epoch: tx.rec.captures.epoch, snapshot: tx.id, size: attrs.Size, left: stamp}
	if old := tx.rec.captures.of[n]; old != nil {
		c.madeBy, c.countedBy = old.madeBy, old.countedBy
	}
	r := journal.Record{Kind: journal.Attrs, Flags: tx.flags(n), Path: t.Path(n), Attrs: attrs, Stamp: stamp}
	if why == modifying {
		c.countedBy = tx.id
	} else {
		r.Flags |= journal.Counted
	}
	if err := tx.record(&r); err != nil {
		return nil, err
	}
	tx.rec.captures.of[n] = c
	if n.Type() == unix.S_IFREG {
		tx.rec.captures.unsealed[n] = c
		t.Retain(n)
	}
	return c, nil
}

// A loss is what a change can destroy of a file's contents.
type loss struct {
	spans.Span
	onlyHoles bool
}

func bytesAt(offset, length int64) loss {
	return loss{Span: spans.Span{Start: offset, End: offset + min(length, math.MaxInt64-offset)}}
}

// ahead extends a write that goes on from a long one to the end of its last piece. A
// file is then cut alike whatever the size of the writes, and its equal saves are found.
func (c *capture) ahead(span spans.Span) spans.Span {
	const piece = blobs.PieceSize
	if span.Start >= piece && len(c.saved.Missing(spans.Span{Start: span.Start - piece, End: span.Start})) == 0 {
		span.End = min((span.End+piece-1)/piece*piece, c.size)
	}
	return span
}

// saveContents comes before any change to the contents of n, which is open as f.
func (tx *Tx) saveContents(n *tree.Inode, f *tree.File, lost loss) error {
	last := tx.rec.captures.unsealed[n]
	c, err := tx.saveAttrs(n, modifying)
	if err != nil {
		return err
	}
	type extent struct {
		spans.Span
		hole bool
	}
	var extents []extent
	var bytes int64
	if span := (spans.Span{Start: lost.Start, End: min(lost.End, c.size)}); span.Len() > 0 {
		span = spans.Span{Start: span.Start &^ (blockSize - 1), End: min((span.End+blockSize-1)&^(blockSize-1), c.size)}
		for _, gap := range c.saved.Missing(c.ahead(span)) {
			err := f.Extents(gap, func(part spans.Span, hole bool) error {
				if hole || !lost.onlyHoles {
					extents = append(extents, extent{part, hole})
					if !hole {
						bytes += part.Len()
					}
				}
				return nil
			})
			if err != nil {
				return fmt.Errorf("read %q: %w", tx.tree.Path(n), err)
			}
		}
	}
	err = tx.admit(bytes)
	for i := 0; i < len(extents) && err == nil; i++ {
		err = tx.saveExtent(n, f, c, extents[i].Span, extents[i].hole)
	}
	if err != nil {
		return fmt.Errorf("save the old contents of %q: %w", tx.tree.Path(n), err)
	}
	// An overwritten block can reach the disk while the file's new ctime does not. After
	// a power cut, only an open capture would then show it: this one, or the one that it
	// follows without a break. Emptying overwrites nothing.
	if emptied := lost.Start == 0 && lost.End == math.MaxInt64; bytes > 0 && !emptied && tx.stale == nil {
		if last == nil || !last.durable {
			if err := tx.unlocked(tx.rec.Sync); err != nil {
				return err
			}
		}
		c.durable = true
	}
	return tx.syncIfStrict()
}

// saveExtent stores the bytes before the record that names them.
func (tx *Tx) saveExtent(n *tree.Inode, f *tree.File, c *capture, extent spans.Span, hole bool) error {
	for extent.Len() > 0 {
		pieces := []blobs.Piece{{Span: extent}}
		if !hole {
			stretch := spans.Span{Start: extent.Start, End: min(extent.End, extent.Start+blobs.MaxSize)}
			err := tx.unlocked(func() (err error) {
				pieces, err = tx.rec.Blobs.Put(f, stretch)
				if err != nil || !tx.rec.Log.Strict.Load() {
					return err
				}
				return tx.rec.Blobs.Sync() // or the record could reach the disk first
			})
			if err != nil {
				return err
			}
		}
		for _, piece := range pieces {
			r := journal.Record{Kind: journal.Blocks, Path: tx.tree.Path(n), Offset: piece.Start, Length: piece.Len(), Blob: piece.Ref}
			if err := tx.record(&r); err != nil {
				return err
			}
			c.saved.Add(piece.Span)
			if tx.tree.Pinned() {
				tx.tree.PreserveBytes(n, piece.Span, tx.rec.Blobs.Loader(piece))
			}
			extent.Start = piece.End
		}
	}
	return nil
}

// saveDirs comes before any change to these names.
func (tx *Tx) saveDirs(names ...tree.Name) error {
	for _, name := range names {
		switch t := tx.tree; {
		case t.Hidden(name):
			return unix.EPERM
		case t.Top(name.Dir) == nil:
			return unix.ENOENT
		}
		tx.rec.Watcher.Add(name.Dir)
		c, err := tx.saveAttrs(name.Dir, incidental)
		if err != nil {
			return err
		}
		if !c.born { // or no pin knows the directory
			tx.tree.PreserveName(name)
		}
		tx.stale.AddName(name)
	}
	return nil
}
