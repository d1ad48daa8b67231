package workspace

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/config"
	"parallax/engine/internal/locate"
	"parallax/engine/internal/policy"
	"parallax/engine/internal/state"
)

// lockTimeout is how long to wait for another command, or for a daemon that is closing.
const lockTimeout = 10 * time.Second

// A Dir is the directory of a workspace, and the store's folder in it. Any parent can be renamed
// while it is open, and another project put at its path. So it holds descriptors, and asks the
// kernel whenever it needs a path.
type Dir struct {
	Top    *os.File // the directory itself, whatever is mounted over it later
	Folder *cow.Folder
	IsNew  bool // the store was made by this opening

	// These are set for a branch, whose files are not in Top.
	Origin *cow.Origin
	Branch *cow.BranchFiles
	base   *remoteBase

	root    *os.Root // the same directory as Top
	mode    Mode
	known   state.Known   // as of its opening
	pending []audit.Event // for the audit log, once it is open
	notify  func(string)
}

func openDir(root *os.Root, mode Mode, notify func(string)) (*Dir, error) {
	d := &Dir{root: root, mode: mode, known: state.Known{Path: root.Name()}, notify: notify}
	err := d.openFolder()
	if err == nil {
		d.Top, err = root.Open(".")
	}
	if err == nil {
		err = d.openBranch()
	}
	if err != nil {
		return nil, errors.Join(err, d.close())
	}
	return d, nil
}

// AwaitStore returns once no daemon has the store at path, whether or not this user knows it.
func AwaitStore(path string) error {
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	d := &Dir{root: root, mode: ForMount}
	d.Folder, err = cow.OpenFolder(root)
	if err == nil {
		err = d.lock()
	}
	return errors.Join(err, d.close())
}

// Notice tells the user of something that happened on the way.
func (d *Dir) Notice(format string, args ...any) { d.notify(fmt.Sprintf(format, args...)) }

// Path returns where the workspace is now.
func (d *Dir) Path() string {
	if d.Top == nil {
		return d.known.Path
	}
	path, exists := pathOf(d.Top)
	if !exists {
		return d.known.Path
	}
	return path
}

// pathOf returns where an open directory is now, unless it has been removed.
func pathOf(dir *os.File) (path string, exists bool) {
	path, err := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", dir.Fd()))
	return path, err == nil && strings.HasPrefix(path, "/") && !removed(dir, path)
}

// removed does not go by the kernel's suffix alone, as a name may end like that.
func removed(dir *os.File, path string) bool {
	var st unix.Stat_t
	return strings.HasSuffix(path, " (deleted)") && (unix.Fstat(int(dir.Fd()), &st) != nil || st.Nlink == 0)
}

// lock waits for the store. A command gives way to a daemon that has mounted it.
func (d *Dir) lock() error {
	for deadline := time.Now().Add(lockTimeout); ; time.Sleep(10 * time.Millisecond) {
		if err := d.Folder.Lock(); !errors.Is(err, cow.ErrLocked) || time.Now().After(deadline) {
			return err
		}
		if _, err := locate.MountAt(d.Path()); err == nil && d.mode == ForCommand {
			return apierror.ErrOvertaken
		}
	}
}

// UndoGitClean puts back what "git clean" has removed from the store's folder. It leaves a file
// that is missing on its own: that is for verification to report.
func (d *Dir) UndoGitClean() error {
	if !d.Folder.Swept() {
		return nil
	}
	_, err := d.Folder.PutBack(audit.FileName, config.FileName, policy.FileName)
	return err
}

// Covered returns the tree beneath the mount. For a branch, it has only the store.
func (d *Dir) Covered() *os.Root { return d.root }

// ReadSmall reads a regular file of the covered tree, and never waits for a pipe.
func (d *Dir) ReadSmall(name string) ([]byte, error) {
	const limit = 4 << 20
	file, err := d.openRegular(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, limit+1))
	if len(text) > limit {
		return nil, fmt.Errorf("%s is larger than 4 MiB", name)
	}
	return text, err
}

func (d *Dir) openRegular(name string) (io.ReadCloser, error) {
	if d.Branch != nil {
		return d.Branch.Open(name)
	}
	file, err := d.root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(err, fmt.Errorf("%s is not a regular file", name), file.Close())
	}
	return file, nil
}

func (d *Dir) close() (err error) {
	if d.Folder != nil {
		err = d.Folder.Close()
	}
	if d.Top != nil {
		err = errors.Join(err, d.Top.Close())
	}
	return errors.Join(err, d.closeBranch(), d.root.Close())
}
