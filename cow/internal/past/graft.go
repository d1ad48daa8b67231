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
	upper  *upper.Reading
	names  map[*Entry]*Node
	states map[*Node]State
}

// Graft returns the moment that a branch has come to, from the one that it was made at.
// With upper.ErrBusy, that may lack a file that was being moved.
func (v *View) Graft(base Moment, of upper.Tree) (Moment, error) {
	g := &graft{v, base, of.Read(), map[*Entry]*Node{}, map[*Node]State{}}
	top, err := of.Stat(".")
	if err == nil && top.Origin == "" {
		for _, name := range v.Bases(v.Root, true) {
			g.names[v.Entry(v.Root, name)] = nil
		}
		err = g.fill(v.Root, v.Root, ".")
	}
	if err == nil {
		err = g.upper.Verify()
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
	if e.Closed {
		if known := g.attrsAtBase(was); known == nil || known.Mode != e.Attrs.Mode || known.Size != e.Attrs.Size || known.Mtime != e.Attrs.Mtime {
			return nil, fmt.Errorf("read %q in the branch: %w", at, unix.EACCES)
		}
		return was, nil
	} else if e.Origin != "" {
		return g.hollow(e, was, at), nil
	}
	n := g.NewNode(e.Attrs.Type())
	s := State{n, Version{Attrs: g.attrsOf(e, was), Baseless: true, pos: g.base.pos}}
	var err error
	switch n.Kind {
	case unix.S_IFDIR:
		err = g.fill(n, was, at)
	case unix.S_IFREG:
		s.patches = pieces(e.Attrs.Size, func(buf []byte, offset int64) error { return g.upper.ReadAt(e, buf, offset) })
	default:
		n.edit().Spec = &e.Spec
	}
	g.states[n] = s
	return n, err
}

func (g *graft) hollow(e *upper.Entry, n *Node, at string) *Node {
	if e.Origin != at {
		n = g.Peek(g.base, e.Origin).Node
	}
	if n == nil || n.Kind != e.Attrs.Type() { // it went from the base without a record, and the branch has nothing of it
		return nil
	}
	s := g.base.file(n)
	attrs, known := g.attrsOf(e, n), g.AttrsOf(s)
	if known != nil && !s.unseen {
		if attrs.Size, attrs.Mtime = known.Size, known.Mtime; !attrs.Equal(known) {
			s.Attrs = attrs
			g.states[n] = s
		}
	}
	return n
}

func (g *graft) attrsOf(e *upper.Entry, was *Node) *tree.Attrs {
	attrs := e.Attrs
	keepUnsettable(&attrs, g.attrsAtBase(was))
	return &attrs
}

func (g *graft) attrsAtBase(n *Node) *tree.Attrs {
	if n == nil {
		return nil
	}
	return g.AttrsOf(g.base.file(n))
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

// Spooled returns a file that shares nothing with the workspace, and has the contents and attributes of s.
// It adds them to a scratch file, as the plan that needs them may change their source first.
func (v *View) Spooled(s State, scratch func() (*os.File, error)) (State, error) {
	if n := s.Node; n.Kind != unix.S_IFREG || s.Baseless && n.Inode == nil && len(n.Captures) == 0 {
		return s, nil
	}
	file, err := scratch()
	if err != nil {
		return s, err
	}
	start, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		err = v.write(file, s)
	}
	if err != nil {
		return s, err
	}
	patches := pieces(s.size(), func(buf []byte, offset int64) error {
		_, err := file.ReadAt(buf, start+offset)
		return err
	})
	return State{v.NewNode(unix.S_IFREG), Version{Attrs: v.AttrsOf(s), patches: patches, Baseless: true, pos: s.pos}}, nil
}

// MayBeNew reports a directory that seems to have been at e at pos, and may have come since without a record.
func (e *Entry) MayBeNew(dir *Node, pos int64) bool {
	return e.Dir != nil && !e.Dir.undisturbed(pos) && !dir.undisturbed(pos)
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
