// Package past works out what the workspace was.
//
// It lays a view over the tree as it was pinned, which it calls now, and replays the journal on that view,
// newest record first. Every name and every file that the records mention gets a
// timeline. Nothing else is ever looked at, and nothing is changed. Records name
// files by path, never by inode number, so a copy of a workspace can be rolled back
// as well as the original.
//
// Each name and file also has a Want, in which package planning notes what it is to be.
package past

import (
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/tree"
)

// Now is the position after every record.
const Now = math.MaxInt64

// A View holds references to inodes until it is closed.
type View struct {
	// Damaged is set if a part of the journal could not be read.
	Damaged bool
	// Skipped has the paths of directories whose records were not replayed. No comparison enters them.
	Skipped map[string]bool
	Sources

	Tree    *tree.Pin
	Blobs   *blobs.Store
	Root    *Node
	held    *Node
	linked  map[*tree.Inode]*Node // those that more than one name may lead to
	common  contents              // of the nodes that have none of their own
	Nodes   []*Node
	inodes  []*tree.Inode // of the nodes that have been discarded
	tracing bool          // the names in the store are wanted too
	Err     error         // the first failure to read the tree; the view is then of no use

	remade    map[int64]*Node     // directories, by the position of their removal
	stretches map[uint64]stretch  // of each snapshot that changed something
	Earliest  int64               // the position of the oldest record so far
	changes   map[uint64][]*Entry // by snapshot, once they are asked for
	indexed   int64               // what earliest was then
	fates
	unseen
}

// New starts a view that knows only the present.
func New(t *tree.Pin, store *blobs.Store) *View {
	v := &View{
		Tree: t, Blobs: store, linked: map[*tree.Inode]*Node{}, remade: map[int64]*Node{}, stretches: map[uint64]stretch{},
		Earliest: Now, fates: newFates(), unseen: newUnseen(),
	}
	v.clock.sheltered = t.HasBase()
	v.common.rarities = &rarities{clock: &v.clock}
	top := func(inode *tree.Inode) *Node {
		var st unix.Stat_t
		t.Retain(inode)
		v.Fail(inode, t.Stat(inode, &st))
		return v.nodeOf(inode, &st)
	}
	v.Root, v.held = top(t.Root), top(t.Held)
	v.held.Held = true
	return v
}

// Discard frees the memory of the view, and keeps its references. Only Close may follow.
func (v *View) Discard() {
	inodes := v.inodes
	for _, n := range v.Nodes {
		if n.Inode != nil {
			inodes = append(inodes, n.Inode)
		}
	}
	*v = View{Tree: v.Tree, inodes: inodes}
}

// Close gives back the view's references.
func (v *View) Close() {
	v.Discard()
	for _, inode := range v.inodes {
		v.Tree.Release(inode)
	}
}

// NewNode adds one that has no inode.
func (v *View) NewNode(kind uint32) *Node {
	n := &Node{Kind: kind, contents: &v.common}
	if n.IsDir() {
		n.edit()
	}
	v.Nodes = append(v.Nodes, n)
	return n
}

func (v *View) nodeOf(inode *tree.Inode, st *unix.Stat_t) *Node {
	n := v.NewNode(inode.Type())
	n.Inode, n.stamp, n.observations = inode, tree.StampOf(st), []Observation{observationOf(st)}
	n.observations[0].Links = uint32(v.Tree.Links(st))
	return n
}

// Fail makes the view of no use, if err is a failure to read an inode.
func (v *View) Fail(inode *tree.Inode, err error) {
	if v.Err == nil && err != nil {
		v.Err = fmt.Errorf("read %q: %w", v.Tree.Path(inode), err)
	}
}

// interrupted reports whether the view has been told to stop, or has failed.
func (v *View) interrupted() bool {
	if v.Err == nil && v.Interrupt != nil {
		v.Err = v.Interrupt()
	}
	return v.Err != nil
}

