// Package tree owns the way to the files of the workspace: which inodes are in
// use, what they are called, and a bounded set of descriptors for them.
//
// Every call is relative to a descriptor and takes one name, so none follows a
// symlink or leaves the workspace. The package records nothing. Whoever calls a
// Tree holds its lock, but for a Pin, which takes it for each call.
package tree

import (
	"container/list"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// ErrClosed is the answer of a store that has been closed.
var ErrClosed = errors.New("the store is closed")

// An Inode is a file that someone has a reference to. It keeps its identity
// through renames and deletion, and its ID is never used again.
type Inode struct {
	id     uint64
	key    key
	kind   uint32
	pinned int32 // how many of its references are those of pins
	refs   int
	names  []Name
	file   *File
	solid  bool // it is known not to be hollow
}

type key struct{ dev, ino uint64 }

func keyOf(st *unix.Stat_t) key { return key{st.Dev, st.Ino} }

// ID is unique for the life of the tree. The workspace's own is 1.
func (n *Inode) ID() uint64 { return n.id }

// Type is the S_IFMT part of the mode.
func (n *Inode) Type() uint32 { return n.kind }

// IsDir reports whether n is a directory.
func (n *Inode) IsDir() bool { return n.kind == unix.S_IFDIR }

// A Name is an entry of a directory.
type Name struct {
	Dir  *Inode
	Base string
}

// Config describes a tree. The descriptors remain the caller's to close.
type Config struct {
	Root, Held, Limbo int    // descriptors of the three top directories
	Links             int    // a descriptor of the directory in which the store keeps second links to files, or 0
	Hidden            string // the name in Root that does not belong to the tree
	Descriptors       int    // how many idle ones to keep open
	Base              Base   // of a branch, or nil
}

// A Tree has three tops. Root is the workspace. Held has the deleted inodes
// that history keeps. Limbo has the deleted inodes that it does not, for as
// long as someone refers to them, so that they need no descriptor.
type Tree struct {
	Root, Held, Limbo *Inode
	Lender            Lender

	loansBegun, loansEnded atomic.Uint64

	mu      sync.Mutex
	closed  bool
	pins    []*Pin
	dropped []func(*Inode)
	config  Config
	uid     uint32
	inodes  map[key]*Inode
	filled  map[*Inode]filling // the directories of a branch
	lastID  uint64
	idle    list.List // of *File, the longest unused first
	devices map[uint64]uint64
	folding bool // the filesystem ignores letter case
	asIs    bool // no mode may be widened just now
	counted bool // the census of hard links is done
}

// New starts with the tops alone: nothing is scanned.
func New(config Config) (*Tree, error) {
	t := &Tree{config: config, uid: uint32(os.Geteuid()), inodes: map[key]*Inode{}, filled: map[*Inode]filling{}, devices: map[uint64]uint64{}}
	var err error
	top := func(fd int) *Inode {
		var st unix.Stat_t
		err = errors.Join(err, unix.Fstat(fd, &st))
		n := t.add(&st)
		n.refs, n.file = 1, &File{tree: t, inode: n, FD: fd, access: Read, users: 1}
		return n
	}
	t.Root, t.Held, t.Limbo = top(config.Root), top(config.Held), top(config.Limbo)
	t.Held.solid, t.Limbo.solid = true, true
	t.devices[t.Root.key.dev] = 0
	var lower, upper unix.Stat_t
	t.folding = unix.Fstatat(config.Root, config.Hidden, &lower, unix.AT_SYMLINK_NOFOLLOW) == nil &&
		unix.Fstatat(config.Root, strings.ToUpper(config.Hidden), &upper, unix.AT_SYMLINK_NOFOLLOW) == nil &&
		keyOf(&lower) == keyOf(&upper)
	return t, err
}

// Locked runs f with the tree's lock, unless the tree is closed.
func (t *Tree) Locked(f func() error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return ErrClosed
	}
	return f()
}

// Unlocked lets go of the lock for slow work on open descriptors.
func (t *Tree) Unlocked(work func() error) error {
	t.mu.Unlock()
	defer t.mu.Lock()
	return work()
}

