package baseline

import (
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/evidence"
	"parallax/cow/internal/tree"
)

// An Omission says why the contents of a file or a directory are not in the baseline. The numbers are stored.
type Omission uint8

// The omissions.
const (
	covered         Omission = 0
	Regenerable     Omission = 1
	OtherFilesystem Omission = 2
	OtherStore      Omission = 3
	Unreadable      Omission = 4
	NoRoom          Omission = 5
	Forgotten       Omission = 6
)

// A node is a file or a directory as it was last known, whatever its names.
type node struct {
	status
	places   []place
	contents *contents  // of a regular file
	dir      *directory // of a directory
	rare     *rare
	twin     uint64 // tells the names of one file in the stored table, once it has had several

	omitted Omission
	stale   bool // it has changed through the mount since it was looked at
	unknown bool // and no record says how that has left it
	racy    bool // a change may not show in its times: it was read just after one, or is a directory that was not listed since
}

// rare has what most nodes do without.
type rare struct {
	xattrs []tree.Xattr
	target string // of a symlink
	device uint64
}

func (r rare) equal(other rare) bool {
	return r.target == other.target && r.device == other.device && slices.Equal(r.xattrs, other.xattrs)
}

type directory struct {
	id       uint64
	children map[string]*node // nil unless they are known
	judged   bool             // whether it is regenerable
}

// A place is a name in a directory.
type place struct {
	dir  *node
	base string
}

func (n *node) kind() uint32    { return n.mode & unix.S_IFMT }
func (n *node) isRegular() bool { return n.kind() == unix.S_IFREG }
func (n *node) listed() bool    { return n.dir != nil && n.dir.children != nil }

func (n *node) extras() rare {
	if n.rare == nil {
		return rare{}
	}
	return *n.rare
}

func (n *node) attrs() tree.Attrs {
	attrs := tree.Attrs{Mode: n.mode, UID: n.uid, GID: n.gid, Mtime: n.mtime, Xattrs: n.extras().xattrs}
	if n.isRegular() {
		attrs.Size = n.size
	}
	return attrs
}

func (n *node) path() string {
	if len(n.places) == 0 {
		return "."
	}
	return n.places[0].path()
}

func (n *node) paths() (all []string) {
	for _, p := range n.places {
		all = append(all, p.path())
	}
	return all
}

func (p place) path() string { return path.Join(p.dir.path(), p.base) }

// within reports whether n is dir, or lies below it.
func (n *node) within(dir *node) bool {
	for n != dir && len(n.places) > 0 {
		n = n.places[0].dir
	}
	return n == dir
}

// all yields n, and all below it. A file comes once for each of its names.
func (n *node) all() iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for stack := []*node{n}; len(stack) > 0; {
			next := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			if !yield(next) {
				return
			}
			if next.dir != nil {
				stack = slices.AppendSeq(stack, maps.Values(next.dir.children))
			}
		}
	}
}

// A table is the workspace as of a position in the journal.
type table struct {
	root   *node
	pos    int64
	folds  bool // the filesystem ignores letter case
	lastID uint64

	numbers  map[uint64]*node // the files that are not directories, by inode number
	pending  map[*node]bool   // that need to be looked at, listed or copied
	unsaved  map[*node]bool   // directories whose names or children differ from the file
	evidence bool             // a file has changed that may speak for or against a regenerable folder
	objects  bool             // one of git's that others may depend on has changed or gone

	stored int64 // the room of the blobs that the nodes refer to
}

func newTable(pos int64, folds bool) *table {
	t := &table{pos: pos, folds: folds, numbers: map[uint64]*node{}, pending: map[*node]bool{}, unsaved: map[*node]bool{}}
	t.root = t.newNode(unix.S_IFDIR)
	return t
}

// newNode returns one of which only the type is known.
func (t *table) newNode(kind uint32) *node {
	n := &node{status: status{mode: kind}, stale: true, unknown: true}
	if kind == unix.S_IFDIR {
		t.lastID++
		n.dir = &directory{id: t.lastID}
	}
	t.pending[n] = true
	return n
}

func (t *table) key(base string) string {
	if t.folds {
		return strings.ToLower(base)
	}
	return base
}

