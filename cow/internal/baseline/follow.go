package baseline

import (
	"math"
	"path"
	"slices"

	"parallax/cow/internal/folder"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
)

// The table learns of changes through the mount from the journal, so they cost it nothing while
// they are made, and a crash loses none. It follows names at once, and marks the files as stale.

var everything = spans.Span{End: math.MaxInt64}

// A follower applies records to a table.
type follower struct {
	*table
	touched func(*node)

	damaged, forgot bool // it has met such a record
}

func (f *follower) follow(r *journal.Record) error {
	if r.Voided {
		return nil
	}
	switch r.Kind {
	case journal.Damage:
		f.damaged = true
	case journal.Attrs, journal.Blocks, journal.Seal, journal.Seen, journal.Lend:
		if n := f.subject(r); n != nil {
			f.followFile(n, r)
		}
	case journal.Create:
		n := f.newNode(r.Mode)
		if n.dir != nil && !r.Has(journal.Regenerable) && path.Base(r.Path) != folder.Name { // or no record says what is in it
			n.dir.children = map[string]*node{}
		}
		f.put(n, r.Path)
	case journal.Link:
		f.put(f.orNew(f.find(r.Other), r.Mode), r.Path)
	case journal.Remove:
		f.put(nil, r.Path)
	case journal.Rename:
		f.put(f.orNew(f.take(r.Path), r.Mode), r.Other)
	case journal.Exchange:
		a, b := f.take(r.Path), f.take(r.Other)
		f.put(f.orNew(b, 0), r.Path)
		f.put(f.orNew(a, 0), r.Other)
	case journal.Forgot:
		f.forgot = true
		if n := f.find(r.Path); n != nil {
			f.forget(n)
		}
	}
	return nil
}

// subject returns the node that r is about. It may be changed by a name that the table does not have.
func (f *follower) subject(r *journal.Record) *node {
	n := f.find(r.Path)
	if n != nil || r.Kind != journal.Attrs || r.Stamp.Links < 2 {
		return n
	}
	if n = f.numbers[r.Stamp.Ino]; n != nil {
		f.outdate(n, everything) // its other records will not be found
	}
	return n
}

func (f *follower) followFile(n *node, r *journal.Record) {
	switch r.Kind {
	case journal.Attrs:
		f.confirm(n, r.Stamp)
		if n.kind() == r.Attrs.Type() {
			n.mode, n.uid, n.gid, n.mtime = r.Attrs.Mode, r.Attrs.UID, r.Attrs.GID, r.Attrs.Mtime
		}
		if n.isRegular() {
			f.number(n, r.Stamp.Ino)
			f.prefer(n, r.Path)
			n.unknown = true
		}
		if n.contents != nil {
			n.contents.doubted = true
		}
	case journal.Blocks:
		f.outdate(n, spans.Span{Start: r.Offset, End: r.Offset + r.Length})
		if n.omitted == Forgotten {
			n.omitted = covered
		}
	case journal.Seen:
		f.confirm(n, r.Stamp)
		f.sealed(n, r.Stamp)
	case journal.Seal:
		if r.Has(journal.Late) && !n.unknown { // no record has said which bytes changed
			f.outdate(n, everything)
		}
		f.sealed(n, r.Stamp)
	}
	f.touch(n)
}

// prefer makes a name the first of n. A Seal must have that of its Attrs, or recovery may not know the two for a pair.
func (f *follower) prefer(n *node, name string) {
	if i := slices.IndexFunc(n.places[1:], func(p place) bool { return p.path() == name }); i >= 0 {
		n.places[0], n.places[i+1] = n.places[i+1], n.places[0]
	}
}

// confirm takes a stamp from before a change. If it is not the known one, someone wrote unheard.
func (f *follower) confirm(n *node, stamp tree.Stamp) {
	if n.isRegular() && !n.unknown && stamp.Loose() != n.stamp().Loose() {
		f.outdate(n, everything)
	}
}

// sealed takes the stamp that a change through the mount has left n with.
func (t *table) sealed(n *node, stamp tree.Stamp) {
	if stamp.Size >= 0 && stamp.Ino != 0 && n.isRegular() {
		t.number(n, stamp.Ino)
		n.takeStamp(stamp)
		n.unknown = false
	}
}

func (f *follower) touch(n *node) {
	n.stale, n.btime = true, 0 // an overlay gives a file a new birth with its first change
	f.pending[n] = true
	f.changed(n)
	f.touched(n)
}

func (f *follower) orNew(n *node, kind uint32) *node {
	if n == nil {
		return f.newNode(kind)
	}
	return n
}

// take detaches what is at a path, if that is known.
func (f *follower) take(name string) *node {
	p, known := f.locate(name)
	if !known {
		return nil
	}
	f.touch(p.dir)
	return f.detach(p)
}

// put gives a path to n, or to nothing.
func (f *follower) put(n *node, name string) {
	p, known := f.locate(name)
	if known {
		old := f.at(p)
		f.drop(p)
		f.touch(p.dir)
		if old != nil && len(old.places) > 0 {
			f.touch(old)
		}
	}
	switch {
	case n == nil:
	case known:
		f.attach(n, p)
		if n.dir != nil {
			n.dir.judged = false
		}
		f.touch(n)
	case len(n.places) == 0:
		f.discard(n)
	default:
		f.touch(n)
	}
}

// forget drops the contents at and below n, and has them left alone until they change.
func (t *table) forget(n *node) {
	for file := range n.all() {
		if file.isRegular() {
			t.omit(file, Forgotten)
		}
	}
}
