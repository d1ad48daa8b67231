// Package past works out what the workspace was, and the steps back to it.
//
// It lays a view over the tree as it was pinned, which it calls now, and replays the journal on that view,
// newest record first. Every name and every file that the records mention gets a
// timeline. Nothing else is ever looked at, and nothing is changed. Records name
// files by path, never by inode number, so a copy of a workspace can be rolled back
// as well as the original.
//
// A rollback and an undo each decide what every name and file should be, which is
// called want. One planner then finds the way there.
package past

import (
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"sort"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

// Now is the position after every record.
const Now = math.MaxInt64

// A Node is one file through time, whatever its names. A view may have millions, so it is kept small.
type Node struct {
	Inode *tree.Inode // nil if it is no more: a removed directory, or a file that is packed or lost

	present *tree.Attrs // once they have been read
	places  []*entry    // the names that it has ever had, the latest first
	madeBy  uint64
	madeAt  int64

	captures []capture  // newest first
	patches  []Patch    // of all captures, newest first
	sum      *blobs.Ref // the digest of a held file, until it has been checked
	want     version

	// Where a stamp is not what the last change left, someone wrote to the file unseen.
	stamp     tree.Stamp // the earliest so far; zero within a capture
	sightings []sighting // newest first; with an inode, the first is the present

	*rarities // shared, and empty, until edit

	kind    uint32
	madeUp  bool // it went without a record
	sealed  bool // the capture that is being replayed has its Seal
	broken  bool // it was written to unseen after the capture that is being replayed
	altered bool // that happened while the file was in the store
}

// rarities are the parts of a node that most regular files do without.
type rarities struct {
	clock *clock
	owned bool // by one node

	origin  journal.Origin // if it is no more, and can be made again
	erased  error          // why the store let it go
	damage  error          // what checking its digest found
	doubts  []doubt
	outside int64   // the position of the last Outside record for it
	heard   []int64 // and of those that left it there
	breaks  []int64 // the positions of the stamps after which it was written to unseen

	// A directory always has rarities of its own.
	entries map[string]*entry
	listed  bool // entries has all that it holds now
	moved   bool // since it was last made
	awaited bool // it was made again, and the record of its removal is yet to come
	reborn  bool // it was removed, so any inode that it has now is another
	held    bool // it is the store's
}

// edit comes before any change to the rarities of a file.
func (n *Node) edit() *rarities {
	if !n.owned {
		n.rarities = &rarities{clock: n.clock, owned: true}
	}
	return n.rarities
}

// stat is how n is now, or zero if it is no more.
func (n *Node) stat() sighting {
	if n.Inode == nil {
		return sighting{}
	}
	return n.sightings[0]
}

func (n *Node) isDir() bool  { return n != nil && n.kind == unix.S_IFDIR }
func (n *Node) isFile() bool { return n != nil && n.kind != unix.S_IFDIR }

// An entry is a name in a directory through time.
type entry struct {
	dir  *Node
	base string

	now, oldest, want *Node
	events            []event  // newest first
	rumours           []rumour // in no order
}

// An event is a change of what a name leads to. Its snapshot is 0 if no record explains it.
type event struct {
	pos           int64
	snapshot      uint64
	before, after *Node
}

// eventsFrom counts the events at or after pos.
func (e *entry) eventsFrom(pos int64) int {
	return sort.Search(len(e.events), func(i int) bool { return e.events[i].pos < pos })
}

// at returns what e led to just before the record at pos.
func (e *entry) at(pos int64) *Node {
	if i := e.eventsFrom(pos); i > 0 {
		return e.events[i-1].before
	}
	return e.now
}

// occupants returns all that e has led to.
func (e *entry) occupants() (nodes []*Node) {
	if e.now != nil {
		nodes = append(nodes, e.now)
	}
	for _, event := range e.events {
		if event.before != nil {
			nodes = append(nodes, event.before)
		}
	}
	return nodes
}

// inWorkspace is false for the names that the store gives to deleted files.
func (e *entry) inWorkspace() bool { return e.dir != nil && !e.dir.held }

// A side picks one of the things that a name has led to.
type side func(*entry) *Node

func now(e *entry) *Node    { return e.now }
func oldest(e *entry) *Node { return e.oldest }
func want(e *entry) *Node   { return e.want }

// A View holds references to inodes until it is closed.
type View struct {
	// Damaged is set if a part of the journal could not be read.
	Damaged bool
	Sources

	tree    *tree.Pin
	blobs   *blobs.Store
	root    *Node
	held    *Node
	linked  map[*tree.Inode]*Node // those that more than one name may lead to
	common  rarities
	nodes   []*Node
	inodes  []*tree.Inode // of the nodes that have been discarded
	tracing bool          // the names in the store are wanted too
	err     error         // the first failure to read the tree; the view is then of no use

	remade     map[int64]*Node     // directories, by the position of their removal
	lastChange map[uint64]int64    // of each snapshot
	earliest   int64               // the position of the oldest record so far
	changes    map[uint64][]*entry // by snapshot, once they are asked for
	indexed    int64               // what earliest was then
	fates
	unseen
}

// New starts a view that knows only the present.
func New(t *tree.Pin, store *blobs.Store) *View {
	v := &View{
		tree: t, blobs: store, linked: map[*tree.Inode]*Node{}, remade: map[int64]*Node{}, lastChange: map[uint64]int64{},
		earliest: Now, fates: newFates(), unseen: newUnseen(),
	}
	v.common.clock = &v.clock
	top := func(inode *tree.Inode) *Node {
		var st unix.Stat_t
		t.Retain(inode)
		v.fail(inode, t.Stat(inode, &st))
		return v.nodeOf(inode, &st)
	}
	v.root, v.held = top(t.Root), top(t.Held)
	v.held.held = true
	return v
}

// Discard frees the memory of the view, and keeps its references. Only Close may follow.
func (v *View) Discard() {
	inodes := v.inodes
	for _, n := range v.nodes {
		if n.Inode != nil {
			inodes = append(inodes, n.Inode)
		}
	}
	*v = View{tree: v.tree, inodes: inodes}
}

// Close gives back the view's references.
func (v *View) Close() {
	v.Discard()
	for _, inode := range v.inodes {
		v.tree.Release(inode)
	}
}

func (v *View) newNode(kind uint32) *Node {
	n := &Node{kind: kind, rarities: &v.common}
	if n.isDir() {
		n.edit()
	}
	v.nodes = append(v.nodes, n)
	return n
}

func (v *View) nodeOf(inode *tree.Inode, st *unix.Stat_t) *Node {
	n := v.newNode(inode.Type())
	n.Inode, n.stamp, n.sightings = inode, tree.StampOf(st), []sighting{sightingOf(st)}
	return n
}

func (v *View) fail(inode *tree.Inode, err error) {
	if v.err == nil && err != nil {
		v.err = fmt.Errorf("read %q: %w", v.tree.Path(inode), err)
	}
}

// interrupted reports whether the view has been told to stop, or has failed.
func (v *View) interrupted() bool {
	if v.err == nil && v.Interrupt != nil {
		v.err = v.Interrupt()
	}
	return v.err != nil
}

func (v *View) entry(dir *Node, base string) *entry {
	if !dir.isDir() || v.tree.Hidden(tree.Name{Dir: dir.Inode, Base: base}) {
		return &entry{}
	}
	e := dir.entries[base]
	if e == nil {
		base = strings.Clone(base) // or it would keep the whole path of a record
		n := v.load(dir, base)
		e = &entry{dir: dir, base: base, now: n, oldest: n, want: n}
		if dir.entries == nil {
			dir.entries = map[string]*entry{}
		}
		dir.entries[base] = e
		n.settle(e)
	}
	return e
}

// settle notes that e has been a name of n.
func (n *Node) settle(e *entry) {
	if n == nil || e.dir == nil {
		return
	}
	if n.isDir() {
		n.held = e.dir.held
	}
	if !slices.Contains(n.places, e) {
		n.places = append(n.places, e)
	}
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
	if n := v.linked[inode]; n != nil {
		v.tree.Release(inode)
		return n
	}
	n := v.nodeOf(inode, &st)
	if st.Nlink > 1 || n.isDir() || v.tree.FoldsCase() {
		v.linked[inode] = n
	}
	return n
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

// basesOfBoth lists the names in which two directories can differ.
func (v *View) basesOfBoth(a, b *Node) []string {
	if a == b {
		return v.bases(a, false)
	}
	return slices.Compact(slices.Sorted(slices.Values(append(v.bases(a, true), v.bases(b, true)...))))
}

// find follows a path through the directories of one side.
func (v *View) find(path string, pick side) *entry {
	top, bases := v.tree.Split(path)
	dir := v.root
	if top != dir.Inode {
		dir = v.held
	}
	e := &entry{now: dir, oldest: dir, want: dir}
	for i, base := range bases {
		if i > 0 {
			dir = pick(e)
		}
		e = v.entry(dir, base)
	}
	return e
}

// names returns the present names of a file.
func (v *View) names(n *Node) []tree.Name {
	names, err := v.tree.AllNames(n.Inode, uint64(n.stat().Links))
	v.fail(n.Inode, err)
	return names
}

// homes returns the names that lead to n on one side, but for the store's.
func (n *Node) homes(pick side) (homes []*entry) {
	for _, e := range n.places {
		if pick(e) == n && e.inWorkspace() {
			homes = append(homes, e)
		}
	}
	return homes
}

// reachable reports whether a path leads to dir on one side, which may have cycles.
func (v *View) reachable(dir *Node, pick side) bool {
	for range v.nodes {
		if dir == v.root {
			return true
		}
		i := slices.IndexFunc(dir.places, func(e *entry) bool { return pick(e) == dir })
		if i < 0 {
			return false
		}
		dir = dir.places[i].dir
	}
	return false
}

// pathOf names e by the latest names of its directories.
func (v *View) pathOf(e *entry) string { return e.path() }

func (e *entry) path() string {
	name := e.base
	for seen := map[*Node]bool{}; e.dir != nil && len(e.dir.places) > 0 && !seen[e.dir]; name = path.Join(e.base, name) {
		seen[e.dir], e = true, e.dir.places[0]
	}
	return name
}
