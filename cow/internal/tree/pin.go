package tree

import (
	"cmp"
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// A Pin is the tree as it was at one moment, while changes go on. Whoever is about to
// change a name or an inode first has the tree preserve it for every pin. So a pin keeps
// only what has changed since, and finds the rest in the tree itself.
//
// Each method takes the tree's lock, for a time that does not grow with the workspace.
// A pin serves one goroutine.
type Pin struct {
	Root, Held *Inode

	tree    *Tree
	names   map[*Inode]map[string]*Inode // by directory; nil where there was nothing
	inodes  map[*Inode]*frozen
	refs    []*Inode
	counted bool  // all the pinned names of each file are known
	err     error // the first failure to preserve, after which the pin is of no use
}

// frozen is an inode as it was when it was pinned.
type frozen struct {
	stat     unix.Stat_t
	attrs    Attrs
	names    []Name
	contents savedContents
	changed  bool // and has not just had its mode widened for a call
}

// Pin is called with the lock held, between two changes.
func (t *Tree) Pin() *Pin {
	p := &Pin{Root: t.Root, Held: t.Held, tree: t, counted: t.counted, names: map[*Inode]map[string]*Inode{}, inodes: map[*Inode]*frozen{}}
	t.pins = append(t.pins, p)
	return p
}

// Pinned reports whether there is a pin to preserve anything for.
func (t *Tree) Pinned() bool { return len(t.pins) > 0 }

// Preserve comes before any change to the attributes, the links or the contents of n.
func (t *Tree) Preserve(n *Inode) {
	for _, p := range t.pins {
		p.freeze(n).changed = true
	}
}

// PreserveTimes comes before the ctime of n moves, and nothing else of it.
func (t *Tree) PreserveTimes(n *Inode) {
	for _, p := range t.pins {
		p.freeze(n)
	}
}

// PreserveName comes before any change to a name, and preserves what it leads to as well.
func (t *Tree) PreserveName(name Name) {
	for _, p := range t.pins {
		if _, known := p.names[name.Dir][name.Base]; known {
			continue
		}
		n, err := t.Lookup(name, new(unix.Stat_t))
		switch {
		case err == nil:
			p.freeze(n).changed = true
			p.noteName(n, name)
			t.Release(n, 1)
		case errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENAMETOOLONG):
			return // the change will fail too
		case !IsGone(err):
			p.err = cmp.Or(p.err, err)
		}
		if p.names[name.Dir] == nil {
			p.names[name.Dir] = map[string]*Inode{}
			p.keep(name.Dir)
		}
		p.names[name.Dir][name.Base] = n
	}
}

func (p *Pin) freeze(n *Inode) *frozen {
	f := p.inodes[n]
	if f != nil {
		return f
	}
	f = &frozen{}
	p.inodes[n] = f // first, as reading the attributes may widen the mode
	p.keep(n)
	for _, name := range n.names {
		p.noteName(n, name)
	}
	err := p.tree.Stat(n, &f.stat)
	if err == nil {
		f.attrs, err = p.tree.Attrs(n)
	}
	if IsGone(err) { // it is out of reach, so no change will reach it either
		delete(p.inodes, n)
	} else {
		p.err = cmp.Or(p.err, err)
	}
	return f
}

func (p *Pin) noteName(n *Inode, name Name) {
	if f := p.inodes[n]; f != nil && !slices.Contains(f.names, name) {
		f.names = append(f.names, name)
		p.keep(name.Dir)
	}
}

// keep takes a reference that lasts until Close.
func (p *Pin) keep(n *Inode) {
	n.refs++
	n.pinned++
	p.refs = append(p.refs, n)
}

func (p *Pin) locked(f func() error) error {
	return p.tree.Locked(func() error {
		if p.err != nil {
			return p.err
		}
		return f()
	})
}

// always is for what must work after a failure too. A closed tree has let go of everything.
func (p *Pin) always(f func()) {
	_ = p.tree.Locked(func() error {
		f()
		return nil
	})
}

// Err returns the first failure to preserve something.
func (p *Pin) Err() error { return p.locked(func() error { return nil }) }

