package baseline

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
)

// A deleted file goes into history in one of the two forms that it knows: as a held inode, or as
// the blobs that packing makes of one.

// removeFile writes r, which takes the last name from n, and hands over what the store has of n.
func (c *comparison) removeFile(n *node, r *journal.Record) {
	if !n.unknown && !n.isRegular() {
		c.holdCopy(n, r, nil)
		return
	}
	if n.contents != nil && n.contents.link != 0 && c.holdLink(n, r) {
		return
	}
	if !n.whole() && c.holdRescued(n, r) {
		return
	}
	pieces, whole := c.piecesOf(n)
	if !whole && len(pieces) == 0 {
		c.append(r) // history says that it is lost
		return
	}
	attrs, stamp := n.attrs(), n.stamp()
	if n.unknown { // its size is not known, so the pieces must not pass for all of it
		attrs.Size, stamp = n.contents.size+1, tree.Stamp{}
	}
	if !c.inHeld(r, nil) {
		return
	}
	r.Stamp = stamp
	packed := &journal.Record{Kind: journal.Attrs, Flags: journal.Counted, Path: r.Heir, Attrs: attrs, Stamp: stamp}
	c.append(append([]*journal.Record{r, packed}, blockRecords(r.Heir, 0, pieces)...)...)
	c.retire(pieces)
}

// inHeld gives r an heir, and calls create, if there is one, to put an inode there.
func (c *comparison) inHeld(r *journal.Record, create func(shelf int, base string) error) bool {
	t := c.rec.Tree
	return c.err == nil && c.ok(t.Locked(func() error {
		name, err := c.rec.Held.NewName()
		if err != nil {
			return err
		}
		r.Heir = t.PathOf(name)
		if create == nil {
			return nil
		}
		return t.With(name.Dir, tree.Locate, func(shelf *tree.File) error {
			return t.Unlocked(func() error { return create(shelf.FD, name.Base) })
		})
	}))
}

// holdLink reports false if the store's link is of no use.
func (c *comparison) holdLink(n *node, r *journal.Record) bool {
	file, err := c.links.open(n.contents.link)
	if !c.readable(err) {
		return false
	}
	defer file.Close()
	now, err := c.disk.look(int(file.Fd()), "")
	if !c.readable(err) || n.contents.clone && !n.whole() {
		return false
	}
	if n.contents.shared() && (n.unknown || n.size != now.size || n.mtime != now.mtime) {
		if !n.unknown && (n.size != now.size || !isGitObject(r.Path)) {
			c.uncaptured(n)
		}
		n.status = now.status
	}
	if n.contents.clone || now.links > 1 { // another name could change it unseen
		c.holdCopy(n, r, file)
		return true
	}
	r.Stamp = n.stamp()
	if c.inHeld(r, func(shelf int, base string) error { return c.links.linkInto(n.contents.link, shelf, base) }) {
		c.held(r)
	}
	return true
}

// rescue opens a deleted file or directory that had not been read since the mount changed it, and
// notes what it can of it. It returns nil if that is out of reach.
func (c *comparison) rescue(n *node, name string) *os.File {
	file := c.late.Rescue(name)
	if file == nil {
		return nil
	}
	now, err := c.disk.look(int(file.Fd()), "")
	if err != nil || !sameFile(n, &now) || !n.unknown && n.stamp().Loose() != now.stamp().Loose() {
		_ = file.Close() // it was only opened
		return nil
	}
	if n.unknown {
		c.number(n, now.ino)
		n.status, n.unknown = now.status, false
		n.ctime = 0 // which is that of its deletion
	}
	return file
}

// holdRescued reports false if the file is out of reach.
func (c *comparison) holdRescued(n *node, r *journal.Record) bool {
	if !n.isRegular() || n.omitted != covered {
		return false
	}
	file := c.rescue(n, r.Path)
	if file == nil {
		return false
	}
	defer file.Close()
	c.holdCopy(n, r, file)
	return true
}

