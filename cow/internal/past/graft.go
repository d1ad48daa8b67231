package past

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
	"parallax/cow/internal/upper"
)

// A graft is a branch, as one more moment of the view. What is still hollow in it is the
// base's own node, so a comparison passes over that, and sees where it has moved.
type graft struct {
	*View
	base   Moment
	upper  upper.Tree
	names  map[*Entry]*Node
	states map[*Node]State
}

// Graft returns the moment that a branch has come to, from the one that it was made at.
func (v *View) Graft(base Moment, of upper.Tree) (Moment, error) {
	g := &graft{v, base, of, map[*Entry]*Node{}, map[*Node]State{}}
	top, err := of.Stat(".")
	if err == nil && top.Origin == "" {
		for _, name := range v.Bases(v.Root, true) {
			g.names[v.Entry(v.Root, name)] = nil
		}
		err = g.fill(v.Root, v.Root, ".")
	}
	return Moment{name: g.name, file: g.file, pos: base.pos, grafted: true}, cmp.Or(err, v.Err)
}

func (g *graft) name(e *Entry) *Node {
	if n, own := g.names[e]; own {
		return n
	}
	return g.base.name(e)
}

func (g *graft) file(n *Node) State {
	if s, own := g.states[n]; own {
		return s
	}
	return g.base.file(n)
}

// fill gives dir what the branch has at a path, where the base has was.
func (g *graft) fill(dir, was *Node, at string) error {
	entries, err := g.upper.List(at)
	for i := 0; i < len(entries) && err == nil; i++ {
		e := &entries[i]
		if name := g.Entry(dir, e.Name); name.Dir != nil {
			g.names[name], err = g.node(e, g.base.name(g.Entry(was, e.Name)), path.Join(at, e.Name))
		}
	}
	return err
}

func (g *graft) node(e *upper.Entry, was *Node, at string) (*Node, error) {
	var origin State
	if e.Origin != "" {
		if e.Origin == at && was != nil {
			origin = g.base.file(was)
		} else if origin = g.Peek(g.base, e.Origin); origin.Node == nil {
			return g.lost(e), nil
		}
		was = origin.Node
	}
	attrs := e.Attrs
	if was != nil {
		known := g.AttrsOf(g.base.file(was))
		keepUnsettable(&attrs, known)
		if origin.Node != nil && (known == nil || known.Mode == attrs.Mode && known.UID == attrs.UID && known.GID == attrs.GID && slices.Equal(known.Xattrs, attrs.Xattrs)) {
			return was, nil
		}
	}
	n := g.NewNode(attrs.Type())
	s := State{n, Version{Attrs: &attrs, Baseless: true, pos: g.base.pos}}
	var err error
	switch {
	case n.IsDir() && origin.Node != nil:
		for _, base := range g.Bases(was, true) {
			g.names[g.Entry(n, base)] = g.base.name(g.Entry(was, base))
		}
	case n.IsDir():
		err = g.fill(n, was, at)
	case n.Kind != unix.S_IFREG:
		n.edit().Spec = &e.Spec
	case origin.Node != nil:
		s.patches = pieces(attrs.Size, func(buf []byte, offset int64) error { return g.readInto(origin, buf, offset) })
	default:
		s.patches = pieces(attrs.Size, func(buf []byte, offset int64) error { return g.upper.ReadAt(e, buf, offset) })
	}
	g.states[n] = s
	return n, err
}

// lost stands for what the base no longer has.
func (g *graft) lost(e *upper.Entry) *Node {
	if e.Attrs.Type() == unix.S_IFDIR {
		return nil
	}
	n := g.NewNode(unix.S_IFREG)
	n.edit().Erased = ErrVanished
	return n
}

func (g *graft) readInto(s State, buf []byte, offset int64) error {
	r, err := g.Reader(s)
	if err == nil {
		_, err = io.ReadFull(io.NewSectionReader(r, offset, int64(len(buf))), buf)
	}
	return err
}

// keepUnsettable takes from the base what a branch could not be given, so that it does not pass for a change.
func keepUnsettable(attrs, base *tree.Attrs) {
	if base == nil || base.Type() != attrs.Type() {
		return
	}
	if os.Geteuid() != 0 && (base.UID != attrs.UID || base.GID != attrs.GID) {
		attrs.UID, attrs.GID = base.UID, base.GID
		attrs.Mode |= base.Mode & (unix.S_ISUID | unix.S_ISGID)
	}
	isSystems := func(x tree.Xattr) bool {
		return !strings.HasPrefix(x.Name, "user.") && !strings.HasPrefix(x.Name, "system.posix_acl")
	}
	attrs.Xattrs = slices.DeleteFunc(slices.Clone(attrs.Xattrs), isSystems)
	for _, x := range base.Xattrs {
		if isSystems(x) {
			attrs.Xattrs = append(attrs.Xattrs, x)
		}
	}
	slices.SortFunc(attrs.Xattrs, func(a, b tree.Xattr) int { return strings.Compare(a.Name, b.Name) })
}

// pieces are the patches of a file that lies elsewhere. One that is all zeros becomes a hole.
func pieces(size int64, read func(buf []byte, offset int64) error) (patches []Patch) {
	fetch := func(span spans.Span) ([]byte, error) {
		data := make([]byte, span.Len())
		if err := read(data, span.Start); err != nil {
			return nil, fmt.Errorf("read the branch: %w", err)
		} else if len(data) == blobs.MaxSize && len(bytes.TrimLeft(data, "\x00")) == 0 {
			return nil, nil
		}
		return data, nil
	}
	for start := int64(0); start < size; start += blobs.MaxSize {
		span := spans.Span{Start: start, End: min(start+blobs.MaxSize, size)}
		patches = append(patches, Patch{span, &source{whole: span, fetch: fetch}})
	}
	return patches
}
