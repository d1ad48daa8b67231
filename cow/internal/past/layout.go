package past

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"sort"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/spans"
)

// layout is the bytes of a regular file: patches in order, and the present between them.
type layout struct {
	*View
	node    *Node
	size    int64
	patches []Patch
	based   bool // some bytes are the present ones
}

// layoutOf fails if some of the bytes are not known.
func (v *View) layoutOf(s state) (*layout, error) {
	n := s.node
	if s.attrs == nil && n.Inode == nil {
		return nil, cmp.Or(n.erased, ErrLost)
	}
	l := &layout{View: v, node: n, size: s.size()}
	var known spans.Set
	for _, patch := range slices.Backward(s.patches) {
		span := spans.Span{Start: patch.Start, End: min(patch.End, l.size)}
		for _, patch.Span = range known.Missing(span) {
			if patch.erased != nil {
				return nil, patch.erased
			}
			l.patches = append(l.patches, patch)
		}
		known.Add(span)
	}
	slices.SortFunc(l.patches, func(a, b Patch) int { return cmp.Compare(a.Start, b.Start) })

	trusted := n.stat().Size
	if s.baseless {
		trusted = 0
	}
	// A held file that was cut has lost the size too, unless a record has it.
	l.based = s.attrs == nil || len(known.Missing(spans.Span{End: l.size})) > 0
	if l.based && v.damageOf(n) != nil {
		return nil, n.damage
	}
	switch {
	case len(known.Missing(spans.Span{Start: trusted, End: l.size})) == 0:
		return l, nil
	case n.Inode == nil:
		return nil, cmp.Or(n.erased, ErrLost)
	}
	return nil, ErrUnproven
}

// read fills buf, which must lie within the file.
func (l *layout) read(buf []byte, offset int64) error {
	i := sort.Search(len(l.patches), func(i int) bool { return l.patches[i].End > offset })
	for end := offset + int64(len(buf)); offset < end; {
		part := buf[:end-offset]
		var err error
		if i < len(l.patches) && l.patches[i].Start <= offset {
			patch := l.patches[i]
			patch.Span = spans.Span{Start: offset, End: min(patch.End, end)}
			var data []byte
			data, err = patch.Bytes(l.blobs)
			part, i = part[:patch.Len()], i+1
			clear(part[copy(part, data):])
		} else {
			if i < len(l.patches) {
				part = part[:min(l.patches[i].Start, end)-offset]
			}
			_, err = l.tree.Contents(l.node.Inode).ReadAt(part, offset)
		}
		if errors.Is(err, io.EOF) {
			return ErrUnproven
		} else if err != nil {
			// To those who only compare, a failure to read would pass for a difference.
			if l.err == nil && !errors.Is(err, blobs.ErrDamaged) && !errors.Is(err, unix.EACCES) {
				l.err = err
			}
			return err
		}
		buf, offset = buf[len(part):], offset+int64(len(part))
	}
	return nil
}

// each calls use with the bytes of span, a part at a time.
func (l *layout) each(span spans.Span, use func(part []byte, offset int64) error) error {
	buf := make([]byte, min(span.Len(), blobs.MaxSize))
	for ; span.Len() > 0; span.Start += int64(len(buf)) {
		part := buf[:min(span.Len(), int64(len(buf)))]
		if err := l.read(part, span.Start); err != nil {
			return err
		}
		if err := use(part, span.Start); err != nil {
			return err
		}
	}
	return nil
}

// write sends the contents of a regular file, or the target of a symlink.
func (v *View) write(w io.Writer, s state) error {
	if s.doubtful {
		return ErrDoubtful
	}
	if s.unseen {
		return ErrUnproven
	}
	if s.node.kind == unix.S_IFREG {
		l, err := v.layoutOf(s)
		if err != nil {
			return err
		} else if l.based && s.node.altered {
			return ErrAltered
		}
		return l.each(spans.Span{End: l.size}, func(part []byte, _ int64) error {
			_, err := w.Write(part)
			return err
		})
	}
	if s.node.Inode == nil {
		return cmp.Or(s.node.erased, ErrLost)
	}
	if err := v.damageOf(s.node); err != nil {
		return err
	}
	spec, err := v.tree.SpecOf(s.node.Inode)
	if err == nil {
		_, err = io.WriteString(w, spec.Target)
	}
	return err
}

// text returns the contents of a regular file, if they are known and at most limit long.
func (v *View) text(s state, limit int64) (data []byte, ok bool) {
	if s.node == nil || s.node.kind != unix.S_IFREG {
		return nil, false
	}
	l, err := v.layoutOf(s)
	if err != nil || l.size > limit || l.based && s.node.altered {
		return nil, false
	}
	data = make([]byte, l.size)
	return data, l.read(data, 0) == nil
}
