package tree

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// The tree of a branch starts as one hollow directory. A hollow inode has its attributes, and
// in place of its contents a mark with the path at which the base has them. It is filled when
// it is first opened: a directory with hollow entries, and a file with its bytes. The mark goes
// last, so a crash leaves it hollow. To all above the tree, filling changes nothing.

// HollowMark is the name of that extended attribute, which users never see.
const HollowMark = "user.parallax.base"

// A Base is the workspace as it was when a branch was made. It is safe for concurrent use.
type Base interface {
	List(dir string) ([]BaseEntry, error)
	// ReadAt fills all of buf, which lies within the file.
	ReadAt(file string, buf []byte, offset int64) error
}

// A BaseEntry is a name in a directory of a Base.
type BaseEntry struct {
	Name  string
	Attrs Attrs
	Spec  Spec
}

// HasBase reports whether the tree is that of a branch. It needs no lock.
func (t *Tree) HasBase() bool { return t.config.Base != nil }

// Hollow returns where the base has the contents of n, or "" if n has them itself.
func (t *Tree) Hollow(n *Inode) (origin string, err error) {
	if t.config.Base == nil || n.solid || n.kind != unix.S_IFREG && !n.IsDir() {
		return "", nil
	}
	n.solid = true // or opening it would fill it
	err = t.With(n, Locate, func(f *File) (err error) {
		origin, err = sized(func(buf []byte) (int, error) { return f.getxattr(HollowMark, buf) })
		return err
	})
	if errors.Is(err, unix.ENODATA) {
		return "", nil
	}
	n.solid = false
	return origin, err
}

func (t *Tree) isHollow(n *Inode) bool {
	origin, _ := t.Hollow(n) // whoever opens it meets the same failure
	return origin != ""
}

// ReadHollow is pread(2) for a file that Hollow has given an origin. It lets go of the lock.
func (t *Tree) ReadHollow(n *Inode, origin string, buf []byte, offset int64) (int, error) {
	var st unix.Stat_t
	if err := t.Stat(n, &st); err != nil || offset >= st.Size {
		return 0, err
	}
	buf = buf[:min(int64(len(buf)), st.Size-offset)]
	if err := t.Unlocked(func() error { return t.config.Base.ReadAt(origin, buf, offset) }); err != nil {
		return 0, baseFailure(origin, err)
	}
	return len(buf), nil
}

// baseFailure hides the cause's number, which could pass for a fact about the branch.
func baseFailure(origin string, err error) error {
	return fmt.Errorf("read %q as it was when the branch was made: %s: %w", origin, err.Error(), unix.EIO)
}

// A filling has the ctimes around it. Users see the first, or tar would say that a directory changed as it was read.
type filling struct{ before, after unix.Timespec }

// fill keeps the lock, so that nobody sees n half filled.
func (t *Tree) fill(n *Inode) error {
	origin, err := t.Hollow(n)
	if origin == "" || err != nil {
		return err
	}
	n.solid = true
	access, contents := Write, t.fillFile
	if n.IsDir() {
		access, contents = Read, t.fillDir
	}
	err = t.With(n, access, func(f *File) error {
		var st unix.Stat_t
		if err := unix.Fstat(f.FD, &st); err != nil {
			return err
		}
		failure := contents(f, origin, st.Size)
		if err := errors.Join(failure, f.SetMode(st.Mode), f.SetTimes(st.Atim, st.Mtim)); err != nil {
			return err
		}
		before := st.Ctim
		err := t.lend(f, unix.S_IWUSR, func() error { return unix.Fremovexattr(f.FD, HollowMark) })
		if err == nil && n.IsDir() && unix.Fstat(f.FD, &st) == nil {
			t.filled[n] = filling{before, st.Ctim}
		}
		return err
	})
	n.solid = err == nil
	return err
}

// fillFile syncs, or a power cut could take the bytes and leave the mark gone.
func (t *Tree) fillFile(f *File, origin string, size int64) error {
	const piece, block = 1 << 20, 4096
	buf, zeros := make([]byte, min(size, piece)), make([]byte, block)
	for offset := int64(0); offset < size; offset += piece {
		part := buf[:min(size-offset, piece)]
		if err := t.config.Base.ReadAt(origin, part, offset); err != nil {
			return baseFailure(origin, err)
		}
		for start := 0; start < len(part); {
			end := start
			for end < len(part) && !bytes.HasPrefix(part[end:], zeros) {
				end = min(end+block, len(part))
			}
			if _, err := f.WriteAt(part[start:end], offset+int64(start)); err != nil {
				return err
			}
			start = end + block // and that one stays a hole
		}
	}
	return unix.Fdatasync(f.FD)
}

func (t *Tree) fillDir(dir *File, origin string, _ int64) error {
	entries, err := t.config.Base.List(origin)
	if err != nil {
		return baseFailure(origin, err)
	}
	return t.lend(dir, unix.S_IRWXU, func() error {
		for _, entry := range entries {
			err := t.makeHollow(dir, origin, &entry)
			if errors.Is(err, unix.EEXIST) { // an earlier try was cut short, and nobody has used what it made
				_ = unix.Unlinkat(dir.FD, entry.Name, 0)
				_ = unix.Unlinkat(dir.FD, entry.Name, unix.AT_REMOVEDIR)
				err = t.makeHollow(dir, origin, &entry)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// makeHollow does without what only root could make or set.
func (t *Tree) makeHollow(dir *File, origin string, entry *BaseEntry) error {
	spec := entry.Spec
	spec.Mode = entry.Attrs.Type() | unix.S_IRWXU
	n, err := t.Make(dir, entry.Name, spec, new(unix.Stat_t))
	if errors.Is(err, unix.EPERM) {
		return nil
	} else if err != nil {
		return err
	}
	defer t.Release(n, 1)
	n.solid = true
	defer func() { n.solid = false }()
	return t.With(n, Locate, func(f *File) (err error) {
		if entry.Attrs.Size > 0 {
			err = unix.Ftruncate(f.FD, entry.Attrs.Size)
		}
		if n.kind == unix.S_IFREG || n.IsDir() { // also if it is empty, so that a merge knows it for untouched
			err = cmp.Or(err, f.setxattr(HollowMark, []byte(path.Join(origin, entry.Name)), 0))
		}
		if failure := f.SetAttrs(&entry.Attrs); !errors.Is(failure, unix.EPERM) && !errors.Is(failure, unix.ENOTSUP) {
			err = cmp.Or(err, failure)
		}
		return err
	})
}

// hides reports whether an extended attribute is the tree's own.
func (f *File) hides(name string) bool { return name == HollowMark && f.tree.HasBase() }

// listWithoutMark is listxattr(2).
func (f *File) listWithoutMark(buf []byte) (int, error) {
	all, err := sized(f.listxattr)
	if err != nil {
		return 0, err
	}
	names := bytes.SplitAfter([]byte(all), []byte{0})
	list := bytes.Join(slices.DeleteFunc(names, func(name []byte) bool { return string(name) == HollowMark+"\x00" }), nil)
	if len(buf) > 0 && copy(buf, list) < len(list) {
		return 0, unix.ERANGE
	}
	return len(list), nil
}
