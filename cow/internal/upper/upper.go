// Package upper reads the files of a branch from outside its store, and so takes no lock and
// fills nothing. It follows no symlink.
package upper

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/tree"
)

// ErrChanged reports a branch that was written to while it was read.
var ErrChanged = errors.New("it changed in the branch meanwhile")

// ErrBusy reports names that changed while the directories were listed.
var ErrBusy = errors.New("files keep coming and going in the branch; try again when its programs are done")

// A Tree is the directory that has what a branch has written, or looked into.
type Tree struct{ Top *os.File }

// An Entry is a name in it.
type Entry struct {
	tree.BaseEntry
	Origin string // where the base has its contents, if it is hollow
	// Closed says that it is hollow, and that its mode hides where from, and its other extended attributes.
	Closed bool

	path  string
	stamp tree.Stamp
}

func (t Tree) open(name string, flags int) (*os.File, error) {
	how := unix.OpenHow{Flags: uint64(flags | unix.O_NOFOLLOW | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_BENEATH}
	fd, err := unix.Openat2(int(t.Top.Fd()), name, &how)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(fd), name), nil
}

func linkTo(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())) }

// Stat describes a path, of which no directory may be hollow.
func (t Tree) Stat(name string) (e Entry, _ error) {
	dir, err := t.open(path.Dir(name), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return e, err
	}
	defer dir.Close()
	return describe(dir, name)
}

// describe reads the mark first: if that is gone, so is all that filling does.
func describe(dir *os.File, name string) (e Entry, _ error) {
	at := linkTo(dir) + "/" + path.Base(name)
	xattrs, err := tree.XattrsAt(at)
	if errors.Is(err, unix.EACCES) {
		names := make([]byte, 64<<10)
		if size, _ := unix.Llistxattr(at, names); size > 0 && slices.Contains(strings.Split(string(names[:size]), "\x00"), tree.HollowMark) {
			e.Closed, err = true, nil
		}
	}
	var st unix.Stat_t
	if err == nil {
		err = unix.Lstat(at, &st)
	}
	if err == nil && st.Mode&unix.S_IFMT == unix.S_IFLNK {
		e.Spec.Target, err = os.Readlink(at)
	}
	if err != nil {
		return e, &fs.PathError{Op: "read", Path: name, Err: err}
	}
	e.Name, e.path, e.stamp = path.Base(name), name, tree.StampOf(&st)
	e.Spec.Mode, e.Spec.Device = st.Mode&unix.S_IFMT|0o600, st.Rdev
	e.Attrs = tree.Attrs{Mode: st.Mode, UID: st.Uid, GID: st.Gid, Size: e.stamp.Size, Mtime: st.Mtim, Xattrs: xattrs}
	e.Origin = e.Attrs.Xattr(tree.HollowMark).Value
	e.Attrs.Xattrs = slices.DeleteFunc(xattrs, func(x tree.Xattr) bool { return x.Name == tree.HollowMark })
	return e, nil
}

// A listing is how a directory was found.
type listing struct {
	mtime unix.Timespec
	ino   uint64
	bases string
}

// scan calls visit for each name in a directory. The listing has those that it did not find missing.
func (t Tree) scan(name string, visit func(dir *os.File, name string) error) (listing, error) {
	dir, err := t.open(name, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return listing{}, err
	}
	defer dir.Close()
	var st unix.Stat_t
	if err := unix.Fstat(int(dir.Fd()), &st); err != nil {
		return listing{}, err
	}
	bases, err := dir.Readdirnames(0)
	slices.Sort(bases)
	var found []string
	for i := 0; i < len(bases) && err == nil; i++ {
		if err = visit(dir, path.Join(name, bases[i])); errors.Is(err, fs.ErrNotExist) {
			err = nil
		} else {
			found = append(found, bases[i])
		}
	}
	return listing{st.Mtim, st.Ino, strings.Join(found, "/")}, err
}

// list describes what is in a directory that is not hollow.
func (t Tree) list(name string) (entries []Entry, found listing, err error) {
	found, err = t.scan(name, func(dir *os.File, name string) error {
		e, err := describe(dir, name)
		if err == nil {
			entries = append(entries, e)
		}
		return err
	})
	return entries, found, err
}

// A Reading lists directories one after another. A file that moves between them meanwhile would pass for deleted.
type Reading struct {
	Tree
	found map[string]listing
}

// Read begins a Reading.
func (t Tree) Read() *Reading { return &Reading{t, map[string]listing{}} }

// List describes what is in a directory that is not hollow. One that has gone is empty, and fails Verify.
func (r *Reading) List(name string) (entries []Entry, err error) {
	if entries, r.found[name], err = r.list(name); tree.IsGone(err) {
		return nil, nil
	}
	return entries, err
}

