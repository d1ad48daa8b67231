package tree

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Attrs is all that a rollback restores of an inode, but for its contents.
type Attrs struct {
	Mode, UID, GID uint32
	Size           int64
	Mtime          unix.Timespec
	Xattrs         []Xattr // by name
}

// An Xattr is an extended attribute.
type Xattr struct{ Name, Value string }

// Equal reports whether nothing differs.
func (a *Attrs) Equal(b *Attrs) bool {
	return a.Mode == b.Mode && a.UID == b.UID && a.GID == b.GID && a.Size == b.Size &&
		a.Mtime == b.Mtime && slices.Equal(a.Xattrs, b.Xattrs)
}

// Type is the S_IFMT part of the mode.
func (a *Attrs) Type() uint32 { return a.Mode & unix.S_IFMT }

// Xattr returns the extended attribute of that name, or the zero one.
func (a *Attrs) Xattr(name string) Xattr {
	if i := slices.IndexFunc(a.Xattrs, func(x Xattr) bool { return x.Name == name }); i >= 0 {
		return a.Xattrs[i]
	}
	return Xattr{}
}

// Stat fills st as the backing filesystem has it.
func (t *Tree) Stat(n *Inode, st *unix.Stat_t) error {
	if n.file == nil && len(n.names) > 0 && t.statName(n.names[0], st) == nil && n.is(st) {
		return nil
	}
	return t.With(n, Locate, func(f *File) error { return unix.Fstat(f.FD, st) })
}

// StatPresented is Stat and then Present.
func (t *Tree) StatPresented(n *Inode, st *unix.Stat_t) error {
	err := t.Stat(n, st)
	if err == nil {
		t.Present(n, st)
	}
	return err
}

// Present turns the result of Stat into what users are to see: no link of the
// store's, and inode numbers that stay apart when the workspace spans devices.
func (t *Tree) Present(n *Inode, st *unix.Stat_t) {
	if t.linkedByStore(st) {
		st.Nlink--
	}
	if top := t.Top(n); st.Nlink > 0 && (top == t.Held || top == t.Limbo) {
		st.Nlink--
	}
	// A count of 1 is how some filesystems say that they do not count subdirectories.
	if n == t.Root && st.Nlink > 2 && !t.HasBase() {
		st.Nlink--
	}
	if n.IsDir() && st.Nlink > 0 && t.isHollow(n) {
		st.Nlink = 1
	}
	if filled, known := t.filled[n]; known && st.Ctim == filled.after {
		st.Ctim = filled.before
	}
	if t.HasBase() && n.kind == unix.S_IFREG { // or tools would take a hollow file for one hole
		st.Blocks = max(st.Blocks, (st.Size+511)/512)
	}
	index, known := t.devices[st.Dev]
	if !known {
		index = uint64(len(t.devices))
		t.devices[st.Dev] = index
	}
	st.Ino ^= index << deviceShift
}

// Attrs reads the attributes of n. Only a regular file has a size.
func (t *Tree) Attrs(n *Inode) (Attrs, error) {
	a, _, err := t.Examine(n)
	return a, err
}

// Examine is Attrs, with the stamp.
func (t *Tree) Examine(n *Inode) (a Attrs, stamp Stamp, err error) {
	err = t.With(n, Locate, func(f *File) error {
		var st unix.Stat_t
		if err := unix.Fstat(f.FD, &st); err != nil {
			return err
		}
		a = Attrs{Mode: st.Mode, UID: st.Uid, GID: st.Gid, Mtime: st.Mtim}
		if n.kind == unix.S_IFREG {
			a.Size, stamp = st.Size, StampOf(&st)
		}
		a.Xattrs, err = f.xattrs()
		return err
	})
	return a, stamp, err
}

func (f *File) xattrs() ([]Xattr, error) { return readXattrs(f.Listxattr, f.Getxattr) }

// XattrsAt reads the extended attributes at a path, whose last name it does not follow.
func XattrsAt(path string) ([]Xattr, error) {
	return readXattrs(
		func(buf []byte) (int, error) { return unix.Llistxattr(path, buf) },
		func(name string, buf []byte) (int, error) { return unix.Lgetxattr(path, name, buf) })
}

func readXattrs(listxattr func([]byte) (int, error), getxattr func(string, []byte) (int, error)) ([]Xattr, error) {
	list, err := sized(listxattr)
	if len(list) == 0 {
		if errors.Is(err, unix.ENOTSUP) {
			err = nil
		}
		return nil, err
	}
	names := strings.Split(strings.TrimSuffix(list, "\x00"), "\x00")
	slices.Sort(names)
	xattrs := make([]Xattr, len(names))
	for i, name := range names {
		value, err := sized(func(buf []byte) (int, error) { return getxattr(name, buf) })
		if err != nil {
			return nil, err
		}
		xattrs[i] = Xattr{name, value}
	}
	return xattrs, nil
}

// sized asks for the size of a value, then for the value.
func sized(get func([]byte) (int, error)) (string, error) {
	size, err := get(nil)
	if err != nil || size == 0 {
		return "", err
	}
	buf := make([]byte, size)
	if size, err = get(buf); err != nil {
		return "", err
	}
	return string(buf[:size]), nil
}

