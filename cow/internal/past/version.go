package past

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"sort"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
)

// A capture is an Attrs record, and the Blocks that followed it.
type capture struct {
	pos      int64
	snapshot uint64
	attrs    *tree.Attrs
	patches  int // how many of the node's are this old, or newer

	sealed  bool
	broken  bool // the file was written to after it, and no record says how
	deleted bool // the file was in the store
}

// A Patch says what a stretch of a file held.
type Patch struct {
	spans.Span
	source spans.Span // the stretch that the whole blob, or text, stands for
	blob   blobs.Ref
	text   []byte
	record int64
	erased error
}

func (p *Patch) isHole() bool { return p.blob == (blobs.Ref{}) && p.text == nil }

// Bytes returns what the patch puts back, or nil for a hole.
func (p *Patch) Bytes(store *blobs.Store) (whole []byte, err error) {
	if p.erased != nil || p.isHole() {
		return nil, p.erased
	}
	if whole = p.text; whole == nil {
		if whole, err = store.Get(p.blob, p.source.Len()); err != nil {
			return nil, err
		}
	}
	return whole[p.Start-p.source.Start : p.End-p.source.Start], nil
}

// A version is a node at one time, as its difference from the present.
type version struct {
	attrs    *tree.Attrs // nil if it is as now
	patches  []Patch     // newest first: the last that has a byte is right
	baseless bool        // the present bytes do not count
	doubtful bool        // a power cut may have falsified it
}

// A state is a version of a node, or of none.
type state struct {
	node *Node
	version
}

// capturesFrom counts the captures at or after pos.
func (n *Node) capturesFrom(pos int64) int {
	return sort.Search(len(n.captures), func(i int) bool { return n.captures[i].pos < pos })
}

// at returns n as the first capture at or after pos found it. That is how it was
// at pos, if a snapshot began there.
func (n *Node) at(pos int64) state {
	if n == nil {
		return state{}
	}
	s := n.versionAt(pos)
	s.doubtful = n.doubted(s, pos)
	return state{n, s}
}

func (n *Node) versionAt(pos int64) (s version) {
	later := n.captures[:n.capturesFrom(pos)]
	if len(later) == 0 {
		return s
	}
	first := later[len(later)-1]
	s.attrs, s.patches = first.attrs, n.patches[:first.patches]
	for i, c := range slices.Backward(later) {
		if c.broken { // what was saved after it is of other contents
			if s.baseless = true; i > 0 {
				s.patches = s.patches[later[i-1].patches:]
			}
			break
		}
	}
	return s
}

func (s state) size() int64 {
	if s.attrs == nil {
		return s.node.stat.Size
	}
	return s.attrs.Size
}

// wanted returns n as it is to be.
func (n *Node) wanted() state {
	if n == nil {
		return state{}
	}
	return state{n, n.want}
}

// withText returns s with other contents.
func (v *View) withText(s state, text []byte) state {
	attrs, span := *v.attrsOf(s), spans.Span{End: int64(len(text))}
	attrs.Size = span.End
	return state{s.node, version{&attrs, []Patch{{Span: span, source: span, text: text}}, true, s.doubtful}}
}

// attrsOf returns nil for a node that has gone without a trace. The result is shared.
func (v *View) attrsOf(s state) *tree.Attrs {
	if s.attrs != nil || s.node.Inode == nil {
		return s.attrs
	}
	if s.node.present == nil {
		attrs, err := v.tree.Attrs(s.node.Inode)
		v.fail(s.node.Inode, err)
		s.node.present = &attrs
	}
	return s.node.present
}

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

	trusted := n.stat.Size
	if s.baseless {
		trusted = 0
	}
	// A held file that was cut has lost the size too, unless a record has it.
	if l.based = s.attrs == nil || len(known.Missing(spans.Span{End: l.size})) > 0; l.based && v.damageOf(n) != nil {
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
			err = l.tree.With(l.node.Inode, tree.Read, func(f *tree.File) error {
				_, err := f.ReadAt(part, offset)
				return err
			})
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

var errDiffers = errors.New("the contents differ")

// sameContents is false where that cannot be told.
func (v *View) sameContents(a, b state) bool {
	switch {
	case a.node == nil || b.node == nil || a.node.kind != b.node.kind:
		return a.node == b.node
	case a.node.isDir() || a.node == b.node && (a.node.kind != unix.S_IFREG || v.sameRecipe(a, b)):
		return true
	case a.node.kind != unix.S_IFREG:
		return v.sameSpec(a.node, b.node)
	case a.size() != b.size():
		return false
	}
	first, errA := v.layoutOf(a)
	second, errB := v.layoutOf(b)
	if errA != nil || errB != nil {
		return false
	}
	suspect := spans.Set{{End: first.size}}
	if a.node == b.node { // what neither patches is the present in both
		suspect = nil
		for _, patch := range slices.Concat(first.patches, second.patches) {
			suspect.Add(patch.Span)
		}
	}
	return !slices.ContainsFunc(suspect, func(span spans.Span) bool {
		return nil != first.each(span, func(part []byte, offset int64) error {
			other := make([]byte, len(part))
			if second.read(other, offset) != nil || !bytes.Equal(part, other) {
				return errDiffers
			}
			return nil
		})
	})
}

// sameRecipe reports whether two versions of one node are put together alike.
func (v *View) sameRecipe(a, b state) bool {
	return a.size() == b.size() && a.baseless == b.baseless && len(a.patches) == len(b.patches) &&
		(len(a.patches) == 0 || &a.patches[0] == &b.patches[0])
}

func (v *View) sameSpec(a, b *Node) bool {
	if a.Inode == nil || b.Inode == nil {
		return false
	}
	first, errA := v.tree.SpecOf(a.Inode)
	second, errB := v.tree.SpecOf(b.Inode)
	return errA == nil && errB == nil && first == second && v.damageOf(a) == nil && v.damageOf(b) == nil
}

// same reports whether two states differ at most in their mtimes and inodes.
func (v *View) same(a, b state) bool {
	if a.node == nil || b.node == nil {
		return a.node == b.node
	}
	if a.node == b.node && a.attrs == b.attrs && v.sameRecipe(a, b) {
		return true
	}
	first, second := v.attrsOf(a), v.attrsOf(b)
	if first != nil && second != nil {
		probe := *first
		if probe.Mtime = second.Mtime; !probe.Equal(second) {
			return false
		}
	}
	return v.sameContents(a, b)
}