// Detach stops preserving. Only Release and Close may follow.
func (p *Pin) Detach() {
	p.always(func() { p.tree.pins = slices.DeleteFunc(p.tree.pins, func(other *Pin) bool { return other == p }) })
}

// Close gives back the references that the pin took for itself.
func (p *Pin) Close() {
	p.Detach()
	for _, n := range p.refs {
		p.Release(n)
	}
}

// Retain takes a reference.
func (p *Pin) Retain(n *Inode) {
	p.always(func() {
		n.refs++
		n.pinned++
	})
}

// Release gives back a reference that was taken through the pin.
func (p *Pin) Release(n *Inode) {
	p.always(func() {
		n.pinned--
		p.tree.Release(n, 1)
	})
}

func (p *Pin) isHollow(n *Inode) (hollow bool) {
	p.always(func() { hollow = p.tree.isHollow(n) })
	return hollow
}

// HasBase is Tree.HasBase.
func (p *Pin) HasBase() bool { return p.tree.HasBase() }

// Hidden is Tree.Hidden.
func (p *Pin) Hidden(name Name) bool { return p.tree.Hidden(name) }

// FoldsCase reports whether names that differ in letter case lead to one file.
func (p *Pin) FoldsCase() bool { return p.tree.FoldsCase() }

// Split is Tree.Split.
func (p *Pin) Split(path string) (*Inode, []string) { return p.tree.Split(path) }

// Lookup finds the inode that was at name, fills st, and takes a reference.
func (p *Pin) Lookup(name Name, st *unix.Stat_t) (n *Inode, err error) {
	err = p.locked(func() error {
		var changed bool
		n, changed = p.names[name.Dir][name.Base]
		switch {
		case changed && n == nil:
			return unix.ENOENT
		case changed:
			n.refs++
		default:
			if n, err = p.tree.Lookup(name, st); err != nil {
				return err
			}
		}
		n.pinned++
		if f := p.inodes[n]; f != nil {
			*st = f.stat
			p.noteName(n, name)
		}
		return nil
	})
	return n, err
}

// Stat is Tree.Stat.
func (p *Pin) Stat(n *Inode, st *unix.Stat_t) error {
	return p.locked(func() error {
		if f := p.inodes[n]; f != nil {
			*st = f.stat
			return nil
		}
		return p.tree.Stat(n, st)
	})
}

// Attrs is Tree.Attrs.
func (p *Pin) Attrs(n *Inode) (attrs Attrs, err error) {
	err = p.locked(func() error {
		if f := p.inodes[n]; f != nil {
			attrs = f.attrs
			return nil
		}
		attrs, err = p.tree.Attrs(n)
		return err
	})
	return attrs, err
}

// SpecOf is Tree.SpecOf, whose answer no change can alter.
func (p *Pin) SpecOf(n *Inode) (spec Spec, err error) {
	err = p.locked(func() error {
		for p.inodes[n] != nil && p.inodes[n].contents.copy != nil {
			n = p.inodes[n].contents.copy
		}
		spec, err = p.tree.SpecOf(n)
		return err
	})
	return spec, err
}

// Number returns the inode number that users see.
func (p *Pin) Number(n *Inode) uint64 {
	st := unix.Stat_t{Dev: n.key.dev, Ino: n.key.ino}
	p.always(func() { p.tree.Present(n, &st) })
	return st.Ino
}

func (p *Pin) namesOf(n *Inode) []Name {
	if f := p.inodes[n]; f != nil {
		return f.names
	}
	return n.names
}

// Path is Tree.Path.
func (p *Pin) Path(n *Inode) (path string) {
	if n == p.Root {
		return "."
	}
	p.always(func() {
		if names := p.namesOf(n); len(names) > 0 {
			path = p.tree.pathBy(names[0], p.namesOf)
		}
	})
	return path
}

// PathOf is Tree.PathOf.
func (p *Pin) PathOf(name Name) (path string) {
	p.always(func() { path = p.tree.pathBy(name, p.namesOf) })
	return path
}
