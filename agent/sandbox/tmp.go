package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// The limits of a sharedTmp.
const (
	spareDirs     = 48
	sparePrograms = 16
	maxTmpFiles   = 4096
)

// A sharedTmp gives a session without namespaces entries of its own in the real /tmp, where
// Landlock allows it nothing. The broker makes, opens and removes them.
//
// Landlock's rules follow inodes. So a new directory is a spare one that has a rule and is moved
// into place, after which the broker has no part in what happens inside. A file that may
// be run later is a spare one too, while those last.
//
// Only the broker's loop calls its methods.
type sharedTmp struct {
	spares      scratch
	dir         string
	dirs, files []string       // the spare ones
	names       map[string]int // the session's entries, each held open so that no other file gets its inode
}

// newSharedTmp adds the spares to a plan.
func newSharedTmp(p *plan) (t *sharedTmp, err error) {
	t = &sharedTmp{dir: resolve("/tmp"), names: map[string]int{}}
	if t.spares, err = scratchIn(t.dir); err != nil {
		return nil, err
	}
	for i := range spareDirs + sparePrograms {
		path := filepath.Join(t.spares.path, strconv.Itoa(i))
		if i < spareDirs {
			t.dirs, err = append(t.dirs, path), errors.Join(err, os.Mkdir(path, 0o700))
		} else {
			t.files, err = append(t.files, path), errors.Join(err, unix.Mknod(path, unix.S_IFREG|0o600, 0))
		}
		p.grants = append(p.grants, grant{path, i < spareDirs, own})
	}
	if err != nil {
		return nil, errors.Join(err, t.spares.remove())
	}
	return t, nil
}

// close removes all that the session has left.
func (t *sharedTmp) close() error {
	for path := range t.names {
		if t.owns(path) {
			_ = os.Rename(path, filepath.Join(t.spares.tmp(), filepath.Base(path))) // at worst it stays, as without a sandbox
			t.forget(path)
		}
	}
	return t.spares.remove()
}

func sameFile(a, b *unix.Stat_t) bool { return a.Dev == b.Dev && a.Ino == b.Ino }

func (t *sharedTmp) owns(path string) bool {
	var held, now unix.Stat_t
	fd, taken := t.names[path]
	if taken && (unix.Fstat(fd, &held) != nil || unix.Lstat(path, &now) != nil || !sameFile(&held, &now)) {
		t.forget(path) // the user has removed or replaced it
		return false
	}
	return taken
}

// has reports whether a file is one of the session's entries.
func (t *sharedTmp) has(file *unix.Stat_t) bool {
	if t == nil {
		return false
	}
	for _, fd := range t.names {
		if held := new(unix.Stat_t); unix.Fstat(fd, held) == nil && sameFile(held, file) {
			return true
		}
	}
	return false
}

func (t *sharedTmp) forget(path string) {
	if fd, taken := t.names[path]; taken {
		_ = unix.Close(fd) // it is an O_PATH
		delete(t.names, path)
	}
}

// entry returns the clean form of a path that names an entry of /tmp, or else "".
func (t *sharedTmp) entry(path string) string {
	if !strings.HasPrefix(path, "/tmp/") && !strings.HasPrefix(path, t.dir+"/") {
		return ""
	}
	if dir, name := filepath.Split(filepath.Clean(path)); (dir == "/tmp/" || dir == t.dir+"/") && !strings.Contains(path, "/../") {
		return filepath.Join(t.dir, name)
	}
	return ""
}

// serve returns errProceed for a call that is none of its business.
func (t *sharedTmp) serve(c *fileCall, path, to string) error {
	path, to = t.entry(path), t.entry(to)
	if c.op == opRename {
		return t.rename(c, path, to)
	} else if path == "" {
		return errProceed
	}
	switch ours := t.owns(path); {
	case !ours && c.op == opMkdir:
		return t.mkdir(c, path)
	case !ours && c.op == opOpen && c.flags&unix.O_CREAT != 0:
		return t.create(c, path)
	case !ours:
		return errProceed
	case c.op == opOpen && c.flags&unix.O_EXCL == 0:
		return c.open(pathOf(t.names[path]), c.flags&^(unix.O_CREAT|unix.O_NOFOLLOW))
	case c.op == opTruncate:
		return unix.Truncate(pathOf(t.names[path]), c.length)
	case c.op == opUnlink:
		defer t.owns(path)
		return unix.Unlink(path)
	case c.op == opRmdir:
		return t.rmdir(path)
	}
	return errProceed
}

