package baseline

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/past"
	"parallax/cow/internal/tree"
)

// links is a descriptor of the directory in which the store holds files by a second link, or 0.
type links int

func isGitObject(name string) bool {
	_, member, inGit := strings.Cut("/"+name, "/.git/")
	return inGit && past.IsGitObject(member) && !strings.Contains(member, "/tmp_") && !strings.Contains(member, "/.tmp")
}

// add links the file that has this number, and is called base in dir.
func (l links) add(dir int, base string, ino uint64) error {
	if l == 0 {
		return unix.ENOSPC
	}
	name := tree.LinkName(ino)
	if err := unix.Linkat(dir, base, int(l), name, 0); err != nil && !errors.Is(err, unix.EEXIST) {
		return err
	}
	var st unix.Stat_t
	if err := unix.Fstatat(int(l), name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil || st.Ino == ino {
		return err
	}
	return errors.Join(unix.ESTALE, l.remove(ino)) // the name has just been given to another file
}

// clone keeps a file that shares its blocks with src, where the filesystem can make one.
func (l links) clone(src *os.File) (ino uint64, _ error) {
	if l == 0 {
		return 0, unix.ENOSPC
	}
	fd, err := unix.Openat(int(l), ".", unix.O_RDWR|unix.O_TMPFILE|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if err := errors.Join(unix.IoctlFileClone(fd, int(src.Fd())), unix.Fstat(fd, &st)); err != nil {
		return 0, err
	}
	return st.Ino, errors.Join(unix.Fsync(fd), (&tree.File{FD: fd}).LinkTo(int(l), tree.LinkName(st.Ino)))
}

func (l links) open(ino uint64) (*os.File, error) {
	fd, err := unix.Openat(int(l), tree.LinkName(ino), unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	_ = unix.SetNonblock(fd, false) // or Go would try to poll it
	return os.NewFile(uintptr(fd), tree.LinkName(ino)), nil
}

func (l links) stat(ino uint64) (st unix.Stat_t, err error) {
	err = unix.Fstatat(int(l), tree.LinkName(ino), &st, unix.AT_SYMLINK_NOFOLLOW)
	return st, err
}

func (l links) linkInto(ino uint64, dir int, base string) error {
	return unix.Linkat(int(l), tree.LinkName(ino), dir, base, 0)
}

func (l links) remove(ino uint64) error {
	if err := unix.Unlinkat(int(l), tree.LinkName(ino), 0); l != 0 && !errors.Is(err, unix.ENOENT) {
		return err
	}
	return nil
}

func (l links) list() (numbers []uint64, _ error) {
	if l == 0 {
		return nil, nil
	}
	dir, err := os.Open(procPath(int(l)))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	for _, name := range names {
		if ino, notOurs := strconv.ParseUint(name, 10, 64); notOurs == nil {
			numbers = append(numbers, ino)
		}
	}
	return numbers, err
}

func (l links) sync() error {
	if l == 0 {
		return nil
	}
	return unix.Fsync(int(l))
}

// share holds n by a link. That moves its ctime, which history must not take for a hidden write.
func (c *comparison) share(n *node) bool {
	name := n.path()
	dir, base, err := c.disk.parent(name)
	if err != nil {
		return false
	}
	if before, err := c.disk.look(dir, base); err != nil || before.status != n.status {
		return false
	}
	_ = c.rec.Tree.Locked(func() error { // a closed store has no pins
		if t := c.rec.Tree; t.Pinned() {
			for _, inode := range t.WithNumber(n.ino) {
				t.PreserveTimes(inode)
			}
		}
		return nil
	})
	if c.links.add(dir, base, n.ino) != nil {
		return false
	}
	c.setContents(n, &contents{size: n.size, link: n.ino})
	now, err := c.disk.look(dir, base)
	if err == nil && now.stamp().Loose() == n.stamp().Loose() && now.mode == n.mode && now.ino == n.ino {
		c.vouch(n, &now)
		n.status = now.status
	}
	c.changed(n)
	c.review(n)
	c.rec.Log.Grown.Raise() // for an anchor that is later than the ctime
	return true
}