// OnDrop has f called, with the lock held, for each inode that leaves the table.
func (t *Tree) OnDrop(f func(*Inode)) { t.dropped = append(t.dropped, f) }

// Close takes the lock, and closes the descriptors that the tree opened.
func (t *Tree) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	for _, n := range t.inodes {
		if !t.isTop(n) {
			t.closeFile(n)
		}
	}
}

func (t *Tree) isTop(n *Inode) bool { return n == t.Root || n == t.Held || n == t.Limbo }

func (t *Tree) add(st *unix.Stat_t) *Inode {
	t.lastID++
	n := &Inode{id: t.lastID, key: keyOf(st), kind: st.Mode & unix.S_IFMT}
	t.inodes[n.key] = n
	return n
}

// FoldsCase reports whether names that differ in letter case lead to one file. It needs no lock.
func (t *Tree) FoldsCase() bool { return t.folding }

// Hidden reports whether name is the store's.
func (t *Tree) Hidden(name Name) bool {
	return name.Dir == t.Root && (name.Base == t.config.Hidden || t.folding && strings.EqualFold(name.Base, t.config.Hidden))
}

// Lookup finds the inode at name, fills st, and takes a reference.
func (t *Tree) Lookup(name Name, st *unix.Stat_t) (*Inode, error) {
	if err := t.statName(name, st); err != nil {
		return nil, err
	}
	return t.enter(name, st)
}

func (t *Tree) statName(name Name, st *unix.Stat_t) error {
	if t.Hidden(name) || name.Base == "." || name.Base == ".." {
		return unix.ENOENT
	}
	return t.at(name.Dir, func(dir int) error { return unix.Fstatat(dir, name.Base, st, unix.AT_SYMLINK_NOFOLLOW) })
}

// enter notes that the inode described by st is at name, and takes a reference.
func (t *Tree) enter(name Name, st *unix.Stat_t) (*Inode, error) {
	n := t.inodes[keyOf(st)]
	if n == nil || n.kind != st.Mode&unix.S_IFMT {
		n = t.add(st)
	}
	if slices.Contains(n.names, name) {
		n.refs++
		return n, nil
	}
	if n.IsDir() && (t.isTop(n) || t.isAbove(n, name.Dir)) {
		return nil, unix.ELOOP
	}
	n.refs++
	t.AddName(n, name)
	// With one link, any other name that we know went behind our back.
	if n.IsDir() || t.Links(st) == 1 {
		t.DropNamesBut(n, name)
	}
	return n, nil
}

func (t *Tree) isAbove(ancestor, n *Inode) bool {
	for n != ancestor && len(n.names) > 0 {
		n = n.names[0].Dir
	}
	return n == ancestor
}

// Resolve finds the inode at a path in the form that Path gives, and takes a reference.
func (t *Tree) Resolve(path string, st *unix.Stat_t) (*Inode, error) {
	n, names := t.Split(path)
	t.Retain(n)
	if len(names) == 0 {
		return n, unix.Fstat(n.file.FD, st)
	}
	for _, base := range names {
		child, err := t.Lookup(Name{n, base}, st)
		t.Release(n, 1)
		if err != nil {
			return nil, err
		}
		n = child
	}
	return n, nil
}

// Split takes a path apart into its top and the names below it.
func (t *Tree) Split(path string) (*Inode, []string) {
	if path == "." || path == "" {
		return t.Root, nil
	}
	if rest, held := strings.CutPrefix(path, "/"); held {
		return t.Held, strings.Split(rest, "/")
	}
	return t.Root, strings.Split(path, "/")
}

// Shared reports whether anyone but the caller has a reference to n.
func (t *Tree) Shared(n *Inode) bool { return n.refs > 1 }

// Each calls visit for every inode in the table.
func (t *Tree) Each(visit func(*Inode)) {
	for _, n := range t.inodes {
		visit(n)
	}
}

// Retain takes another reference.
func (t *Tree) Retain(n *Inode) { n.refs++ }