// holdCopy makes an inode like n, of the contents of src if it is a regular file.
func (c *comparison) holdCopy(n *node, r *journal.Record, src *os.File) {
	impossible := false
	made := c.inHeld(r, func(shelf int, base string) error {
		err := makeLike(n, src, shelf, base)
		// Few may make a device, and a symlink may have gone before its target was read.
		impossible = errors.Is(err, unix.EPERM) || n.kind() == unix.S_IFLNK && n.extras().target == ""
		if impossible {
			return nil
		}
		return err
	})
	if impossible { // history says that it is lost
		r.Heir = ""
		c.append(r)
	}
	if impossible || !made {
		return
	}
	c.rec.Held.NoteCopy()
	attrs := &journal.Record{Kind: journal.Attrs, Snapshot: r.Snapshot, Flags: r.Flags | journal.Counted, Path: r.Path, Attrs: n.attrs(), Stamp: n.stamp()}
	c.held(r, attrs)
}

func makeLike(n *node, src *os.File, shelf int, base string) error {
	switch n.kind() {
	case unix.S_IFLNK:
		return unix.Symlinkat(n.extras().target, shelf, base)
	case unix.S_IFREG:
		fd, err := unix.Openat(shelf, base, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
		if err != nil {
			return err
		}
		err = errors.Join((&tree.File{FD: fd}).CopyFrom(&tree.File{FD: int(src.Fd())}), unix.Close(fd))
		if err != nil {
			_ = unix.Unlinkat(shelf, base, 0) // else it wastes room until it is older than history
		}
		return err
	}
	return unix.Mknodat(shelf, base, n.kind()|0o600, int(n.extras().device))
}

// held writes the record of a removal whose heir has been made.
func (c *comparison) held(r *journal.Record, before ...*journal.Record) {
	if !c.append(append(before, r)...) {
		return
	}
	if st, _ := c.rec.Held.Stat(r.Heir); st != nil {
		c.rec.Held.Size.Add(st.Blocks * 512)
	}
	c.rec.Held.Added.Raise()
}

// piecesOf returns the bytes that the store has of n as it was last known, and whether they are all.
func (c *comparison) piecesOf(n *node) (pieces []blobs.Piece, whole bool) {
	from := n.contents
	if from == nil || from.link != 0 {
		return nil, false
	}
	if n.whole() && from.object == nil {
		return from.pieces, true
	}
	valid := spans.Span{End: from.size}
	if !n.unknown {
		valid.End = min(valid.End, n.size)
	}
	parts := from.outdated.Missing(valid)
	if len(parts) == 0 {
		return nil, false
	}
	if from.object == nil {
		return c.cut(from.pieces, parts), false
	}
	data, err := c.objects.Read(from.object, from.size)
	if !c.readable(err) {
		return nil, false
	}
	for _, part := range parts {
		pieces = append(pieces, c.pack(data[part.Start:part.End], part.Start)...)
	}
	return pieces, n.whole() && c.err == nil
}

// cut returns the stretches of some pieces that lie within the parts.
func (c *comparison) cut(pieces []blobs.Piece, parts []spans.Span) (kept []blobs.Piece) {
	for _, piece := range pieces {
		for _, part := range parts {
			span := spans.Span{Start: max(piece.Start, part.Start), End: min(piece.End, part.End)}
			if span.Len() <= 0 {
				continue
			}
			if piece.Ref == (blobs.Ref{}) {
				kept = append(kept, blobs.Piece{Span: span})
			} else if data, err := c.rec.Blobs.Get(piece.Ref, piece.Len()); c.readable(err) {
				kept = append(kept, c.pack(data[span.Start-piece.Start:span.End-piece.Start], span.Start)...)
			}
		}
	}
	return kept
}

// pack stores bytes that lay at an offset.
func (c *comparison) pack(data []byte, offset int64) (pieces []blobs.Piece) {
	packer := c.lockedPacker()
	for len(data) > 0 && c.err == nil {
		size := min(len(data), blobs.PieceSize)
		ref, err := packer.Pack(data[:size])
		c.ok(err)
		pieces = append(pieces, blobs.Piece{Span: spans.Span{Start: offset, End: offset + int64(size)}, Ref: ref})
		data, offset = data[size:], offset+int64(size)
	}
	return pieces
}

func blockRecords(path string, snapshot uint64, pieces []blobs.Piece) (records []*journal.Record) {
	for _, piece := range pieces {
		records = append(records, &journal.Record{Kind: journal.Blocks, Snapshot: snapshot, Path: path, Offset: piece.Start, Length: piece.Len(), Blob: piece.Ref})
	}
	return records
}
