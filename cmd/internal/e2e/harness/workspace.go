// Package harness gives a test a scratch project, runs parallax and other
// processes on it, and leaves nothing behind.
//
// Its methods end the test when they fail, so they belong on the test's own
// goroutine unless they say otherwise.
package harness

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"parallax/cmd/internal/e2e/manifest"
)

// hangTimeout is how long a test may make no progress before it counts as hung.
// On a busy machine, one install inside a test can take over three minutes.
const hangTimeout = 8 * time.Minute

var keep = flag.Bool("keep", false, "keep the scratch folder of a failed test")

// Workspace is a project directory with a home and a state folder of its own.
type Workspace struct {
	Scratch string   // holds all the rest, and whatever must lie outside the project
	Dir     string   // the project
	Plain   string   // an empty directory that is never mounted, for an oracle
	Env     []string // of every process started; a later setting wins

	// FileLimit, unless 0, is the hard RLIMIT_NOFILE of later mounts.
	FileLimit int

	t           *testing.T
	watchdog    *time.Timer
	workers     []*Worker
	started     int               // workers so far, to name the next
	last        manifest.Manifest // what the kernel was last asked about
	once        []string          // added to Env for the next process
	diskOptions string            // for mounting the disk of UseDisk
	hasStore    bool
	isBranch    bool            // it may be erased
	inner       []string        // mounts that lie beneath the project's
	tolerated   []string        // words that the daemon's log may hold
	reported    map[string]bool // lines of that log

	mu     sync.Mutex // the watchdog reaches the daemon too
	daemon *daemon
}

// New returns an empty, unmounted project. When the test ends, it is unmounted,
// and its audit chain and the daemon's log must be clean.
func New(t *testing.T) *Workspace {
	t.Helper()
	unix.Umask(0o022)
	w := &Workspace{t: t, reported: map[string]bool{}}

	// Not t.TempDir, which would be removed even through a mount that is stuck.
	scratch, err := os.MkdirTemp("", "parallax-e2e-")
	w.Check(err)
	w.Scratch, err = filepath.EvalSymlinks(scratch)
	w.Check(err)
	w.watchdog = time.AfterFunc(hangTimeout, w.hung)
	t.Cleanup(w.remove)
	t.Cleanup(w.finish)

	w.Dir, w.Plain = w.Outside("project"), w.Outside("plain")
	for _, dir := range []string{w.Dir, w.Plain, w.Outside("home"), w.Outside("tmp")} {
		w.Check(os.Mkdir(dir, 0o755))
	}
	w.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + w.Outside("home"),
		"XDG_STATE_HOME=" + w.Outside("state"),
		"TMPDIR=" + w.Outside("tmp"),
		"LC_ALL=C",
		"PARALLAX_REVIVE=0", // so that a test has time to look at a dead mount
		"GORACE=atexit_sleep_ms=0",
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_CONFIG_COUNT=2",
		"GIT_CONFIG_KEY_0=init.defaultBranch", "GIT_CONFIG_VALUE_0=main",
		"GIT_CONFIG_KEY_1=maintenance.auto", "GIT_CONFIG_VALUE_1=false",
	}
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		w.Env = append(w.Env, role+"_NAME=Test", role+"_EMAIL=test@example.invalid", role+"_DATE=2020-01-01T00:00:00Z")
	}
	if dir := os.Getenv("GOCOVERDIR"); dir != "" {
		w.Env = append(w.Env, "GOCOVERDIR="+dir)
	}
	return w
}

// Path returns the absolute path of a name in the project.
func (w *Workspace) Path(name string) string { return filepath.Join(w.Dir, name) }

// Outside returns the absolute path of a name beside the project.
func (w *Workspace) Outside(name string) string { return filepath.Join(w.Scratch, name) }

// MoveTo renames the project, or a parent of it, and follows it there. Both names lie in the scratch folder.
func (w *Workspace) MoveTo(from, to string) {
	w.t.Helper()
	w.Check(os.MkdirAll(filepath.Dir(w.Outside(to)), 0o755))
	w.Check(os.Rename(w.Outside(from), w.Outside(to)))
	w.Dir = w.Outside(to) + strings.TrimPrefix(w.Dir, w.Outside(from))
}

// Another returns a second project in this scratch folder, with the same home and state folder.
func (w *Workspace) Another(name string) *Workspace {
	w.t.Helper()
	w.Check(os.MkdirAll(w.Outside(name), 0o755))
	return w.at(w.Outside(name))
}

func (w *Workspace) at(dir string) *Workspace {
	other := &Workspace{
		Scratch: w.Scratch, Dir: dir, Plain: w.Plain, Env: w.Env,
		t: w.t, watchdog: w.watchdog, reported: w.reported, tolerated: w.tolerated,
	}
	w.t.Cleanup(func() { other.abort(false) })
	w.t.Cleanup(other.finish)
	return other
}

// Check ends the test on an error.
func (w *Workspace) Check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// MountTmpfs mounts a tmpfs on a folder of the project. It needs root.
func (w *Workspace) MountTmpfs(name string) {
	w.t.Helper()
	w.Check(unix.Mount("tmpfs", w.Path(name), "tmpfs", 0, "size=16m,mode=755"))
	w.inner = append(w.inner, w.Path(name))
}

// UnmountInner takes away what MountTmpfs has mounted, which must still be there.
func (w *Workspace) UnmountInner() {
	w.t.Helper()
	for _, dir := range slices.Backward(w.inner) {
		if err := unix.Unmount(dir, unix.MNT_DETACH); err != nil {
			w.t.Errorf("unmount %s: %v", dir, err)
		}
	}
	w.inner = nil
}

func (w *Workspace) progress() { w.watchdog.Reset(hangTimeout) }

func (w *Workspace) hung() {
	w.t.Errorf("no progress for %v: ending the daemon", hangTimeout)
	w.abort(true)
}

// finish ends the test as a user would, and checks what holds after every test.
func (w *Workspace) finish() {
	if w.Mounted() {
		w.Unmount()
	}
	if _, err := os.Stat(w.Dir); err != nil && w.isBranch {
		return
	}
	if w.hasStore && !w.t.Failed() {
		w.Verify()
	}
}

// remove cleans up whatever finish could not.
func (w *Workspace) remove() {
	w.abort(false)
	w.abortBranches()
	for _, p := range w.workers {
		p.kill()
	}
	w.watchdog.Stop()
	w.checkLog()
	if w.t.Failed() {
		w.t.Logf("the daemon's log:\n%s", w.log())
	}
	w.UnmountInner()

	mounts, err := mountinfo.GetMounts(mountinfo.PrefixFilter(w.Scratch))
	if err != nil || len(mounts) > 0 {
		w.t.Errorf("leaving %s, which has %d mounts (%v)", w.Scratch, len(mounts), err)
		return
	}
	if *keep && w.t.Failed() {
		w.t.Logf("keeping %s", w.Scratch)
		return
	}
	// WalkDir calls this before it reads the directory, and follows no symlink.
	_ = filepath.WalkDir(w.Scratch, func(path string, d fs.DirEntry, _ error) error {
		if d != nil && d.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	w.Check(os.RemoveAll(w.Scratch))
}
