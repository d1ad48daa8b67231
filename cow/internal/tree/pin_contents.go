package tree

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/spans"
)

// savedContents says where the bytes are that a file has lost since it was pinned.
type savedContents struct {
	parts []savedPart // none overlap, and more are only ever appended
	all   spans.Set
	copy  *Inode // has the rest, since the file was deleted
}

type savedPart struct {
	spans.Span
	start int64                  // of what load returns
	load  func() ([]byte, error) // nil for a hole
}

// PreserveBytes comes before a change to span of n, once its bytes are where load finds
// them. A nil load stands for a hole.
func (t *Tree) PreserveBytes(n *Inode, span spans.Span, load func() ([]byte, error)) {
	for _, p := range t.pins {
		saved := &p.freeze(n).contents
		if saved.copy != nil {
			continue
		}
		for _, part := range saved.all.Missing(span) {
			saved.parts = append(saved.parts, savedPart{part, span.Start, load})
		}
		saved.all.Add(span)
	}
}

// PreserveCopy follows the deletion of n, if history keeps dup in its place. What is
// written to n from then on is not saved.
func (t *Tree) PreserveCopy(n, dup *Inode) {
	for _, p := range t.pins {
		if f := p.inodes[n]; f != nil && f.contents.copy == nil {
			f.contents.copy = dup
			p.keep(dup)
		}
	}
}

// PinnedContents are the bytes that a regular file had.
type PinnedContents struct {
	pin   *Pin
	inode *Inode
}

// Contents returns those of n.
func (p *Pin) Contents(n *Inode) PinnedContents { return PinnedContents{p, n} }

// read runs a call on the file as it is now, without the lock. Bytes are preserved before
// they are overwritten. So if the call saw any that are newer than the pin, the result
// has the old ones. It is nil if the file has not changed.
func (c PinnedContents) read(access Access, call func(*File) error) (was *frozen, err error) {
	t := c.pin.tree
	err = c.pin.locked(func() error {
		err := t.With(c.inode, access, func(f *File) error { return t.Unlocked(func() error { return call(f) }) })
		if f := c.pin.inodes[c.inode]; f != nil && f.changed {
			was = new(*f)
		}
		return err
	})
	return was, err
}

// ReadAt implements io.ReaderAt.
func (c PinnedContents) ReadAt(buf []byte, offset int64) (size int, err error) {
	was, err := c.read(Read, func(f *File) (err error) {
		size, err = f.ReadAt(buf, offset)
		return err
	})
	if was != nil && was.contents.copy != nil {
		size, err = c.pin.Contents(was.contents.copy).ReadAt(buf, offset)
	}
	if was == nil || err != nil && !errors.Is(err, io.EOF) {
		return size, err
	}
	wanted := spans.Span{Start: offset, End: max(offset, min(offset+int64(len(buf)), was.stat.Size))}
	var filled spans.Set
	filled.Add(spans.Span{Start: offset, End: offset + int64(size)})
	for _, part := range was.contents.parts {
		shared := spans.Span{Start: max(part.Start, wanted.Start), End: min(part.End, wanted.End)}
		if shared.Len() <= 0 {
			continue
		}
		if err := part.copyTo(buf[shared.Start-offset:shared.End-offset], shared.Start); err != nil {
			return 0, err
		}
		filled.Add(shared)
	}
	if gaps := filled.Missing(wanted); len(gaps) > 0 { // it was cut behind our back
		wanted.End = gaps[0].Start
	}
	if wanted.Len() < int64(len(buf)) {
		return int(wanted.Len()), io.EOF
	}
	return len(buf), nil
}

func (s savedPart) copyTo(buf []byte, offset int64) error {
	if s.load == nil {
		clear(buf)
		return nil
	}
	data, err := s.load()
	if err == nil {
		copy(buf, data[offset-s.start:])
	}
	return err
}

// Holds reports whether span had the bytes want, or was a hole if they are nil.
func (c PinnedContents) Holds(span spans.Span, want []byte) (bool, error) {
	alike := true
	was, err := c.read(Read, func(f *File) error {
		return f.Extents(span, func(_ spans.Span, hole bool) error {
			alike = alike && hole == (want == nil)
			return nil
		})
	})
	if was != nil && (len(was.contents.parts) > 0 || was.contents.copy != nil) { // the holes that it has now say nothing
		alike, err = want != nil, nil
	}
	if err != nil || !alike || want == nil {
		return alike, err
	}
	have := make([]byte, len(want))
	size, err := c.ReadAt(have, span.Start)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return bytes.Equal(have[:size], want), err
}

// Sum is File.Sum.
func (p *Pin) Sum(n *Inode) (sum Sum, err error) {
	contents := p.Contents(n)
	was, err := contents.read(n.SumAccess(), func(f *File) (err error) {
		sum, err = f.Sum(nil)
		return err
	})
	switch {
	case was != nil && n.kind == unix.S_IFREG:
		return sumOf(contents, was.stat.Size, nil, nil)
	case was != nil && was.contents.copy != nil:
		return p.Sum(was.contents.copy)
	}
	return sum, err
}
