package tree

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"golang.org/x/sys/unix"
)

// A Dirent is an entry as the backing filesystem lists it.
type Dirent struct {
	Name string
	Ino  uint64
	Type uint32 // as in a mode; 0 if the filesystem does not say
	Next uint64 // the offset of the entry after this one
}

// ReadDir calls each for the entries from offset on, "." and ".." too, until it returns false.
func (t *Tree) ReadDir(dir *Inode, offset uint64, each func(Dirent) bool) error {
	return t.With(dir, Read, func(f *File) error {
		if _, err := unix.Seek(f.FD, int64(offset), io.SeekStart); err != nil {
			return err
		}
		var buf [4096]byte
		for {
			n, err := unix.Getdents(f.FD, buf[:])
			if n <= 0 {
				return err
			}
			for rest := buf[:n]; len(rest) > 0; {
				var entry Dirent
				entry, rest = parseDirent(rest)
				if !t.Hidden(Name{dir, entry.Name}) && !each(entry) {
					return nil
				}
			}
		}
	})
}

// parseDirent reads a struct linux_dirent64.
func parseDirent(buf []byte) (Dirent, []byte) {
	size := binary.NativeEndian.Uint16(buf[16:])
	name, _, _ := bytes.Cut(buf[19:size], []byte{0})
	return Dirent{
		Ino:  binary.NativeEndian.Uint64(buf),
		Next: binary.NativeEndian.Uint64(buf[8:]),
		Type: uint32(buf[18]) << 12,
		Name: string(name),
	}, buf[size:]
}

// List returns the names in dir.
func (t *Tree) List(dir *Inode) (names []string, err error) {
	err = t.ReadDir(dir, 0, func(entry Dirent) bool {
		if entry.Name != "." && entry.Name != ".." {
			names = append(names, entry.Name)
		}
		return true
	})
	return names, err
}

// Walk calls visit for every name below dir that we are allowed to see.
func (t *Tree) Walk(dir *Inode, visit func(Name, *Inode, *unix.Stat_t)) {
	bases, _ := t.List(dir)
	for _, base := range bases {
		var st unix.Stat_t
		name := Name{dir, base}
		n, err := t.Lookup(name, &st)
		if err != nil {
			continue
		}
		visit(name, n, &st)
		if n.IsDir() {
			t.Walk(n, visit)
		}
		t.Release(n, 1)
	}
}

// KnownNames returns the names of n that have been seen and still lead to it.
func (t *Tree) KnownNames(n *Inode) []Name {
	return slices.DeleteFunc(slices.Clone(n.names), func(name Name) bool { return !t.leadsTo(name, n) })
}

// StaleNames returns the names of n that have been seen and no longer lead to it.
func (t *Tree) StaleNames(n *Inode) []Name {
	return slices.DeleteFunc(slices.Clone(n.names), func(name Name) bool { return t.leadsTo(name, n) })
}

// Knows reports whether name has been seen to lead where it does.
func (t *Tree) Knows(name Name) bool {
	var st unix.Stat_t
	return t.statName(name, &st) == nil && t.inodes[keyOf(&st)] != nil && slices.Contains(t.inodes[keyOf(&st)].names, name)
}

func (t *Tree) leadsTo(name Name, n *Inode) bool {
	var st unix.Stat_t
	return t.statName(name, &st) == nil && n.is(&st)
}

// AllNames returns the names of a file that has nlink links. If they are
// fewer, the rest lie outside the workspace.
func (t *Tree) AllNames(n *Inode, nlink uint64) []Name {
	if uint64(len(n.names)) < nlink {
		t.census()
	}
	return t.KnownNames(n)
}

// OtherName returns a name in the workspace that n has besides the one given.
func (t *Tree) OtherName(n *Inode, besides Name) (Name, bool) {
	for {
		for _, name := range n.names {
			if name != besides && t.Top(name.Dir) == t.Root && t.leadsTo(name, n) {
				return name, true
			}
		}
		if t.counted {
			return Name{}, false
		}
		t.census()
	}
}

// census finds the hard links within the workspace. Once is enough: later ones
// are made through the tree, and an inode with several names stays in the table.
func (t *Tree) census() {
	if t.counted {
		return
	}
	t.counted = true
	var linked []*Inode
	t.Walk(t.Root, func(_ Name, n *Inode, st *unix.Stat_t) {
		if !n.IsDir() && st.Nlink > 1 {
			t.Retain(n)
			linked = append(linked, n)
		}
	})
	for _, n := range linked {
		t.Release(n, 1)
	}
}

// Confirm makes sure that Path leads to n, which a change behind our back may
// have undone. It fails with ESTALE if no known name does.
func (t *Tree) Confirm(n *Inode) error {
	for i, name := range n.names {
		if t.leadsTo(name, n) {
			n.names[0], n.names[i] = name, n.names[0]
			return nil
		}
	}
	if t.isTop(n) {
		return nil
	}
	return unix.ESTALE
}