// take moves a spare to a name. If somebody has that, it leaves the call to the kernel.
func (t *sharedTmp) take(spares *[]string, path string, mode uint32) error {
	spare := (*spares)[len(*spares)-1]
	fd, err := openPlain(spare)
	if err != nil {
		return err
	}
	if err = unix.Renameat2(unix.AT_FDCWD, spare, unix.AT_FDCWD, path, unix.RENAME_NOREPLACE); err != nil {
		_ = unix.Close(fd) // it is an O_PATH
		return orProceed(err)
	}
	*spares, t.names[path] = (*spares)[:len(*spares)-1], fd
	return errors.Join(unix.Chmod(pathOf(fd), mode), unix.UtimesNano(pathOf(fd), nil))
}

func orProceed(err error) error {
	if errors.Is(err, unix.EEXIST) {
		return errProceed
	}
	return err
}

func (t *sharedTmp) mkdir(c *fileCall, path string) error {
	if _, err := os.Lstat(path); err == nil {
		return errProceed
	} else if len(t.dirs) == 0 {
		return unix.EDQUOT
	}
	return t.take(&t.dirs, path, c.mode&^c.umask()&0o1777)
}

// create saves the spares for what may become a program. What mkstemp makes seldom does.
func (t *sharedTmp) create(c *fileCall, path string) error {
	mode, flags := c.mode&^c.umask()&0o777, c.flags&^(unix.O_CREAT|unix.O_EXCL|unix.O_NOFOLLOW)
	if len(t.names) >= maxTmpFiles {
		return unix.EDQUOT
	}
	spares := &t.files
	if mayRun := c.mode&0o111 != 0 || c.flags&unix.O_EXCL == 0; !mayRun || len(t.files) == 0 {
		plain := filepath.Join(t.spares.path, "plain")
		if err := unix.Mknod(plain, unix.S_IFREG|0o600, 0); err != nil && !errors.Is(err, unix.EEXIST) {
			return err
		}
		spares = &[]string{plain}
	}
	if err := t.take(spares, path, 0o600); err != nil {
		return err
	}
	fd, err := unix.Open(pathOf(t.names[path]), flags|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if err := unix.Fchmod(fd, mode); err != nil {
		return err
	}
	return c.handOver(fd)
}

// rmdir makes the directory a spare again.
func (t *sharedTmp) rmdir(path string) error {
	dir, err := os.OpenFile(pathOf(t.names[path]), os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer dir.Close()
	if _, err := dir.Readdirnames(1); !errors.Is(err, io.EOF) {
		return unix.ENOTEMPTY
	}
	spare := filepath.Join(t.spares.path, fmt.Sprint("again", len(t.dirs)))
	if err := unix.Rename(path, spare); err != nil {
		return err
	}
	t.forget(path)
	t.dirs = append(t.dirs, spare)
	return nil
}

// rename treats /tmp as a filesystem of its own, so that mv copies what enters or leaves it.
func (t *sharedTmp) rename(c *fileCall, from, to string) error {
	ours := from != "" && t.owns(from)
	switch {
	case !ours && (from != "" || to == ""):
		return errProceed
	case !ours || to == "":
		return unix.EXDEV
	case c.flags&^unix.RENAME_NOREPLACE != 0:
		return unix.EINVAL
	case from == to:
		return nil
	}
	flags := uint(c.flags)
	if !t.owns(to) {
		flags = unix.RENAME_NOREPLACE
	}
	if err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, flags); err != nil {
		return orProceed(err)
	}
	t.forget(to)
	t.names[to] = t.names[from]
	delete(t.names, from)
	return nil
}
