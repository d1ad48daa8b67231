// Package nodes owns the table of the inodes that the kernel knows, and the ids by which
// it knows them.
//
// An inode has one shared node, under its own id. A file may also have private nodes, one
// for each confined session, so that the kernel keeps separate pages for each.
package nodes

import (
	"maps"
	"slices"
	"sync"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/fusefs/internal/device"
)

// firstPrivate is above the id of any inode.
const firstPrivate = 1 << 60

// A Table is safe for concurrent use. It never calls the store while it holds its lock.
type Table struct {
	store *cow.Store

	mu          sync.Mutex
	nodes       map[uint64]node
	private     map[*cow.Inode]map[string]uint64 // node ids, by viewer
	lastPrivate uint64
	linked      map[*cow.Inode]bool
}

// A node holds its references to an inode until the last lookup is forgotten.
type node struct {
	inode   *cow.Inode
	lookups uint64
	refs    int
	owner   *Owner // nil for a shared node
}

// An Owner is the session that a private node belongs to, as of the node's last lookup.
type Owner struct {
	Viewer string
	Cause  *cow.Cause
	Paths  []string // of the file
}

// NewTable returns a table in which the kernel knows only the root.
func NewTable(store *cow.Store) *Table {
	return &Table{store: store, nodes: map[uint64]node{}, private: map[*cow.Inode]map[string]uint64{}, linked: map[*cow.Inode]bool{}}
}

// Inode returns the inode of a node, or nil if there is no such node.
func (t *Table) Inode(id uint64) *cow.Inode {
	if id == device.RootID || id == fuse.FUSE_ROOT_ID {
		return t.store.Files.Root()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.nodes[id].inode
}

// Knows reports whether the kernel has the shared node of n.
func (t *Table) Knows(n *cow.Inode) bool { return t.Inode(n.ID()) != nil }

// Add counts a lookup of the shared node of n, takes over the caller's reference to n,
// and fills in the reply.
func (t *Table) Add(n *cow.Inode, st *unix.Stat_t, out *fuse.EntryOut) {
	t.mu.Lock()
	known := t.nodes[n.ID()]
	t.nodes[n.ID()] = node{n, known.lookups + 1, known.refs + 1, nil}
	t.mu.Unlock()
	out.NodeId, out.EntryValid, out.AttrValid = n.ID(), CacheSeconds, CacheSeconds
	FillAttr(&out.Attr, st)
}

// AddPrivate is Add for a private node. The kernel may not cache the name that led to it.
func (t *Table) AddPrivate(n *cow.Inode, owner *Owner, st *unix.Stat_t, out *fuse.EntryOut) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.private[n] == nil {
		t.private[n] = map[string]uint64{}
	}
	id := t.private[n][owner.Viewer]
	if id == 0 {
		t.lastPrivate++
		id = firstPrivate + t.lastPrivate
		t.private[n][owner.Viewer] = id
	}
	known := t.nodes[id]
	t.nodes[id] = node{n, known.lookups + 1, known.refs + 1, owner}
	out.NodeId, out.AttrValid = id, CacheSeconds
	FillAttr(&out.Attr, st)
}

// Hold counts another lookup of the shared node of n, and reports whether there is one.
func (t *Table) Hold(n *cow.Inode) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	known, ok := t.nodes[n.ID()]
	if ok {
		known.lookups++
		t.nodes[n.ID()] = known
	}
	return ok
}

// Forget takes back lookups of a node. With the last, it releases the inode.
func (t *Table) Forget(id, lookups uint64) {
	t.mu.Lock()
	n := t.nodes[id]
	n.lookups -= min(lookups, n.lookups)
	if n.lookups == 0 {
		t.remove(id, n)
	} else {
		t.nodes[id] = n
	}
	t.mu.Unlock()
	if n.inode != nil && n.lookups == 0 {
		t.store.Files.Release(n.inode, n.refs)
	}
}

// remove needs mu.
func (t *Table) remove(id uint64, n node) {
	delete(t.nodes, id)
	if n.owner == nil {
		delete(t.linked, n.inode)
		return
	}
	delete(t.private[n.inode], n.owner.Viewer)
	if len(t.private[n.inode]) == 0 {
		delete(t.private, n.inode)
	}
}

// Owner returns the owner of a private node, and nil for any other.
func (t *Table) Owner(id uint64) *Owner {
	if id < firstPrivate {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.nodes[id].owner
}

// HasPrivate reports whether n has any private node.
func (t *Table) HasPrivate(n *cow.Inode) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.private[n]) > 0
}

// IDs returns all the ids by which the kernel knows n.
func (t *Table) IDs(n *cow.Inode) (ids []uint64) {
	if t.Knows(n) {
		ids = append(ids, n.ID())
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.AppendSeq(ids, maps.Values(t.private[n]))
}

// PrivateIDs returns the id of every private node.
func (t *Table) PrivateIDs() (ids []uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, byViewer := range t.private {
		ids = slices.AppendSeq(ids, maps.Values(byViewer))
	}
	return ids
}

// SharedFiles returns the regular files that have a shared node.
func (t *Table) SharedFiles() (files []*cow.Inode) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, n := range t.nodes {
		if n.inode.Type() == unix.S_IFREG && n.owner == nil {
			files = append(files, n.inode)
		}
	}
	return files
}

// NoteLinked remembers a file with hard links, until TakeLinked or until its shared node is forgotten.
func (t *Table) NoteLinked(n *cow.Inode) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.linked[n] = true
}

// TakeLinked returns the files that were noted since its last call.
func (t *Table) TakeLinked() []*cow.Inode {
	t.mu.Lock()
	defer t.mu.Unlock()
	files := slices.Collect(maps.Keys(t.linked))
	clear(t.linked)
	return files
}
