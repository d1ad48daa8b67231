// Package past works out what the workspace was, and the steps back to it.
//
// It lays a view over the tree as it is now, and undoes the journal's records on
// that view, newest first. Only what the records name is ever looked at, and
// nothing is changed. Records name files by path, never by inode number, so a
// copy of a workspace can be rolled back as well as the original.
package past

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
)

// A Node is one file through time, whatever its names.
type Node struct {
	Inode *tree.Inode // nil if it is no more: a removed directory, or a file that is lost

	kind    uint32
	stat    unix.Stat_t // now
	attrs   *tree.Attrs // then; nil if they are as now
	patches []Patch     // newest first
	entries map[string]*entry
	listed  bool // entries has all that the directory holds now
}

// An entry is a name in a directory, with what it leads to now and led to then.
type entry struct{ now, then *Node }

// A Patch says what a stretch of a file held.
type Patch struct {
	spans.Span
	Blob   blobs.Ref  // zero for a hole
	Source spans.Span // the stretch that the whole blob came from
}

func (n *Node) isDir() bool { return n != nil && n.kind == unix.S_IFDIR }

// A Problem is a path that a rollback cannot vouch for.
type Problem struct{ Path, Reason string }

// A View holds references to inodes until it is closed.
type View struct {
	// Damaged is set if a part of the journal could not be read.
	Damaged bool

	tree     *tree.Tree
	nodes    map[*tree.Inode]*Node
	doubtful []string
	err      error // the first failure to read the tree; the view is then of no use
}

// New starts a view in which then is now.
func New(t *tree.Tree) *View {
	v := &View{tree: t, nodes: map[*tree.Inode]*Node{}}
	for _, top := range []*tree.Inode{t.Root, t.Held} {
		t.Retain(top)
		v.nodes[top] = &Node{Inode: top, kind: unix.S_IFDIR}
	}
	return v
}

// Close gives back the view's references.
func (v *View) Close() {
	for inode := range v.nodes {
		v.tree.Release(inode, 1)
	}
}

func (v *View) fail(inode *tree.Inode, err error) {
	if v.err == nil && err != nil {
		v.err = fmt.Errorf("read %q: %w", v.tree.Path(inode), err)
	}
}

func (v *View) entry(dir *Node, base string) *entry {
	if !dir.isDir() || v.tree.Hidden(tree.Name{Dir: dir.Inode, Base: base}) {
		return &entry{}
	}
	e := dir.entries[base]
	if e == nil {
		n := v.load(dir, base)
		e = &entry{n, n}
		if dir.entries == nil {
			dir.entries = map[string]*entry{}
		}
		dir.entries[base] = e
	}
	return e
}

func (v *View) load(dir *Node, base string) *Node {
	if dir.Inode == nil || dir.listed {
		return nil
	}
	var st unix.Stat_t
	inode, err := v.tree.Lookup(tree.Name{Dir: dir.Inode, Base: base}, &st)
	if err != nil {
		if !tree.IsGone(err) {
			v.fail(dir.Inode, err)
		}
		return nil
	}
	if v.nodes[inode] == nil {
		v.nodes[inode] = &Node{Inode: inode, kind: inode.Type(), stat: st}
	} else {
		v.tree.Release(inode, 1)
	}
	return v.nodes[inode]
}

// bases lists the entries of dir that have been loaded; with all, after loading the rest.
func (v *View) bases(dir *Node, all bool) []string {
	if !dir.isDir() {
		return nil
	}
	if all && dir.Inode != nil && !dir.listed {
		bases, err := v.tree.List(dir.Inode)
		v.fail(dir.Inode, err)
		for _, base := range bases {
			v.entry(dir, base)
		}
		dir.listed = true
	}
	return slices.Sorted(maps.Keys(dir.entries))
}

// find follows path, through the directories of now or of then.
func (v *View) find(path string, side func(*entry) *Node) *entry {
	top, bases := v.tree.Split(path)
	e := &entry{v.nodes[top], v.nodes[top]}
	for _, base := range bases {
		e = v.entry(side(e), base)
	}
	return e
}

func now(e *entry) *Node  { return e.now }
func then(e *entry) *Node { return e.then }

// reach is find for a path whose directories did exist then. If they were removed
// behind our back, they are put back so that what they held can return.
func (v *View) reach(path string) *entry {
	return v.find(path, func(e *entry) *Node {
		if !e.then.isDir() {
			e.then = &Node{kind: unix.S_IFDIR}
		}
		return e.then
	})
}

// names returns the present names of a file.
func (v *View) names(n *Node) []tree.Name {
	return v.tree.AllNames(n.Inode, uint64(n.stat.Nlink)) //nolint:unconvert // it is 32 bits on arm64
}

// Undo takes back one record. They must come newest first.
func (v *View) Undo(r *journal.Record) error {
	if r.Voided {
		return nil
	}
	switch r.Kind {
	case journal.Damage:
		v.Damaged = true
	case journal.Doubt:
		v.doubtful = append(v.doubtful, r.Paths...)
	case journal.Attrs:
		v.undoAttrs(r)
	case journal.Blocks:
		if n := v.find(r.Path, then).then; n != nil && n.kind == unix.S_IFREG {
			span := spans.Span{Start: r.Offset, End: r.Offset + r.Length}
			n.patches = append(n.patches, Patch{span, r.Blob, span})
		}
	case journal.Create, journal.Link:
		v.find(r.Path, then).then = nil
	case journal.Remove:
		v.revive(v.reach(r.Path), r.Mode, r.Heir)
	case journal.Rename:
		v.undoRename(r)
	case journal.Exchange:
		a, b := v.reach(r.Path), v.reach(r.Other)
		a.then, b.then = b.then, a.then
	}
	return v.err
}

func (v *View) undoAttrs(r *journal.Record) {
	e, kind := v.reach(r.Path), r.Attrs.Mode&unix.S_IFMT
	if e.then == nil || e.then.kind != kind {
		e.then = &Node{kind: kind} // it went behind our back
	}
	n := e.then
	if n.attrs == nil && n.Inode != nil && !n.isDir() && n.stat.Nlink > 1 {
		// A change through one name is a change to all, so a plan must come by each.
		for _, name := range v.names(n) {
			v.find(v.tree.PathOf(name), now)
		}
	}
	attrs := r.Attrs
	n.attrs = &attrs
}

// revive puts back at e the inode that a change took from there and left at heir.
func (v *View) revive(e *entry, kind uint32, heir string) {
	var n *Node
	if heir != "" {
		from := v.find(heir, then)
		if n = from.then; strings.HasPrefix(heir, "/") {
			from.then = nil
		}
	}
	switch {
	case n != nil && n.kind == kind:
		e.then = n
	case kind != unix.S_IFDIR || !e.then.isDir():
		e.then = &Node{kind: kind}
	}
}

func (v *View) undoRename(r *journal.Record) {
	from, to := v.reach(r.Path), v.reach(r.Other)
	moved := to.then
	if moved == nil && from.then != nil {
		return // lost in a power cut, or moved back behind our back
	}
	if moved == nil || moved.kind != r.Mode {
		moved = &Node{kind: r.Mode}
	}
	from.then, to.then = moved, nil
	if r.Victim != 0 {
		v.revive(to, r.Victim, r.Heir)
	}
}
