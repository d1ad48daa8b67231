// Package manifest describes a tree by all that a rollback must restore.
package manifest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Store is the name, at the top of a workspace, that a manifest leaves out.
const Store = ".openparallax"

// Entry is one name in a tree.
type Entry struct {
	Path     string // relative, and "." for the top
	Mode     uint32 // type and permissions
	UID, GID uint32
	Mtime    int64  // 0 for the top, whose time the store disturbs
	Links    uint64 // 0 for the top, likewise
	SameAs   string // an earlier name of the same inode
	Size     int64  // of a regular file
	Content  string // a digest, a symlink's target or a device number
	Xattrs   string

	// Unreadable says that the mode hides the entry's contents, xattrs and
	// children from this user.
	Unreadable bool
}

// IsDir reports whether the entry is a directory.
func (e Entry) IsDir() bool { return e.Mode&unix.S_IFMT == unix.S_IFDIR }

// IsRegular reports whether the entry is a regular file.
func (e Entry) IsRegular() bool { return e.Mode&unix.S_IFMT == unix.S_IFREG }

func (e Entry) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%q %06o %d:%d links=%d", e.Path, e.Mode, e.UID, e.GID, e.Links)
	if e.Mtime != 0 {
		fmt.Fprintf(&b, " mtime=%d", e.Mtime)
	}
	if e.IsRegular() {
		fmt.Fprintf(&b, " size=%d", e.Size)
	}
	if e.Content != "" {
		b.WriteString(" " + e.Content)
	}
	if e.SameAs != "" {
		fmt.Fprintf(&b, " inode-of=%q", e.SameAs)
	}
	if e.Unreadable {
		b.WriteString(" unreadable")
	}
	return b.String() + e.Xattrs
}

// Manifest lists a tree, parents first and siblings by name.
type Manifest []Entry

// Take describes the tree at root without changing it.
func Take(root string) (Manifest, error) { return take(root, false) }

// TakeForced is like Take, but reads unreadable entries by changing their modes for a
// moment. On a mount, that is a part of history.
func TakeForced(root string) (Manifest, error) { return take(root, true) }

// WithoutTimes returns a copy to compare with a tree made at another time.
func (m Manifest) WithoutTimes() Manifest {
	m = slices.Clone(m)
	for i := range m {
		m[i].Mtime = 0
	}
	return m
}

// Without returns a copy that lacks the entries with one of these names, at
// any depth, and all below them.
func (m Manifest) Without(names ...string) Manifest {
	return slices.DeleteFunc(slices.Clone(m), func(e Entry) bool {
		return slices.ContainsFunc(strings.Split(e.Path, "/"), func(part string) bool {
			return slices.Contains(names, part)
		})
	})
}

// Find returns the entry with the given path.
func (m Manifest) Find(path string) (Entry, bool) {
	i := slices.IndexFunc(m, func(e Entry) bool { return e.Path == path })
	if i < 0 {
		return Entry{}, false
	}
	return m[i], true
}

// Complete reports whether every entry could be read.
func (m Manifest) Complete() bool {
	return !slices.ContainsFunc(m, func(e Entry) bool { return e.Unreadable })
}

// Diff returns "" for equal manifests, and otherwise the first entries that
// differ, marked "-" for want and "+" for got.
func Diff(want, got Manifest) string {
	const limit = 40
	surplus := map[Entry]int{}
	for _, e := range want {
		surplus[e]--
	}
	for _, e := range got {
		surplus[e]++
	}
	all := slices.Concat(want, got)
	slices.SortStableFunc(all, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })

	var lines []string
	for _, e := range all {
		switch n := surplus[e]; {
		case n < 0:
			lines = append(lines, "- "+e.String())
		case n > 0:
			lines = append(lines, "+ "+e.String())
		}
		delete(surplus, e)
	}
	if len(lines) > limit {
		lines = append(lines[:limit:limit], fmt.Sprintf("and %d more", len(lines)-limit))
	}
	return strings.Join(lines, "\n")
}

type inode struct{ dev, ino uint64 }

type walker struct {
	root      string
	force     bool
	firstName map[inode]string
	buf       []byte
	entries   Manifest
}