// Verify fails with ErrBusy unless all the listings still hold.
func (r *Reading) Verify() error {
	for name, found := range r.found {
		now, err := r.scan(name, func(*os.File, string) error { return nil })
		if tree.IsGone(err) || err == nil && now != found {
			return ErrBusy
		} else if err != nil {
			return err
		}
	}
	return nil
}

// ReadAt fills buf from a file that is not hollow, unless that has changed since it was described.
func (t Tree) ReadAt(e *Entry, buf []byte, offset int64) error {
	file, err := t.open(e.path, unix.O_RDONLY|unix.O_NONBLOCK)
	if tree.IsGone(err) {
		return &fs.PathError{Op: "read", Path: e.path, Err: ErrChanged}
	} else if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.ReadAt(buf, offset)
	var st unix.Stat_t
	if unix.Fstat(int(file.Fd()), &st) != nil || tree.StampOf(&st) != e.stamp {
		return &fs.PathError{Op: "read", Path: e.path, Err: ErrChanged}
	}
	return err
}

// Files is the whole of a branch, as its mount shows it. Names are relative, and errors are those of package os.
type Files struct {
	Tree
	Base tree.Base
}

func (f Files) find(name string) (Entry, error) {
	e, err := f.Stat(".")
	for base := range strings.SplitSeq(name, "/") {
		if err != nil || base == "." {
			break
		}
		if e, err = f.child(&e, base); e.Closed {
			err = unix.EACCES
		}
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	if err != nil {
		return e, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return e, nil
}

func (f Files) child(dir *Entry, base string) (Entry, error) {
	if dir.Attrs.Type() != unix.S_IFDIR {
		return Entry{}, unix.ENOTDIR
	} else if dir.Origin == "" {
		return f.Stat(path.Join(dir.path, base))
	}
	entries, err := f.children(dir)
	if i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == base }); i >= 0 {
		return entries[i], nil
	} else if err == nil {
		err = unix.ENOENT
	}
	return Entry{}, err
}

func (f Files) children(dir *Entry) (entries []Entry, _ error) {
	if dir.Origin == "" {
		entries, _, err := f.list(dir.path)
		return entries, err
	}
	listed, err := f.Base.List(dir.Origin)
	for _, e := range listed {
		entries = append(entries, Entry{BaseEntry: e, Origin: path.Join(dir.Origin, e.Name)})
	}
	return entries, err
}

// Readlink is os.Readlink.
func (f Files) Readlink(name string) (string, error) {
	e, err := f.find(name)
	if err == nil && e.Attrs.Type() != unix.S_IFLNK {
		err = &fs.PathError{Op: "readlink", Path: name, Err: unix.EINVAL}
	}
	return e.Spec.Target, err
}

// ReadDir is os.ReadDir.
func (f Files) ReadDir(name string) (listed []fs.DirEntry, _ error) {
	dir, err := f.find(name)
	if err != nil {
		return nil, err
	} else if dir.Attrs.Type() != unix.S_IFDIR {
		return nil, &fs.PathError{Op: "open", Path: name, Err: unix.ENOTDIR}
	}
	entries, err := f.children(&dir)
	for _, e := range entries {
		listed = append(listed, dirEntry{e.Name, e.Attrs.Type()})
	}
	return listed, err
}

// Open opens a regular file for reading.
func (f Files) Open(name string) (io.ReadCloser, error) {
	e, err := f.find(name)
	if err == nil && e.Attrs.Type() != unix.S_IFREG {
		err = &fs.PathError{Op: "open", Path: name, Err: unix.EINVAL}
	}
	if err != nil {
		return nil, err
	}
	return io.NopCloser(io.NewSectionReader(contents{f, &e}, 0, e.Attrs.Size)), nil
}

// contents relies on a SectionReader to keep within the file.
type contents struct {
	files Files
	entry *Entry
}

func (c contents) ReadAt(buf []byte, offset int64) (_ int, err error) {
	if c.entry.Origin == "" {
		err = c.files.ReadAt(c.entry, buf, offset)
	} else {
		err = c.files.Base.ReadAt(c.entry.Origin, buf, offset)
	}
	if err != nil {
		return 0, err
	}
	return len(buf), nil
}

type dirEntry struct {
	name string
	kind uint32
}

func (e dirEntry) Name() string               { return e.name }
func (e dirEntry) IsDir() bool                { return e.kind == unix.S_IFDIR }
func (e dirEntry) Info() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }

func (e dirEntry) Type() fs.FileMode {
	switch e.kind {
	case unix.S_IFREG:
		return 0
	case unix.S_IFDIR:
		return fs.ModeDir
	case unix.S_IFLNK:
		return fs.ModeSymlink
	}
	return fs.ModeIrregular
}
