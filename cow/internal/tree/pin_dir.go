package tree

import (
	"maps"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// List returns the names that dir had. It reads without the lock, through a descriptor of its
// own: that yields each name that nobody touches meanwhile exactly once, and the pin knows the rest.
func (p *Pin) List(dir *Inode) (bases []string, _ error) {
	var changed map[string]*Inode
	err := p.locked(func() error {
		fd, err := p.tree.reopen(dir, Read)
		if p.tree.Shed(err) {
			fd, err = p.tree.reopen(dir, Read)
		}
		if err == nil {
			err = p.tree.Unlocked(func() (err error) {
				file := os.NewFile(uintptr(fd), ".")
				defer file.Close()
				bases, err = file.Readdirnames(0)
				return err
			})
		}
		changed = maps.Clone(p.names[dir])
		if IsGone(err) && p.inodes[dir] != nil { // it has been emptied and removed since
			return p.err
		}
		return err
	})
	bases = slices.DeleteFunc(bases, func(base string) bool {
		_, known := changed[base]
		return known || p.Hidden(Name{dir, base})
	})
	for base, n := range changed {
		if n != nil {
			bases = append(bases, base)
		}
	}
	return bases, err
}

// AllNames is Tree.AllNames.
func (p *Pin) AllNames(n *Inode, nlink uint64) (names []Name, _ error) {
	var known []Name
	look := func() { known = slices.Clone(p.namesOf(n)) }
	p.always(look)
	if !p.counted && uint64(len(known)) < nlink {
		if err := p.census(); err != nil {
			return nil, err
		}
		p.always(look)
	}
	for _, name := range known {
		found, err := p.Lookup(name, new(unix.Stat_t))
		if OutOfReach(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		p.Release(found)
		if found == n {
			names = append(names, name)
		}
	}
	return names, nil
}

// census is Tree.census. A walk of the pinned tree comes by every link that is older than
// the pin, however its directory moves meanwhile, and the younger ones are known anyway.
func (p *Pin) census() error {
	err := walk(p, p.Release, p.Root, func(_ Name, n *Inode, st *unix.Stat_t) {
		if !n.IsDir() && st.Nlink > 1 {
			p.always(func() { p.keep(n) })
		}
	})
	if err == nil {
		p.always(func() { p.counted, p.tree.counted = true, true })
	}
	return err
}

// Changes say where the tree differs from a pin. All goes by the names that were pinned.
type Changes struct {
	Names  map[Name]bool   // that have changed, or whose inodes have
	Paths  []string        // of those
	Inodes map[*Inode]bool // files, and directories that have more than a new mtime
	Mtimes map[*Inode]bool // the other directories that have changed
	Above  map[*Inode]bool // directories with any change below them
}

// Changed reports whether anything has changed since the pin.
func (p *Pin) Changed() (changed bool) {
	p.always(func() {
		for _, f := range p.inodes {
			if f.changed {
				changed = true
				return
			}
		}
	})
	return changed
}

// Changes lists them, in a time that grows with their number.
func (p *Pin) Changes() (*Changes, error) {
	c := &Changes{Names: map[Name]bool{}, Inodes: map[*Inode]bool{}, Mtimes: map[*Inode]bool{}, Above: map[*Inode]bool{}}
	add := func(name Name) {
		c.Names[name] = true
		if path := p.tree.pathBy(name, p.namesOf); path != "" && path[0] != '/' {
			c.Paths = append(c.Paths, path)
		}
		for names := []Name{name}; len(names) > 0 && !c.Above[names[0].Dir]; names = p.namesOf(names[0].Dir) {
			c.Above[names[0].Dir] = true
		}
	}
	return c, p.locked(func() error {
		for dir, bases := range p.names {
			for base := range bases {
				add(Name{dir, base})
			}
		}
		for n, f := range p.inodes {
			switch {
			case !f.changed:
			case n.IsDir() && p.sameButForMtime(n, f):
				c.Mtimes[n] = true
			default:
				c.Inodes[n] = true
				for _, name := range f.names {
					add(name)
				}
			}
		}
		return nil
	})
}

func (p *Pin) sameButForMtime(n *Inode, f *frozen) bool {
	now, err := p.tree.Attrs(n)
	now.Mtime = f.attrs.Mtime
	return err == nil && now.Equal(&f.attrs)
}
