package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// How many entries a session can have at once directly in a sharedTmp.
const (
	spareDirs  = 32
	spareFiles = 96
)

// A sharedTmp gives a session without namespaces entries of its own in the real /tmp, where
// Landlock allows it nothing. The broker makes, moves and removes them.
//
// Landlock's rules follow inodes. So a new entry is a spare one that has a rule and is moved into
// place, after which the session uses it unaided. Removing it makes it a spare again.
//
// Only the broker's loop calls its methods.
type sharedTmp struct {
	spares      scratch
	dir         string
	dirs, files []string       // the spare ones, of which a file may still be open
	names       map[string]int // the session's entries, each held open so that no other file gets its inode
	retired     int
}

// newSharedTmp adds the spares to a plan.
func newSharedTmp(p *plan, dir, workspace string) (t *sharedTmp, err error) {
	t = &sharedTmp{dir: dir, names: map[string]int{}}
	if t.spares, err = scratchIn(dir, workspace); err != nil {
		return nil, err
	}
	err = errors.Join(os.Mkdir(t.spares.claims(), 0o700), os.Mkdir(t.spares.inScratch(ownFolders["/tmp"]), 0o700))
	for i := range spareDirs + spareFiles {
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

// close takes all that the session has left out of /tmp.
func (t *sharedTmp) close(notice func(string)) error {
	for path := range t.names {
		if t.owns(path) {
			_ = t.spares.takeBack(path) // at worst it stays, as without a sandbox
			t.forget(path)
		}
	}
	return t.spares.end(notice)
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

// holds reports whether a path lies at or below one of the session's entries.
func (t *sharedTmp) holds(path string) bool {
	if t == nil || len(t.names) == 0 {
		return false
	}
	for path = filepath.Clean(path); len(path) > 1; path = filepath.Dir(path) {
		if entry := t.entry(path); entry != "" {
			return t.owns(entry)
		}
	}
	return false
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
		t.spares.disclaim(path)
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
	case c.op == opUnlink || c.op == opRmdir:
		if err := t.mayRemove(path, c.op == opRmdir); err != nil {
			return err
		}
		return t.retire(path)
	}
	return errProceed
}

// take moves a spare to a name. If somebody has that, it leaves the call to the kernel.
func (t *sharedTmp) take(spares *[]string, i int, path string) error {
	fd, err := openPlain((*spares)[i])
	if err != nil {
		return err
	}
	t.spares.claim(path, fd)
	if err = unix.Renameat2(unix.AT_FDCWD, (*spares)[i], unix.AT_FDCWD, path, unix.RENAME_NOREPLACE); err != nil {
		_ = unix.Close(fd) // it is an O_PATH
		return orProceed(err)
	}
	*spares, t.names[path] = slices.Delete(*spares, i, i+1), fd
	return unix.UtimesNano(pathOf(fd), nil)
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
	} else if err := t.take(&t.dirs, 0, path); err != nil {
		return err
	}
	return unix.Chmod(pathOf(t.names[path]), c.mode&^c.umask()&0o1777)
}

func (t *sharedTmp) create(c *fileCall, path string) error {
	if _, err := os.Lstat(path); err == nil {
		return errProceed
	}
	i := slices.IndexFunc(t.files, emptyIfUnused)
	if i < 0 {
		return unix.EDQUOT
	} else if err := t.take(&t.files, i, path); err != nil {
		return err
	}
	fd, err := unix.Open(pathOf(t.names[path]), c.flags&^(unix.O_CREAT|unix.O_EXCL|unix.O_NOFOLLOW)|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if err := unix.Fchmod(fd, c.mode&^c.umask()&0o777); err != nil {
		return err
	}
	return c.handOver(fd)
}

// emptyIfUnused reports whether nobody has a file open or mapped, which is when the kernel grants a lease.
func emptyIfUnused(path string) bool {
	_ = unix.Chmod(path, 0o600) // or else the open fails
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_WRLCK); err != nil {
		return false
	}
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK)
	return err == nil && unix.Ftruncate(fd, 0) == nil
}

func (t *sharedTmp) isDir(path string) bool {
	var st unix.Stat_t
	return unix.Fstat(t.names[path], &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR
}

// mayRemove fails as unlink or rmdir would.
func (t *sharedTmp) mayRemove(path string, asDir bool) error {
	switch isDir := t.isDir(path); {
	case isDir && !asDir:
		return unix.EISDIR
	case !isDir && asDir:
		return unix.ENOTDIR
	case !isDir:
		return nil
	}
	dir, err := os.Open(pathOf(t.names[path]))
	if err != nil {
		return err
	}
	defer dir.Close()
	if _, err := dir.Readdirnames(1); !errors.Is(err, io.EOF) {
		return unix.ENOTEMPTY
	}
	return nil
}

// retire makes an entry a spare again.
func (t *sharedTmp) retire(path string) error {
	t.retired++
	spare := filepath.Join(t.spares.path, fmt.Sprint("retired-", t.retired))
	if err := unix.Rename(path, spare); err != nil {
		return err
	}
	if t.isDir(path) {
		t.dirs = append(t.dirs, spare)
	} else {
		t.files = append(t.files, spare)
		emptyIfUnused(spare)
	}
	t.forget(path)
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
	case t.owns(to):
		return t.replace(c, from, to)
	}
	t.spares.claim(to, t.names[from])
	if err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE); err != nil {
		return orProceed(err)
	}
	t.names[to] = t.names[from]
	delete(t.names, from)
	t.spares.disclaim(from)
	return nil
}

func (t *sharedTmp) replace(c *fileCall, from, to string) error {
	if c.flags != 0 {
		return unix.EEXIST
	} else if from == to {
		return nil
	} else if err := t.mayRemove(to, t.isDir(from)); err != nil {
		return err
	} else if err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_EXCHANGE); err != nil {
		return err
	}
	t.names[from], t.names[to] = t.names[to], t.names[from]
	t.spares.claim(to, t.names[to])
	return t.retire(from)
}
