package past

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"sort"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
)

// A Capture is an Attrs record, and the Blocks that followed it.
type Capture struct {
	Pos      int64
	Snapshot uint64
	Attrs    *tree.Attrs
	patches  int // how many of the node's are this old, or newer

	sealed  bool
	broken  bool // the file was written to after it, and no record says how
	Deleted bool // the file was in the store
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
	fetch  func(spans.Span) ([]byte, error) // from a branch
	record int64
	erased error
}

// IsHole reports whether the stretch held no data.
func (p *Patch) IsHole() bool { return p.blob == (blobs.Ref{}) && p.text == nil && p.fetch == nil }

// Bytes returns what the patch puts back, or nil for a hole.
func (p *Patch) Bytes(store *blobs.Store) (whole []byte, err error) {
	if p.erased != nil || p.IsHole() {
		return nil, p.erased
	}
	if p.fetch != nil {
		return p.fetch(p.Span)
	}
	whole = p.text
	if whole == nil {
		if whole, err = store.Get(p.blob, p.whole.Len()); err != nil {
			return nil, err
		}
	}
	return whole[p.Start-p.whole.Start : p.End-p.whole.Start], nil
}

// A Version is a node at one time, as its difference from the present.
type Version struct {
	Attrs    *tree.Attrs // nil if it is as now
	patches  []Patch     // newest first: the last that has a byte is right
	Baseless bool        // the present bytes do not count
	Doubtful bool        // a power cut may have falsified it
	unseen   bool        // it is what a later change left, which history lacks
	pos      int64       // of the moment that it is of
}

// Pos returns the position of the moment that v is of.
func (v Version) Pos() int64 { return v.pos }

// A State is a version of a node, or of none.
type State struct {
	Node *Node
	Version
}

// CapturesFrom counts the captures at or after pos.
func (n *Node) CapturesFrom(pos int64) int {
	return sort.Search(len(n.Captures), func(i int) bool { return n.Captures[i].Pos < pos })
}

// At returns n as the first capture at or after pos found it. That is how it was
// at pos, if a snapshot began there.
func (n *Node) At(pos int64) State {
	if n == nil {
		return State{}
	}
	s := n.versionAt(pos)
	s.Doubtful, s.unseen, s.pos = n.doubted(s, pos), n.unseenAt(pos), pos
	return State{n, s}
}

func (n *Node) versionAt(pos int64) (s Version) {
	later := n.Captures[:n.CapturesFrom(pos)]
	if len(later) == 0 {
		return s
	}
	first := later[len(later)-1]
	s.Attrs, s.patches = first.Attrs, n.patches[:first.patches]
	for i, c := range slices.Backward(later) {
		if c.broken { // what was saved after it is of other contents
			s.Baseless = true
			if i > 0 {
				s.patches = s.patches[later[i-1].patches:]
			}
			break
		}
	}
	return s
}

func (s State) size() int64 {
	if s.Attrs == nil {
		return s.Node.Present().Size
	}
	return s.Attrs.Size
}

// Wanted returns n as it is to be.
func (n *Node) Wanted() State {
	if n == nil {
		return State{}
	}
	return State{n, n.Want}
}

// WithText returns s with other contents.
func (v *View) WithText(s State, text []byte) State {
	attrs, span := *v.AttrsOf(s), spans.Span{End: int64(len(text))}
	attrs.Size = span.End
	return State{s.Node, Version{Attrs: &attrs, patches: []Patch{{span, &source{whole: span, text: text}}}, Baseless: true, Doubtful: s.Doubtful}}
}

// AttrsOf returns nil for a node that has gone without a trace. The result is shared.
func (v *View) AttrsOf(s State) *tree.Attrs {
	if s.Attrs != nil || s.Node.Inode == nil {
		return s.Attrs
	}
	if s.Node.present == nil {
		attrs, err := v.Tree.Attrs(s.Node.Inode)
		v.Fail(s.Node.Inode, err)
		s.Node.present = &attrs
	}
	return s.Node.present
}

var errDiffers = errors.New("the contents differ")

// SameContents is false where that cannot be told.
func (v *View) SameContents(a, b State) bool {
	switch {
	case a.Node == nil || b.Node == nil || a.Node.Kind != b.Node.Kind:
		return a.Node == b.Node
	case a.Node.IsDir() || a.Node == b.Node && (a.Node.Kind != unix.S_IFREG || v.sameRecipe(a, b)):
		return true
	case a.Node.Kind != unix.S_IFREG:
		return v.sameSpec(a, b)
	case a.size() != b.size():
		return false
	}
	first, errA := v.LayoutOf(a)
	second, errB := v.LayoutOf(b)
	if errA != nil || errB != nil {
		return false
	}
	suspect := spans.Set{{End: first.Size}}
	if a.Node == b.Node { // what neither patches is the present in both
		suspect = nil
		for _, patch := range slices.Concat(first.Patches, second.Patches) {
			suspect.Add(patch.Span)
		}
	}
	return !slices.ContainsFunc(suspect, func(span spans.Span) bool {
		return nil != first.each(span, func(part []byte, offset int64) error {
			other := make([]byte, len(part))
			if v.interrupted() || second.Read(other, offset) != nil || !bytes.Equal(part, other) {
				return errDiffers
			}
			return nil
		})
	})
}

// sameRecipe reports whether two versions of one node are put together alike.
func (v *View) sameRecipe(a, b State) bool {
	return a.size() == b.size() && a.Baseless == b.Baseless && len(a.patches) == len(b.patches) &&
		(len(a.patches) == 0 || &a.patches[0] == &b.patches[0])
}

// SpecOf describes a file that is neither regular nor a directory.
func (v *View) SpecOf(s State) (tree.Spec, error) {
	switch n := s.Node; {
	case n.Spec != nil:
		return *n.Spec, nil
	case n.Inode == nil:
		return tree.Spec{}, cmp.Or(n.Erased, ErrLost)
	case v.DamageOf(n) != nil:
		return tree.Spec{}, n.Damage
	}
	return v.Tree.SpecOf(s.Node.Inode)
}

func (v *View) sameSpec(a, b State) bool {
	first, errA := v.SpecOf(a)
	second, errB := v.SpecOf(b)
	return errA == nil && errB == nil && first == second
}

// Same reports whether two states differ at most in their mtimes and inodes.
func (v *View) Same(a, b State) bool {
	if a.Node == nil || b.Node == nil {
		return a.Node == b.Node
	}
	if a.Node == b.Node && a.Attrs == b.Attrs && v.sameRecipe(a, b) {
		return true
	}
	first, second := v.AttrsOf(a), v.AttrsOf(b)
	if first != nil && second != nil {
		probe := *first
		probe.Mtime = second.Mtime
		if !probe.Equal(second) {
			return false
		}
	}
	return v.SameContents(a, b)
}