func (t *table) at(p place) *node { return p.dir.dir.children[t.key(p.base)] }

// places lists the names in a directory, in order.
func (t *table) places(dir *node) (places []place) {
	for _, key := range slices.Sorted(maps.Keys(dir.dir.children)) {
		places = append(places, t.placeOf(dir, key))
	}
	return places
}

func (t *table) placeOf(dir *node, key string) place {
	places := dir.dir.children[key].places
	return places[slices.IndexFunc(places, func(p place) bool { return p.dir == dir && t.key(p.base) == key })]
}

// locate returns the place of a path, unless the names in its directory are not known.
func (t *table) locate(name string) (p place, known bool) {
	p.dir = t.root
	for name != "" && name[0] != '/' && p.dir != nil && p.dir.listed() {
		var deeper bool
		p.base, name, deeper = strings.Cut(name, "/")
		if !deeper {
			return p, true
		}
		p.dir = t.at(p)
	}
	return place{}, false
}

// find returns nil for a path that is absent, or not known.
func (t *table) find(name string) *node {
	if name == "." {
		return t.root
	}
	if p, known := t.locate(name); known {
		return t.at(p)
	}
	return nil
}

func (t *table) has(n *node) bool { return n.within(t.root) }

// attach gives n a name that is free.
func (t *table) attach(n *node, p place) {
	p.base = strings.Clone(p.base) // or it would keep the whole path of a record
	p.dir.dir.children[t.key(p.base)] = n
	n.places = append(n.places, p)
	if len(n.places) > 1 && n.twin == 0 {
		t.lastID++
		n.twin = t.lastID
	}
	t.changed(n)
}

// detach takes a name from its node, which it returns.
func (t *table) detach(p place) *node {
	n, key := t.at(p), t.key(p.base)
	if n != nil {
		delete(p.dir.dir.children, key)
		n.places = slices.DeleteFunc(n.places, func(other place) bool { return other.dir == p.dir && t.key(other.base) == key })
		t.noteName(p)
	}
	return n
}

func (t *table) noteName(p place) {
	t.unsaved[p.dir] = true
	t.evidence = t.evidence || evidence.MayBeEvidence(p.base)
}

// changed follows any change to the fields of n.
func (t *table) changed(n *node) {
	for _, p := range n.places {
		t.noteName(p)
	}
	if n == t.root {
		t.unsaved[n] = true
	}
}

// drop removes a name, and all below it.
func (t *table) drop(p place) {
	if n := t.detach(p); n != nil && len(n.places) == 0 {
		t.discard(n)
	}
}

// discard is for a node that has no name left.
func (t *table) discard(n *node) {
	t.unlist(n)
	t.setContents(n, nil)
	t.number(n, 0)
	delete(t.pending, n)
	delete(t.unsaved, n)
}

// unlist forgets what is in a directory.
func (t *table) unlist(n *node) {
	if !n.listed() {
		return
	}
	for key := range n.dir.children {
		t.drop(t.placeOf(n, key))
	}
	n.dir.children = nil
}

// omit leaves a node out, with all that is in it.
func (t *table) omit(n *node, why Omission) {
	t.unlist(n)
	t.setContents(n, nil)
	n.omitted = why
	t.changed(n)
	t.review(n)
}

// review notes whether there is work to do on n.
func (t *table) review(n *node) {
	wanting := n.isRegular() && !n.secured() || n.dir != nil && (!n.listed() || !n.dir.judged)
	if n.stale || wanting && n.omitted == covered {
		t.pending[n] = true
	} else {
		delete(t.pending, n)
	}
}

// number notes the inode number of a file.
func (t *table) number(n *node, ino uint64) {
	if t.numbers[n.ino] == n {
		delete(t.numbers, n.ino)
	}
	n.ino = ino
	if n.dir == nil && ino != 0 {
		t.numbers[ino] = n
	}
}

// merge gives the names of n to another node, which has turned out to be the same file.
func (t *table) merge(n, into *node) {
	for _, p := range slices.Clone(n.places) {
		t.detach(p)
		t.attach(into, p)
	}
	t.discard(n)
}
