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

// A Layout is the bytes of a regular file: patches in order, and the present between them.
type Layout struct {
	*View
	node    *Node
	Size    int64
	Patches []Patch
	based   bool // some bytes are the present ones
}

// LayoutOf fails if some of the bytes are not known.
func (v *View) LayoutOf(s State) (*Layout, error) {
	n := s.Node
	if s.Attrs == nil && n.Inode == nil {
		return nil, cmp.Or(n.Erased, ErrLost)
	}
	l := &Layout{View: v, node: n, Size: s.size()}
	var known spans.Set
	for _, patch := range slices.Backward(s.patches) {
		span := spans.Span{Start: patch.Start, End: min(patch.End, l.Size)}
		for _, patch.Span = range known.Missing(span) {
			if patch.erased != nil {
				return nil, patch.erased
			}
			l.Patches = append(l.Patches, patch)
		}
		known.Add(span)
	}
	slices.SortFunc(l.Patches, func(a, b Patch) int { return cmp.Compare(a.Start, b.Start) })

	trusted := n.Present().Size
	if s.Baseless {
		trusted = 0
	}
	// A held file that was cut has lost the size too, unless a record has it.
	l.based = s.Attrs == nil || len(known.Missing(spans.Span{End: l.Size})) > 0
	if l.based && v.DamageOf(n) != nil {
		return nil, n.Damage
	}
	switch {
	case len(known.Missing(spans.Span{Start: trusted, End: l.Size})) == 0:
		return l, nil
	case n.Inode == nil:
		return nil, cmp.Or(n.Erased, ErrLost)
	}
	return nil, ErrUnproven
}

// Read fills buf, which must lie within the file.
func (l *Layout) Read(buf []byte, offset int64) error {
	i := sort.Search(len(l.Patches), func(i int) bool { return l.Patches[i].End > offset })
	for end := offset + int64(len(buf)); offset < end; {
		part := buf[:end-offset]
		var err error
		if i < len(l.Patches) && l.Patches[i].Start <= offset {
			patch := l.Patches[i]
			patch.Span = spans.Span{Start: offset, End: min(patch.End, end)}
			var data []byte
			data, err = patch.Bytes(l.Blobs)
			part, i = part[:patch.Len()], i+1
			clear(part[copy(part, data):])
		} else {
			if i < len(l.Patches) {
				part = part[:min(l.Patches[i].Start, end)-offset]
			}
			_, err = l.Tree.Contents(l.node.Inode).ReadAt(part, offset)
		}
		if errors.Is(err, io.EOF) {
			return ErrUnproven
		} else if err != nil {
			// To those who only compare, a failure to read would pass for a difference.
			if l.Err == nil && !errors.Is(err, blobs.ErrDamaged) && !errors.Is(err, unix.EACCES) {
				l.Err = err
			}
			return err
		}
		buf, offset = buf[len(part):], offset+int64(len(part))
	}
	return nil
}

// each calls use with the bytes of span, a part at a time.
func (l *Layout) each(span spans.Span, use func(part []byte, offset int64) error) error {
	buf := make([]byte, min(span.Len(), blobs.MaxSize))
	for ; span.Len() > 0; span.Start += int64(len(buf)) {
		part := buf[:min(span.Len(), int64(len(buf)))]
		if err := l.Read(part, span.Start); err != nil {
			return err
		}
		if err := use(part, span.Start); err != nil {
			return err
		}
	}
	return nil
}

// write sends the contents of a regular file, or the target of a symlink.
func (v *View) write(w io.Writer, s State) error {
	if s.Doubtful {
		return ErrDoubtful
	}
	if s.unseen {
		return ErrUnproven
	}
	if s.Node.Kind == unix.S_IFREG {
		l, err := v.LayoutOf(s)
		if err != nil {
			return err
		} else if l.based && s.Node.Altered {
			return ErrAltered
		}
		return l.each(spans.Span{End: l.Size}, func(part []byte, _ int64) error {
			_, err := w.Write(part)
			return err
		})
	}
	spec, err := v.SpecOf(s)
	if err == nil {
		_, err = io.WriteString(w, spec.Target)
	}
	return err
}

// Text returns the contents of a regular file, if they are known and at most limit long.
func (v *View) Text(s State, limit int64) (data []byte, ok bool) {
	if s.Node == nil || s.Node.Kind != unix.S_IFREG {
		return nil, false
	}
	l, err := v.LayoutOf(s)
	if err != nil || l.Size > limit || l.based && s.Node.Altered {
		return nil, false
	}
	data = make([]byte, l.Size)
	return data, l.Read(data, 0) == nil
}
