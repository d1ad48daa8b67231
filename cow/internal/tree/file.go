package tree

import (
	"container/list"
	"errors"
	"io"
	"strconv"

	"golang.org/x/sys/unix"
)

// Access is what a descriptor is good for. Each level includes the lower ones.
type Access int

// The levels of access.
const (
	Locate Access = iota // O_PATH: attributes, and calls relative to a directory
	Read
	Write
)

var (
	openFlags = [...]int{Locate: unix.O_PATH, Read: unix.O_RDONLY, Write: unix.O_RDWR}
	modeBits  = [...]uint32{Read: unix.S_IRUSR, Write: unix.S_IRUSR | unix.S_IWUSR}
)

// A File is a descriptor on loan. It stays open until Close, whatever happens to
// the inode, so its contents may be read and written without the tree's lock.
type File struct {
	FD int

	tree   *Tree
	inode  *Inode
	access Access
	users  int
	idle   *list.Element
}

// Open lends a descriptor of n.
func (t *Tree) Open(n *Inode, access Access) (*File, error) {
	f, err := t.open(n, access)
	if t.Shed(err) {
		return t.open(n, access)
	}
	return f, err
}

// Shed closes the idle descriptors if err says that there are no more, and keeps fewer
// from then on. It reports whether that has helped.
func (t *Tree) Shed(err error) bool {
	if !errors.Is(err, unix.EMFILE) && !errors.Is(err, unix.ENFILE) {
		return false
	}
	const least = 4
	idle := t.idle.Len()
	t.trim(0)
	t.config.Descriptors = min(t.config.Descriptors, max(idle/4, least))
	return idle > 0
}

func (t *Tree) open(n *Inode, access Access) (*File, error) {
	if access > Locate && n.kind != unix.S_IFREG && !n.IsDir() {
		return nil, unix.EINVAL // opening a device or a pipe has effects
	}
	if access > Locate || n.IsDir() {
		if err := t.fill(n); err != nil {
			return nil, err
		}
	}
	if f := n.file; f != nil && f.access >= access {
		if f.idle != nil {
			t.idle.Remove(f.idle)
			f.idle = nil
		}
		f.users++
		return f, nil
	}
	fd, err := -1, error(unix.EACCES)
	if n.file == nil {
		fd, err = t.openByName(n, access)
	}
	if errors.Is(err, unix.EACCES) && access > Locate {
		fd, err = t.reopen(n, access)
	}
	if err != nil {
		return nil, err
	}
	return t.adopt(n, fd, access), nil
}

// adopt makes fd the descriptor of n, and lends it.
func (t *Tree) adopt(n *Inode, fd int, access Access) *File {
	t.closeFile(n)
	n.file = &File{FD: fd, tree: t, inode: n, access: access, users: 1}
	return n.file
}

func (t *Tree) openByName(n *Inode, access Access) (int, error) {
	for _, name := range n.names {
		fd := -1
		err := t.at(name.Dir, func(dir int) (err error) {
			fd, err = openQuietly(dir, name.Base, openFlags[access]|unix.O_NOFOLLOW)
			return err
		})
		replaced := n.kind == unix.S_IFREG && (errors.Is(err, unix.EISDIR) || errors.Is(err, unix.ENXIO)) // by another type
		if IsGone(err) || replaced {
			continue
		} else if err != nil {
			return -1, err
		}
		var st unix.Stat_t
		if unix.Fstat(fd, &st) == nil && n.is(&st) {
			return fd, nil
		}
		_ = unix.Close(fd)
	}
	return -1, unix.ESTALE
}

func (n *Inode) is(st *unix.Stat_t) bool {
	return keyOf(st) == n.key && st.Mode&unix.S_IFMT == n.kind
}

// IsGone reports whether err means that a name leads nowhere, or elsewhere.
func IsGone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) ||
		errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ESTALE)
}

// reopen needs no name, and gets past a mode that was narrowed after the user's own open.
func (t *Tree) reopen(n *Inode, access Access) (fd int, err error) {
	err = t.With(n, Locate, func(f *File) error {
		return t.lend(f, modeBits[access], func() (err error) {
			fd, err = openQuietly(unix.AT_FDCWD, f.link(), openFlags[access])
			return err
		})
	})
	return fd, err
}

