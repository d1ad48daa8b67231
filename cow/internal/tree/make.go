package tree

import (
	"errors"

	"golang.org/x/sys/unix"
)

// A Spec describes an inode to make.
type Spec struct {
	Mode   uint32 // type and permissions; no umask is applied
	Device uint64
	Target string // of a symlink
}

// SpecOf describes an empty inode of n's type that only its owner can use.
func (t *Tree) SpecOf(n *Inode) (spec Spec, err error) {
	err = t.With(n, Locate, func(f *File) error {
		var st unix.Stat_t
		err := unix.Fstat(f.FD, &st)
		spec = Spec{Mode: n.kind | 0o600, Device: st.Rdev}
		if err == nil && n.kind == unix.S_IFLNK {
			spec.Target, err = f.Readlink()
		}
		return err
	})
	return spec, err
}

// ErrHalfDone marks the failure of a change that has taken some effect, and could not be taken back.
var ErrHalfDone = errors.New("it was left half done")

// Undone returns the failure of a change, given how taking back its first half went.
func Undone(failure, undoing error) error {
	if undoing == nil {
		return failure
	}
	return errors.Join(failure, undoing, ErrHalfDone)
}

// Make creates base in the directory dir, fills st, and takes a reference.
func (t *Tree) Make(dir *File, base string, spec Spec, st *unix.Stat_t) (*Inode, error) {
	name := Name{dir.inode, base}
	var err error
	removal := 0
	switch spec.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		fd, err := unix.Openat(dir.FD, base, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, spec.Mode&0o7777)
		if err != nil {
			return nil, err
		}
		n, err := t.enterNew(name, fd, st)
		if err != nil {
			return nil, Undone(err, unix.Unlinkat(dir.FD, base, 0))
		}
		return n, nil
	case unix.S_IFDIR:
		removal, err = unix.AT_REMOVEDIR, unix.Mkdirat(dir.FD, base, spec.Mode&0o7777)
	case unix.S_IFLNK:
		err = unix.Symlinkat(spec.Target, dir.FD, base)
	default:
		err = unix.Mknodat(dir.FD, base, spec.Mode, int(spec.Device))
	}
	if err != nil {
		return nil, err
	}
	if err := unix.Fstatat(dir.FD, base, st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return nil, Undone(err, unix.Unlinkat(dir.FD, base, removal))
	}
	n := t.add(st)
	n.refs = 1
	t.AddName(n, name)
	return n, nil
}

// MakeUnnamed creates a regular file that inherits from dir but has no name.
func (t *Tree) MakeUnnamed(dir *File, mode uint32, st *unix.Stat_t) (*Inode, error) {
	fd, err := unix.Openat(dir.FD, ".", unix.O_RDWR|unix.O_TMPFILE|unix.O_CLOEXEC, mode&0o7777)
	if err != nil {
		return nil, err
	}
	return t.enterNew(Name{}, fd, st)
}

func (t *Tree) enterNew(name Name, fd int, st *unix.Stat_t) (*Inode, error) {
	if err := unix.Fstat(fd, st); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	n := t.add(st)
	n.refs = 1
	if name.Dir != nil {
		t.AddName(n, name)
	}
	t.adopt(n, fd, Write).Close()
	return n, nil
}

// Discard unlinks a file that Make created in vain. If it cannot, the file only wastes room.
func (t *Tree) Discard(n *Inode) {
	name := n.names[0]
	if t.at(name.Dir, func(dir int) error { return unix.Unlinkat(dir, name.Base, 0) }) == nil {
		t.DropName(n, name)
	}
}
