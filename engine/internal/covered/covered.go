// Package covered owns the daemon's view of the filesystem, in which the workspace
// is the covered tree. No call made here enters the daemon's own mount.
package covered

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/internal/textfile"
)

// A Tree is the covered directory, wherever it lies.
type Tree struct {
	Top    *os.File         // beneath the mount
	Branch *cow.BranchFiles // of a branch, in its place

	// Mount is the mount's device, once there is one. A bind mount can show it under any path.
	Mount atomic.Uint64
}

// Files is a shield.Files. It follows no symlink: Shield does that, name by name.
type Files struct {
	*Tree
	Root string // the path that stands for the tree
	// Alias is another path of the tree, if it has one. It passes for a symlink to Root.
	Alias string
}

// At returns the view in which the tree lies at root.
func (t *Tree) At(root string) *Files { return &Files{Tree: t, Root: root} }

// inBranch returns the name by which Branch knows a path, if it is in there.
func (f *Files) inBranch(name string) (string, bool) {
	rest, inside := strings.CutPrefix(path.Clean(name)+"/", f.Root+"/")
	return path.Clean(rest), inside && f.Branch != nil
}

// descend opens a directory for finding names in it.
func (f *Files) descend(dir string) (fd int, err error) {
	const flags = unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	from, start := unix.AT_FDCWD, "/"
	if rest, inside := strings.CutPrefix(dir+"/", f.Root+"/"); inside {
		from, start, dir = int(f.Top.Fd()), ".", rest
	}
	if fd, err = unix.Openat(from, start, flags, 0); err != nil {
		return -1, err
	}
	for name := range strings.FieldsFuncSeq(dir, func(r rune) bool { return r == '/' }) {
		parent := fd
		fd, err = unix.Openat(parent, name, flags, 0)
		_ = unix.Close(parent)
		if err != nil {
			return -1, err
		}
		if f.isMount(fd, "") {
			return -1, errors.Join(unix.EXDEV, unix.Close(fd))
		}
	}
	return fd, nil
}

// Readlink is os.Readlink.
func (f *Files) Readlink(name string) (string, error) {
	if name, inside := f.inBranch(name); inside {
		return f.Branch.Readlink(name)
	}
	name = path.Clean(name)
	switch name {
	case f.Alias:
		return f.Root, nil
	case f.Root, "/":
		return "", &fs.PathError{Op: "readlink", Path: name, Err: unix.EINVAL}
	}
	dir, err := f.descend(path.Dir(name))
	if err == nil {
		defer unix.Close(dir)
		var target [unix.PathMax]byte
		var size int
		size, err = unix.Readlinkat(dir, path.Base(name), target[:])
		if err == nil {
			return string(target[:size]), nil
		}
	}
	return "", &fs.PathError{Op: "readlink", Path: name, Err: err}
}

// Open opens a regular file for reading.
func (f *Files) Open(name string) (io.ReadCloser, error) {
	if name, inside := f.inBranch(name); inside {
		return f.Branch.Open(name)
	}
	name = path.Clean(name)
	dir, err := f.descend(path.Dir(name))
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	defer unix.Close(dir)
	if name == f.Root || f.isMount(dir, path.Base(name)) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: unix.EXDEV}
	}
	return textfile.OpenRegular(dir, path.Base(name))
}

// isMount reports whether a name, or else dir itself, lies in the daemon's mount.
// Neither arriving at a mount's root nor asking for no field sends it a request.
func (f *Files) isMount(dir int, name string) bool {
	const flags = unix.AT_EMPTY_PATH | unix.AT_SYMLINK_NOFOLLOW | unix.AT_STATX_DONT_SYNC
	var st unix.Statx_t
	return unix.Statx(dir, name, flags, 0, &st) == nil && unix.Mkdev(st.Dev_major, st.Dev_minor) == f.Mount.Load()
}

// ReadDir is os.ReadDir. Like the mount, it leaves out the store.
func (f *Files) ReadDir(name string) ([]fs.DirEntry, error) {
	if name, inside := f.inBranch(name); inside {
		return f.Branch.ReadDir(name)
	}
	name = path.Clean(name)
	dir, err := f.descend(name)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	defer unix.Close(dir)
	entries, err := os.ReadDir("/proc/self/fd/" + strconv.Itoa(dir))
	if name == f.Root {
		entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() == cow.FolderName })
	}
	return entries, err
}