// Listxattr is listxattr(2).
func (f *File) Listxattr(buf []byte) (int, error) {
	if f.tree.HasBase() {
		return f.listWithoutMark(buf)
	}
	return f.listxattr(buf)
}

func (f *File) listxattr(buf []byte) (int, error) {
	if f.access > Locate {
		return unix.Flistxattr(f.FD, buf)
	}
	return unix.Listxattr(f.link(), buf)
}

// Getxattr is getxattr(2), whatever the mode.
func (f *File) Getxattr(name string, buf []byte) (int, error) {
	if f.hides(name) {
		return 0, unix.ENODATA
	}
	return f.getxattr(name, buf)
}

func (f *File) getxattr(name string, buf []byte) (size int, err error) {
	err = f.tree.lend(f, unix.S_IRUSR, func() (err error) {
		if f.access > Locate {
			size, err = unix.Fgetxattr(f.FD, name, buf)
		} else {
			size, err = unix.Getxattr(f.link(), name, buf)
		}
		return err
	})
	return size, err
}

// Setxattr is setxattr(2), whatever the mode.
func (f *File) Setxattr(name string, value []byte, flags int) error {
	if f.hides(name) {
		return unix.EPERM
	}
	return f.setxattr(name, value, flags)
}

func (f *File) setxattr(name string, value []byte, flags int) error {
	return f.tree.lend(f, unix.S_IWUSR, func() error {
		if f.access > Locate {
			return unix.Fsetxattr(f.FD, name, value, flags)
		}
		return unix.Setxattr(f.link(), name, value, flags)
	})
}

// Removexattr is removexattr(2), whatever the mode.
func (f *File) Removexattr(name string) error {
	if f.hides(name) {
		return unix.ENODATA
	}
	return f.tree.lend(f, unix.S_IWUSR, func() error { return unix.Removexattr(f.link(), name) })
}

// Chmod is chmod(2).
func (f *File) Chmod(mode uint32) error {
	if f.access > Locate {
		return unix.Fchmod(f.FD, mode&0o7777)
	}
	return unix.Chmod(f.link(), mode&0o7777)
}

// Chown is chown(2).
func (f *File) Chown(uid, gid int) error {
	return unix.Fchownat(f.FD, "", uid, gid, unix.AT_EMPTY_PATH)
}

// SetTimes is utimensat(2).
func (f *File) SetTimes(atime, mtime unix.Timespec) error {
	return unix.UtimesNanoAt(f.FD, "", []unix.Timespec{atime, mtime}, unix.AT_EMPTY_PATH)
}

// Readlink is readlink(2).
func (f *File) Readlink() (string, error) {
	buf := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(f.FD, "", buf)
	return string(buf[:max(n, 0)]), err
}

// SetAttrs gives the inode the attributes want, but for the size. It sets all
// that it can, and returns the first failure.
//
// A new owner clears set-id bits and capabilities, and an ACL rewrites the mode.
// So: owner, xattrs, mode.
func (f *File) SetAttrs(want *Attrs) (first error) {
	note := func(err error) {
		if first == nil {
			first = err
		}
	}
	have, err := f.tree.Attrs(f.inode)
	if err == nil && (have.UID != want.UID || have.GID != want.GID) {
		note(f.Chown(int(want.UID), int(want.GID)))
		have, err = f.tree.Attrs(f.inode)
	}
	if err != nil {
		return err
	}
	for _, x := range have.Xattrs {
		if !slices.ContainsFunc(want.Xattrs, func(w Xattr) bool { return w.Name == x.Name }) {
			note(f.Removexattr(x.Name))
		}
	}
	for _, x := range want.Xattrs {
		if !slices.Contains(have.Xattrs, x) {
			note(f.Setxattr(x.Name, []byte(x.Value), 0))
		}
	}
	mode := want.Mode
	if have.UID != want.UID || have.GID != want.GID {
		mode &^= unix.S_ISUID | unix.S_ISGID // they were meant for another owner
	}
	if f.inode.kind != unix.S_IFLNK {
		note(f.SetMode(mode))
	}
	if have.Mtime != want.Mtime {
		note(f.SetTimes(unix.Timespec{Nsec: unix.UTIME_OMIT}, want.Mtime))
	}
	return first
}

var errSetGID = fmt.Errorf("the set-gid bit is for a group that you are not in: %w", unix.EPERM)

// SetMode makes no needless chmod, and looks at the result: for a caller outside the
// inode's group, each one drops the set-gid bit and succeeds.
func (f *File) SetMode(mode uint32) error {
	var st unix.Stat_t
	if err := unix.Fstat(f.FD, &st); err != nil || st.Mode == mode {
		return err
	}
	if err := f.Chmod(mode); err != nil || mode&unix.S_ISGID == 0 {
		return err
	}
	if err := unix.Fstat(f.FD, &st); err != nil || st.Mode&unix.S_ISGID != 0 {
		return err
	}
	return errSetGID
}