// Release gives back count references.
func (t *Tree) Release(n *Inode, count int) {
	n.refs -= count
	if n.pinned > 0 && n.refs == int(n.pinned) && !t.isTop(n) {
		t.Abandon(n) // a pin has all that it needs of an inode without a name, and must not use up descriptors
	}
	// An inode with several names stays, or finding them would need another census.
	if n.refs > 0 || len(n.names) > 1 || t.isTop(n) {
		return
	}
	if len(n.names) == 1 && n.names[0].Dir == t.Limbo {
		_ = unix.Unlinkat(t.Limbo.file.FD, n.names[0].Base, 0) // else the next start does it
	}
	t.forget(n)
	for _, dropped := range t.dropped {
		dropped(n)
	}
	if len(n.names) == 1 {
		t.DropName(n, n.names[0])
	}
}

func (t *Tree) forget(n *Inode) {
	t.closeFile(n)
	delete(t.filled, n)
	if t.inodes[n.key] == n {
		delete(t.inodes, n.key)
	}
}

// Abandon puts n out of reach if it has no name, which frees its descriptor and its inode number.
func (t *Tree) Abandon(n *Inode) {
	if len(n.names) == 0 {
		t.forget(n)
	}
}

// NamesOf returns the names of n that have been seen. They are good until the tree changes.
func (t *Tree) NamesOf(n *Inode) []Name { return n.names }

// AddName notes a name that n has gained.
func (t *Tree) AddName(n *Inode, name Name) {
	n.names = append(n.names, name)
	t.Retain(name.Dir)
}

// DropName notes a name that n has lost.
func (t *Tree) DropName(n *Inode, name Name) {
	if i := slices.Index(n.names, name); i >= 0 {
		n.names = slices.Delete(n.names, i, i+1)
		t.Release(name.Dir, 1)
	}
}

// DropNamesBut notes that n has no name but this one.
func (t *Tree) DropNamesBut(n *Inode, name Name) {
	for i := len(n.names) - 1; i >= 0; i-- {
		if n.names[i] != name {
			t.DropName(n, n.names[i])
		}
	}
}

// MoveName notes a rename.
func (t *Tree) MoveName(n *Inode, from, to Name) {
	t.AddName(n, to)
	t.DropName(n, from)
}

// Top returns the top that n lies under, or nil if n has no name left.
func (t *Tree) Top(n *Inode) *Inode {
	if t.isTop(n) {
		return n
	}
	// One name of a file may have gone behind our back, and then its directory.
	for _, name := range n.names {
		dir := name.Dir
		for len(dir.names) > 0 {
			dir = dir.names[0].Dir
		}
		if t.isTop(dir) {
			return dir
		}
	}
	return nil
}

// Path is "." or "a/b" in the workspace, "/a/b" under Held, and "" elsewhere.
func (t *Tree) Path(n *Inode) string {
	switch {
	case n == t.Root:
		return "."
	case len(n.names) == 0:
		return ""
	}
	return t.PathOf(n.names[0])
}

// PathOf is Path for a name, whether or not anything is there.
func (t *Tree) PathOf(name Name) string { return t.pathBy(name, t.NamesOf) }

func (t *Tree) pathBy(name Name, namesOf func(*Inode) []Name) string {
	parts, dirs := append(make([]string, 0, 16), name.Base), make([]*Inode, 0, 16)
	dir := name.Dir
	for names := namesOf(dir); len(names) > 0; names = namesOf(dir) {
		parts, dirs, dir = append(parts, names[0].Base), append(dirs, dir), names[0].Dir
		if dir == dirs[len(dirs)/2] { // a cycle, as the names of a pin can be of different moments
			return ""
		}
	}
	if dir == t.Held {
		parts = append(parts, "")
	} else if dir != t.Root {
		return ""
	}
	slices.Reverse(parts)
	return strings.Join(parts, "/")
}

// LimboName is where n lies if it is in Limbo.
func (t *Tree) LimboName(n *Inode) Name { return Name{t.Limbo, strconv.FormatUint(n.id, 10)} }

// RootFD is a descriptor of the workspace. It needs no lock.
func (t *Tree) RootFD() int { return t.config.Root }