// Entry returns a name of dir, which it looks up the first time. Only a directory has real ones.
func (v *View) Entry(dir *Node, base string) *Entry {
	if !dir.IsDir() || v.Tree.Hidden(tree.Name{Dir: dir.Inode, Base: base}) {
		return &Entry{}
	}
	e := dir.Entries[base]
	if e == nil {
		base = strings.Clone(base) // or it would keep the whole path of a record
		n := v.load(dir, base)
		e = &Entry{Dir: dir, Base: base, Now: n, oldest: n, Want: n}
		if dir.Entries == nil {
			dir.Entries = map[string]*Entry{}
		}
		dir.Entries[base] = e
		n.AddPlace(e)
	}
	return e
}

func (v *View) load(dir *Node, base string) *Node {
	if dir.Inode == nil || dir.listed {
		return nil
	}
	var st unix.Stat_t
	inode, err := v.Tree.Lookup(tree.Name{Dir: dir.Inode, Base: base}, &st)
	if err != nil {
		if !tree.IsGone(err) {
			v.Fail(dir.Inode, err)
		}
		return nil
	}
	if n := v.linked[inode]; n != nil {
		v.Tree.Release(inode)
		return n
	}
	n := v.nodeOf(inode, &st)
	if st.Nlink > 1 || n.IsDir() || v.Tree.FoldsCase() {
		v.linked[inode] = n
	}
	return n
}

// Bases lists the entries of dir that have been loaded; with all, after loading the rest.
func (v *View) Bases(dir *Node, all bool) []string {
	if !dir.IsDir() {
		return nil
	}
	if all && dir.Inode != nil && !dir.listed {
		bases, err := v.Tree.List(dir.Inode)
		v.Fail(dir.Inode, err)
		for _, base := range bases {
			v.Entry(dir, base)
		}
		dir.listed = true
	}
	return slices.Sorted(maps.Keys(dir.Entries))
}

// BasesOfBoth lists the names in which two directories can differ.
func (v *View) BasesOfBoth(a, b *Node) []string {
	if a == b {
		return v.Bases(a, false)
	}
	return slices.Compact(slices.Sorted(slices.Values(append(v.Bases(a, true), v.Bases(b, true)...))))
}

// Find follows a path through the directories of one side.
func (v *View) Find(path string, pick side) *Entry {
	top, bases := v.Tree.Split(path)
	dir := v.Root
	if top != dir.Inode {
		dir = v.held
	}
	e := &Entry{Now: dir, oldest: dir, Want: dir}
	for i, base := range bases {
		if i > 0 {
			dir = pick(e)
		}
		e = v.Entry(dir, base)
	}
	return e
}

// Names returns the present names of a file.
func (v *View) Names(n *Node) []tree.Name {
	names, err := v.Tree.AllNames(n.Inode, uint64(n.Present().Links))
	v.Fail(n.Inode, err)
	return names
}

// Reachable reports whether a path leads to dir on one side, which may have cycles.
func (v *View) Reachable(dir *Node, pick side) bool {
	for range v.Nodes {
		if dir == v.Root {
			return true
		}
		i := slices.IndexFunc(dir.Places, func(e *Entry) bool { return pick(e) == dir })
		if i < 0 {
			return false
		}
		dir = dir.Places[i].Dir
	}
	return false
}

// PathOf names e by the latest names of its directories.
func (v *View) PathOf(e *Entry) string { return e.path() }

func (e *Entry) path() string {
	name := e.Base
	for seen := map[*Node]bool{}; e.Dir != nil && len(e.Dir.Places) > 0 && !seen[e.Dir]; name = path.Join(e.Base, name) {
		seen[e.Dir], e = true, e.Dir.Places[0]
	}
	return name
}

// WantAt wants every name and file as it was just before the record at pos.
func (v *View) WantAt(pos int64) {
	for _, n := range v.Nodes {
		n.Want = n.At(pos).Version
		for _, e := range n.Entries {
			e.Want = e.At(pos)
		}
	}
}
