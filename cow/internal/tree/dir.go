package tree

import (
	"bytes"
	"encoding/binary"
	"errors"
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

// OutOfReach tells a name that leads nowhere, for us, from a failure to follow it.
func OutOfReach(err error) bool { return IsGone(err) || errors.Is(err, unix.EACCES) }

// Walk calls visit for every name below dir that we are allowed to see. It enters no hollow directory.
func (t *Tree) Walk(dir *Inode, visit func(Name, *Inode, *unix.Stat_t)) error {
	return walk(t, func(n *Inode) { t.Release(n, 1) }, dir, visit)
}

// A namespace is a Tree or a Pin.
type namespace interface {
	List(*Inode) ([]string, error)
	Lookup(Name, *unix.Stat_t) (*Inode, error)
	isHollow(*Inode) bool
}

func walk(t namespace, release func(*Inode), dir *Inode, visit func(Name, *Inode, *unix.Stat_t)) error {
	if t.isHollow(dir) {
		return nil
	}
	bases, err := t.List(dir)
	if err != nil && !OutOfReach(err) {
		return err
	}
	for _, base := range bases {
		var st unix.Stat_t
		name := Name{dir, base}
		n, err := t.Lookup(name, &st)
		if err == nil {
			visit(name, n, &st)
			if n.IsDir() {
				err = walk(t, release, n, visit)
			}
			release(n)
		}
		if err != nil && !OutOfReach(err) {
			return err
		}
	}
	return nil
}

// KnownNames returns the names of n that have been seen and still lead to it.
func (t *Tree) KnownNames(n *Inode) (names []Name, _ error) {
	for _, name := range n.names {
		if leads, err := t.leadsTo(name, n); err != nil {
			return nil, err
		} else if leads {
			names = append(names, name)
		}
	}
	return names, nil
}

// StaleNames returns the names of n that have been seen and may no longer lead to it.
func (t *Tree) StaleNames(n *Inode) []Name {
	return slices.DeleteFunc(slices.Clone(n.names), func(name Name) bool {
		leads, _ := t.leadsTo(name, n)
		return leads
	})
}

// Knows reports whether name has been seen to lead where it does.
func (t *Tree) Knows(name Name) bool {
	var st unix.Stat_t
	return t.statName(name, &st) == nil && t.inodes[keyOf(&st)] != nil && slices.Contains(t.inodes[keyOf(&st)].names, name)
}

func (t *Tree) leadsTo(name Name, n *Inode) (bool, error) {
	var st unix.Stat_t
	err := t.statName(name, &st)
	if OutOfReach(err) {
		return false, nil
	}
	return err == nil && n.is(&st), err
}

// AllNames returns the names of a file that has nlink links. If they are
// fewer, the rest lie outside the workspace.
func (t *Tree) AllNames(n *Inode, nlink uint64) ([]Name, error) {
	if uint64(len(n.names)) < nlink {
		if err := t.census(); err != nil {
			return nil, err
		}
	}
	return t.KnownNames(n)
}

// OtherName returns a name in the workspace that n has besides the one given.
func (t *Tree) OtherName(n *Inode, besides Name) (other Name, found bool, err error) {
	for {
		for _, name := range n.names {
			if name == besides || t.Top(name.Dir) != t.Root {
				continue
			}
			found, err = t.leadsTo(name, n)
			if found || err != nil {
				return name, found, err
			}
		}
		if t.counted {
			return Name{}, false, nil
		}
		if err := t.census(); err != nil {
			return Name{}, false, err
		}
	}
}

// LearnNames is for the paths of one file, of which some were not made through the tree. It takes the lock itself.
func (t *Tree) LearnNames(paths []string) {
	_ = t.Locked(func() error { // a closed tree needs no names
		for _, path := range paths {
			if n, err := t.Resolve(path, new(unix.Stat_t)); err == nil {
				defer t.Release(n, 1) // not before it has the others
			}
		}
		return nil
	})
}

// census finds the hard links within the workspace. Once is enough: the tree makes later
// ones or learns of them, and an inode with several names stays in the table.
func (t *Tree) census() error {
	if t.counted {
		return nil
	}
	var linked []*Inode
	err := t.Walk(t.Root, func(_ Name, n *Inode, st *unix.Stat_t) {
		if !n.IsDir() && st.Nlink > 1 {
			t.Retain(n)
			linked = append(linked, n)
		}
	})
	for _, n := range linked {
		t.Release(n, 1)
	}
	t.counted = err == nil
	return err
}

// Confirm makes sure that Path leads to n, which a change behind our back may
// have undone. It fails with ESTALE if no known name does.
func (t *Tree) Confirm(n *Inode) error {
	for i, name := range n.names {
		if leads, err := t.leadsTo(name, n); err != nil {
			return err
		} else if leads {
			n.names[0], n.names[i] = name, n.names[0]
			return nil
		}
	}
	if t.isTop(n) {
		return nil
	}
	return unix.ESTALE
}
