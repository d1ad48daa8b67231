package fusefs

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"parallax/fusefs/internal/ops"
)

// Why a mount cannot be reached by any path.
var (
	ErrGone    = errors.New("the mount is no longer there")
	ErrCovered = errors.New("another mount lies over it")
)

// An Entry is a mount of ours in the mount table. A parent of its directory can be
// renamed at any time, so its methods find it anew, and never go by Dir.
type Entry struct {
	Dir    string // when the table was read
	Folder string // of the workspace, which Dir shows: "/" unless it is a bind mount

	ID     int
	Device uint64
	Source string
}

// Table lists the mounts, live and dead, the oldest first.
func Table() ([]Entry, error) {
	mounts, err := mountinfo.GetMounts(mountinfo.FSTypeFilter(Type))
	var table []Entry
	for _, m := range mounts {
		table = append(table, Entry{m.Mountpoint, m.Root, m.ID, unix.Mkdev(uint32(m.Major), uint32(m.Minor)), m.Source})
	}
	return table, err
}

// Find returns the newest mount that passes a test, or ErrGone.
func Find(test func(Entry) bool) (Entry, error) {
	table, err := Table()
	if err != nil {
		return Entry{}, err
	}
	for _, e := range slices.Backward(table) {
		if test(e) {
			return e, nil
		}
	}
	return Entry{}, ErrGone
}

// Current returns the entry as it is now. The kernel uses ids and devices again, but
// not for the same store while that is locked.
func (e Entry) Current() (Entry, error) {
	return Find(func(now Entry) bool { return now.ID == e.ID && now.Device == e.Device && now.Source == e.Source })
}

// Hidden reports whether Dir leads elsewhere, as under a later mount on it or on a parent.
func (e Entry) Hidden() bool {
	device, err := deviceAt(unix.AT_FDCWD, e.Dir)
	return err == nil && device != e.Device || errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR)
}

// deviceAt asks for no field, which sends the filesystem no request.
func deviceAt(dir int, name string) (uint64, error) {
	var st unix.Statx_t
	err := unix.Statx(dir, name, unix.AT_SYMLINK_NOFOLLOW|unix.AT_STATX_DONT_SYNC, 0, &st)
	return unix.Mkdev(st.Dev_major, st.Dev_minor), err
}

// Reach calls use with a path to this very mount, which holds whatever is renamed
// meanwhile: it goes through a descriptor of the parent, and a mount point keeps its name.
func (e Entry) Reach(use func(path string) error) error {
	parent, base, err := e.openParent()
	for tries := 3; err != nil && tries > 0; tries-- { // it may have moved since the table was read
		parent, base, err = e.openParent()
	}
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", parent, base))
}

func (e Entry) openParent() (parent int, base string, err error) {
	now, err := e.Current()
	if err != nil {
		return -1, "", err
	}
	parent, err = unix.Open(filepath.Dir(now.Dir), unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, "", fmt.Errorf("reach %s: %w", now.Dir, err)
	}
	base = filepath.Base(now.Dir)
	device, err := deviceAt(parent, base)
	if err == nil && device == e.Device {
		return parent, base, nil
	}
	_ = unix.Close(parent) // it was only looked into
	if err == nil || errors.Is(err, unix.ENOENT) {
		err = ErrCovered
	}
	return -1, "", fmt.Errorf("reach %s: %w", now.Dir, err)
}

// Ping calls the daemon through its mount, which is the one way to it that nobody can
// delete. It hands a word to Options.Ping, and waits for as long as the daemon takes.
// A dead mount fails with ENOTCONN or ECONNABORTED.
func (e Entry) Ping(word string) error {
	return e.Reach(func(path string) error {
		_, err := unix.Lgetxattr(path, ops.PingPrefix+word, nil)
		return err
	})
}