func take(root string, force bool) (Manifest, error) {
	w := walker{root: root, force: force, firstName: map[inode]string{}, buf: make([]byte, 64<<10)}
	err := w.visit(".")
	return w.entries, err
}

func (w *walker) visit(rel string) (err error) {
	abs := path.Join(w.root, rel)
	e, err := w.stat(rel, abs)
	if err != nil {
		return err
	}
	if !e.IsDir() && !e.IsRegular() {
		w.entries = append(w.entries, e)
		return nil
	}

	need := uint32(unix.R_OK)
	if e.IsDir() {
		need |= unix.X_OK
	}
	if errors.Is(unix.Access(abs, need), unix.EACCES) {
		if !w.force {
			e.Unreadable = true
			w.entries = append(w.entries, e)
			return nil
		}
		perm := e.Mode &^ unix.S_IFMT
		if err := unix.Chmod(abs, perm|need<<6); err != nil {
			return pathError("chmod", abs, err)
		}
		defer func() { err = errors.Join(err, pathError("chmod", abs, unix.Chmod(abs, perm))) }()
	}

	if e.Xattrs, err = w.xattrs(abs); err != nil {
		return err
	}
	if e.IsRegular() {
		e.Content, err = w.digest(abs)
		w.entries = append(w.entries, e)
		return err
	}
	w.entries = append(w.entries, e)
	children, err := os.ReadDir(abs)
	if err != nil {
		return err
	}
	for _, child := range children {
		if name := path.Join(rel, child.Name()); name != Store {
			if err := w.visit(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// stat gathers the facts that need no permission on the entry itself.
func (w *walker) stat(rel, abs string) (Entry, error) {
	var st unix.Stat_t
	if err := unix.Lstat(abs, &st); err != nil {
		return Entry{}, pathError("lstat", abs, err)
	}
	e := Entry{Path: rel, Mode: st.Mode, UID: st.Uid, GID: st.Gid}
	if rel != "." {
		e.Mtime, e.Links = st.Mtim.Nano(), uint64(st.Nlink) //nolint:unconvert // 32 bits on arm64
	}
	if e.IsRegular() && e.Links > 1 && w.linkedByStore(&st) {
		e.Links--
	}
	if id := (inode{st.Dev, st.Ino}); w.firstName[id] == "" {
		w.firstName[id] = rel
	} else {
		e.SameAs = w.firstName[id]
	}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		e.Size = st.Size
	case unix.S_IFLNK:
		target, err := os.Readlink(abs)
		e.Content = fmt.Sprintf("-> %q", target)
		return e, err
	case unix.S_IFCHR, unix.S_IFBLK:
		e.Content = fmt.Sprintf("device=%d,%d", unix.Major(st.Rdev), unix.Minor(st.Rdev))
	}
	return e, nil
}

// linkedByStore reports a link that the baseline holds. A mount hides it, and the store as well.
func (w *walker) linkedByStore(st *unix.Stat_t) bool {
	var link unix.Stat_t
	err := unix.Lstat(fmt.Sprintf("%s/%s/chronicle/links/%d", w.root, Store, st.Ino), &link)
	return err == nil && link.Ino == st.Ino
}

func (w *walker) digest(abs string) (string, error) {
	fd, err := unix.Open(abs, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", pathError("open", abs, err)
	}
	file := os.NewFile(uintptr(fd), abs)
	defer file.Close()
	sum := sha256.New()
	if _, err := io.CopyBuffer(sum, struct{ io.Reader }{file}, w.buf); err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8]), nil
}

func (w *walker) xattrs(abs string) (string, error) {
	n, err := unix.Llistxattr(abs, w.buf)
	if err != nil {
		return "", pathError("listxattr", abs, err)
	}
	names := strings.FieldsFunc(string(w.buf[:n]), func(r rune) bool { return r == 0 })
	slices.Sort(names)
	var b strings.Builder
	for _, name := range names {
		// The host's policy, not the user, labels files, and a mount gets one label.
		if name == "security.selinux" {
			continue
		}
		n, err := unix.Lgetxattr(abs, name, w.buf)
		if err != nil {
			return "", pathError("getxattr "+name, abs, err)
		}
		fmt.Fprintf(&b, " %s=%q", name, w.buf[:n])
	}
	return b.String(), nil
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &os.PathError{Op: op, Path: path, Err: err}
}
