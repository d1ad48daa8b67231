package baseline

import (
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/gitobjects"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/wire"
)

// A batch is a part of the table as it is stored. docs/store.md lists the fields.
type batch struct {
	pos      int64
	root     entry
	listings []listing
}

// A listing is all that is in one directory.
type listing struct {
	id      uint64
	entries []entry        // of one that was read
	list    func() []entry // of one that is to be written, so that only one's entries are in memory at a time
}

type entry struct {
	base   string
	node   *node
	listed bool
	twin   uint64 // the same for all names of one file, or 0 if it has one
}

// batch returns the directories that have changed, or all. It refers to the nodes themselves.
func (t *table) batch(all bool) *batch {
	b := &batch{pos: t.pos, root: entry{node: t.root, listed: t.root.listed()}}
	add := func(dir *node) {
		if dir.listed() {
			b.listings = append(b.listings, listing{id: dir.dir.id, list: func() []entry { return t.entries(dir) }})
		}
	}
	if all {
		for n := range t.root.all() {
			add(n)
		}
		return b
	}
	for dir := range t.unsaved {
		add(dir)
	}
	return b
}

func (t *table) entries(dir *node) (entries []entry) {
	for _, p := range t.places(dir) {
		n := t.at(p)
		e := entry{base: p.base, node: n, listed: n.listed()}
		if len(n.places) > 1 {
			e.twin = n.twin
		}
		entries = append(entries, e)
	}
	return entries
}

// table puts the directories together that can be reached from the root of b.
func (b *batch) table(listings map[uint64][]entry, folds bool) *table {
	t := &table{root: b.root.node, pos: b.pos, folds: folds, numbers: map[uint64]*node{}, pending: map[*node]bool{}}
	twins := map[uint64]*node{}
	var add func(entry)
	add = func(e entry) {
		n := e.node
		if n.dir != nil {
			t.lastID = max(t.lastID, n.dir.id)
			entries := listings[n.dir.id]
			delete(listings, n.dir.id) // a store may come from anywhere, and must not lead in circles
			if e.listed {
				n.dir.children = make(map[string]*node, len(entries))
			}
			for i := 0; e.listed && i < len(entries); i++ {
				child := entries[i]
				if t.at(place{n, child.base}) != nil {
					continue
				}
				known := twins[child.twin]
				if known != nil && known.dir == nil {
					child.node = known
				}
				child.node.places = append(child.node.places, place{n, child.base})
				n.dir.children[t.key(child.base)] = child.node
				if child.node != known {
					add(child)
				}
			}
		} else if e.twin != 0 {
			n.twin, twins[e.twin], t.lastID = e.twin, n, max(t.lastID, e.twin)
		}
		t.number(n, n.ino)
		t.stored += n.contents.room()
		t.review(n)
	}
	add(b.root)
	for id := range listings { // of directories that have gone, whose ids must not come to mean others
		t.lastID = max(t.lastID, id)
	}
	t.unsaved, t.objects = map[*node]bool{}, true
	return t
}

// Fields implements wire.Value.
func (b *batch) Fields(c *wire.Codec) {
	wire.Int(c, &b.pos)
	b.root.fields(c)
	c.Require(b.root.node.dir != nil)
	wire.List(c, &b.listings, func(c *wire.Codec, l *listing) {
		wire.Uint(c, &l.id)
		entries := &l.entries
		if l.list != nil {
			entries = new(l.list())
		}
		wire.List(c, entries, func(c *wire.Codec, e *entry) {
			e.fields(c)
			c.Require(e.base != "" && e.base != "." && e.base != ".." && !strings.Contains(e.base, "/"))
		})
	})
}

func (e *entry) fields(c *wire.Codec) {
	if e.node == nil {
		e.node = &node{}
	}
	n := e.node
	wire.String(c, &e.base)
	wire.Uint(c, &e.twin)
	n.fields(c)
	wire.Uint(c, &n.omitted)
	if n.kind() == unix.S_IFDIR && n.dir == nil {
		n.dir = &directory{}
	}
	var judged bool
	if n.dir != nil {
		wire.Uint(c, &n.dir.id)
		judged = n.dir.judged
	}
	withRare, withContents := n.rare != nil, n.contents != nil
	flags(c, &n.stale, &n.unknown, &n.racy, &e.listed, &judged, &withRare, &withContents)
	if n.dir != nil {
		n.dir.judged = judged
	}
	if withRare {
		optional(&n.rare).fields(c)
	}
	if withContents {
		c.Require(n.isRegular())
		optional(&n.contents).fields(c)
	}
}

// flags keeps each in a bit of one number, the first in the lowest.
func flags(c *wire.Codec, all ...*bool) {
	var bits uint32
	for i, flag := range all {
		if *flag {
			bits |= 1 << i
		}
	}
	wire.Uint(c, &bits)
	for i, flag := range all {
		*flag = bits&(1<<i) != 0
	}
}

func optional[T any](p **T) *T {
	if *p == nil {
		*p = new(T)
	}
	return *p
}

func (s *status) fields(c *wire.Codec) {
	wire.Uint(c, &s.mode)
	wire.Uint(c, &s.uid)
	wire.Uint(c, &s.gid)
	wire.Uint(c, &s.links)
	wire.Uint(c, &s.ino)
	wire.Int(c, &s.size)
	wire.Int(c, &s.mtime.Sec)
	wire.Int(c, &s.mtime.Nsec)
	wire.Int(c, &s.ctime)
	wire.Int(c, &s.btime)
}

func (r *rare) fields(c *wire.Codec) {
	journal.Xattrs(c, &r.xattrs)
	wire.String(c, &r.target)
	wire.Uint(c, &r.device)
}

func ascending(set spans.Set) bool {
	for i := 1; i < len(set); i++ {
		if set[i].Start <= set[i-1].End {
			return false
		}
	}
	return true
}

func (k *contents) fields(c *wire.Codec) {
	span := func(c *wire.Codec, s *spans.Span) {
		wire.Int(c, &s.Start)
		wire.Int(c, &s.End)
		c.Require(s.Start >= 0 && s.Len() > 0)
	}
	wire.Int(c, &k.size)
	inGit := k.object != nil
	flags(c, &inGit, &k.clone, &k.doubted)
	wire.List(c, (*[]spans.Span)(&k.outdated), span)
	c.Require(ascending(k.outdated))
	wire.Uint(c, &k.link)
	wire.List(c, &k.pieces, func(c *wire.Codec, p *blobs.Piece) {
		span(c, &p.Span)
		p.Ref.Fields(c)
	})
	c.Require(k.size >= 0 && (!inGit || k.size <= maxObject))
	if inGit {
		o := optional(&k.object)
		id := string(o.ID[:])
		wire.String(c, &id)
		c.Require(len(id) == len(gitobjects.ID{}))
		if id != string(o.ID[:]) { // a reader of the object may be at work while it is written
			copy(o.ID[:], id)
		}
		wire.Uint(c, &o.File)
		wire.Uint(c, &o.Index)
	}
}