// openQuietly leaves the access time alone where it may, and never waits for a pipe.
func openQuietly(dir int, name string, flags int) (int, error) {
	flags |= unix.O_CLOEXEC | unix.O_NONBLOCK | unix.O_NOCTTY
	fd, err := unix.Openat(dir, name, flags|unix.O_NOATIME, 0)
	if errors.Is(err, unix.EPERM) {
		return unix.Openat(dir, name, flags, 0)
	}
	return fd, err
}

// With lends a descriptor for the length of a call.
func (t *Tree) With(n *Inode, access Access, use func(*File) error) error {
	f, err := t.Open(n, access)
	if err != nil {
		return err
	}
	defer f.Close()
	return use(f)
}

// WithDirs lends the descriptors of two directories.
func (t *Tree) WithDirs(a, b *Inode, use func(a, b int) error) error {
	return t.With(a, Locate, func(fa *File) error {
		return t.With(b, Locate, func(fb *File) error { return use(fa.FD, fb.FD) })
	})
}

// at runs a call that searches dir.
func (t *Tree) at(dir *Inode, call func(fd int) error) error {
	return t.With(dir, Locate, func(f *File) error {
		return t.lend(f, unix.S_IXUSR, func() error { return call(f.FD) })
	})
}

// Close gives the descriptor back.
func (f *File) Close() {
	t := f.tree
	f.users--
	if f.users > 0 {
		return
	}
	if f.inode.file != f {
		_ = unix.Close(f.FD)
		return
	}
	f.idle = t.idle.PushBack(f)
	t.trim(t.config.Descriptors)
}

func (t *Tree) trim(keep int) {
	for t.idle.Len() > keep {
		oldest := t.idle.Remove(t.idle.Front()).(*File)
		oldest.idle = nil
		// Nothing but its descriptor leads to an inode without a name.
		if len(oldest.inode.names) > 0 {
			t.closeFile(oldest.inode)
		}
	}
}

func (t *Tree) closeFile(n *Inode) {
	f := n.file
	n.file = nil
	if f == nil || f.users > 0 {
		return
	}
	if f.idle != nil {
		t.idle.Remove(f.idle)
	}
	_ = unix.Close(f.FD)
}

// link names the inode itself, even a symlink, for calls that refuse O_PATH.
func (f *File) link() string { return "/proc/self/fd/" + strconv.Itoa(f.FD) }

// LinkTo gives the inode a name in the directory dir.
func (f *File) LinkTo(dir int, name string) error {
	// This saves a walk through /proc. Before Linux 6.10 it is root's, and others get ENOENT.
	if err := unix.Linkat(f.FD, "", dir, name, unix.AT_EMPTY_PATH); !errors.Is(err, unix.ENOENT) {
		return err
	}
	return unix.Linkat(unix.AT_FDCWD, f.link(), dir, name, unix.AT_SYMLINK_FOLLOW)
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(p []byte, offset int64) (done int, err error) {
	for done < len(p) {
		n, err := unix.Pread(f.FD, p[done:], offset+int64(done))
		if err != nil {
			return done, err
		} else if n == 0 {
			return done, io.EOF
		}
		done += n
	}
	return done, nil
}

// WriteAt implements io.WriterAt.
func (f *File) WriteAt(p []byte, offset int64) (done int, err error) {
	for done < len(p) {
		n, err := unix.Pwrite(f.FD, p[done:], offset+int64(done))
		if err != nil {
			return done, err
		}
		done += n
	}
	return done, nil
}

// Append writes as a descriptor with O_APPEND does, and returns the file's new size.
func (f *File) Append(p []byte) (done int, size int64, err error) {
	for done < len(p) {
		n, err := unix.Pwritev2(f.FD, [][]byte{p[done:]}, 0, unix.RWF_APPEND)
		if err != nil {
			return done, 0, err
		}
		done += n
	}
	var st unix.Stat_t
	err = unix.Fstat(f.FD, &st)
	return done, st.Size, err
}
