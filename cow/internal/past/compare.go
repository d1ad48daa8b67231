package past

import (
	"cmp"
	"io"
	"maps"
	"path"
	"slices"

	"parallax/cow/internal/tree"
)

// A Moment is one state of the whole workspace.
type Moment struct {
	name side
	file func(*Node) state
}

// At is the moment before the Begin record at pos, or Now.
func At(pos int64) Moment {
	return Moment{
		name: func(e *entry) *Node { return e.at(pos) },
		file: func(n *Node) state { return n.at(pos) },
	}
}

// Around returns the workspace as of a snapshot's last change, without and with what it did.
func (v *View) Around(snapshot uint64) (before, after Moment) {
	end := v.lastChange[snapshot] + 2 // past any event that was made up for that record
	names := func(e *entry) (first, last int64) {
		return reachOf(e.events, func(e event) (int64, bool) { return e.pos, e.snapshot == snapshot }, end)
	}
	files := func(n *Node) (first, last int64) {
		// A file that it only made, moved or removed is shown as it was just then.
		touched := end
		for _, e := range n.places {
			if first, last := names(e); first != end && (touched == end || last > touched) {
				touched = last
			}
		}
		return reachOf(n.captures, func(c capture) (int64, bool) { return c.pos, c.snapshot == snapshot }, touched)
	}
	before = Moment{
		name: func(e *entry) *Node { first, _ := names(e); return e.at(first) },
		file: func(n *Node) state { first, _ := files(n); return n.at(first) },
	}
	after = Moment{
		name: func(e *entry) *Node { _, last := names(e); return e.at(last) },
		file: func(n *Node) state { _, last := files(n); return n.at(last) },
	}
	return before, after
}

// reachOf returns the positions just before and just after the items that count, or else none twice.
func reachOf[T any](newestFirst []T, counts func(T) (int64, bool), none int64) (first, last int64) {
	first, last = none, none
	found := false
	for _, item := range newestFirst {
		if pos, ok := counts(item); ok {
			if first = pos; !found {
				last, found = pos+1, true
			}
		}
	}
	return first, last
}

// A File is a file or a directory at one moment. It is good until its view is closed.
type File struct {
	view *View
	state
}

func (v *View) fileAt(m Moment, n *Node) *File {
	if n == nil {
		return nil
	}
	return &File{v, m.file(n)}
}

// Open returns what was at path, or nil.
func (v *View) Open(m Moment, path string) (*File, error) {
	n := v.root
	if path != "." {
		n = m.name(v.find(path, m.name))
	}
	return v.fileAt(m, n), v.err
}

// Attrs has only the type for a file that has gone without a trace.
func (f *File) Attrs() tree.Attrs {
	return *cmp.Or(f.view.attrsOf(f.state), &tree.Attrs{Mode: f.node.kind})
}

// IsDir reports whether f is a directory.
func (f *File) IsDir() bool { return f.node.isDir() }

// Send writes the contents of a regular file, or the target of a symlink.
func (f *File) Send(w io.Writer) error { return f.view.write(w, f.state) }

// A Difference is the net change to a path.
type Difference struct {
	Path          string
	From          string // where it was, if it has moved
	Before, After *File  // nil where there is none
	Edited        bool   // its contents differ
	Carried       bool   // it has only moved along with its directory
}

type comparison struct {
	*View
	before, after Moment
	differences   []Difference
	entered       map[[2]*Node]bool
}

// Compare lists the differences under the given paths, or all, in the order of their paths.
func (v *View) Compare(before, after Moment, paths []string) ([]Difference, error) {
	c := &comparison{View: v, before: before, after: after, entered: map[[2]*Node]bool{}}
	c.walk(selectPaths(paths), ".", v.root, v.root)
	return c.pairMoves(), v.err
}

func (c *comparison) walk(s *selection, at string, was, is *Node) {
	if s.whole {
		c.note(at, c.fileAt(c.before, was), c.fileAt(c.after, is))
	}
	// Where others moved directories meanwhile, a moment may have one inside itself.
	if pair := [2]*Node{was, is}; !was.isDir() && !is.isDir() || c.entered[pair] {
		return
	}
	c.entered[[2]*Node{was, is}] = true
	bases := slices.Sorted(maps.Keys(s.children))
	if s.whole {
		bases = c.basesOfBoth(was, is)
	}
	for _, base := range bases {
		c.walk(s.below(base), path.Join(at, base), c.before.name(c.entry(was, base)), c.after.name(c.entry(is, base)))
	}
}

func (c *comparison) note(at string, was, is *File) {
	if was != nil && is != nil && was.IsDir() == is.IsDir() {
		if !c.same(was.state, is.state) {
			c.differences = append(c.differences, Difference{Path: at, Before: was, After: is, Edited: !c.sameContents(was.state, is.state)})
		}
		return
	}
	if was != nil {
		c.differences = append(c.differences, Difference{Path: at, Before: was})
	}
	if is != nil {
		c.differences = append(c.differences, Difference{Path: at, After: is})
	}
}

// pairMoves makes one difference of an inode that has left one path and come to another.
func (c *comparison) pairMoves() []Difference {
	left, movedTo := map[*Node]*Difference{}, map[string]string{}
	for i, d := range c.differences {
		if d.After == nil {
			left[d.Before.node] = &c.differences[i]
		}
	}
	for i := range c.differences {
		d := &c.differences[i]
		if d.Before != nil || d.After == nil || left[d.After.node] == nil {
			continue
		}
		source := left[d.After.node]
		d.From, d.Before, source.Before = source.Path, source.Before, nil
		d.Edited = !c.sameContents(d.Before.state, d.After.state)
		d.Carried = path.Join(movedTo[path.Dir(d.From)], path.Base(d.From)) == d.Path && movedTo[path.Dir(d.From)] != "" &&
			c.same(d.Before.state, d.After.state)
		movedTo[d.From] = d.Path
		delete(left, d.After.node)
	}
	return slices.DeleteFunc(c.differences, func(d Difference) bool { return d.Before == nil && d.After == nil })
}
