package past

import (
	"bytes"
	"errors"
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
	*source
}

// A source is where the bytes of a patch, and of any part of it, are found.
type source struct {
	whole  spans.Span // the stretch that the blob, or text, stands for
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
	whole = p.text
	if whole == nil {
		if whole, err = store.Get(p.blob, p.whole.Len()); err != nil {
			return nil, err
		}
	}
	return whole[p.Start-p.whole.Start : p.End-p.whole.Start], nil
}

// A version is a node at one time, as its difference from the present.
type version struct {
	attrs    *tree.Attrs // nil if it is as now
	patches  []Patch     // newest first: the last that has a byte is right
	baseless bool        // the present bytes do not count
	doubtful bool        // a power cut may have falsified it
	unseen   bool        // it is what a later change left, which history lacks
	pos      int64       // of the moment that it is of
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
	s.doubtful, s.unseen, s.pos = n.doubted(s, pos), n.unseenAt(pos), pos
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
			s.baseless = true
			if i > 0 {
				s.patches = s.patches[later[i-1].patches:]
			}
			break
		}
	}
	return s
}

func (s state) size() int64 {
	if s.attrs == nil {
		return s.node.stat().Size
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
	return state{s.node, version{attrs: &attrs, patches: []Patch{{span, &source{whole: span, text: text}}}, baseless: true, doubtful: s.doubtful}}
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
			if v.interrupted() || second.read(other, offset) != nil || !bytes.Equal(part, other) {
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
		probe.Mtime = second.Mtime
		if !probe.Equal(second) {
			return false
		}
	}
	return v.sameContents(a, b)
}
