package index

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/wire"
)

// Badger writes through sparse mappings, and dies of SIGBUS on a full disk. With
// less room than this, snapshots simply stay in memory.
const (
	minFreeBytes  = 256 << 20
	minFreeInodes = 64
)

// ErrDamaged reports that the index cannot be used.
var ErrDamaged = errors.New("the index of snapshots is damaged")

var errStale = errors.New("it is not as its last update left it")

const indexDir = "index"

// A database starts a keeper for each use. Badger meets an I/O error, a lack of descriptors
// and some damage by ending its process, which must not be the daemon.
type database struct {
	parent  *os.Root
	suspect atomic.Bool // it has failed, and is to be made anew

	mu     sync.RWMutex // held for the life of a keeper
	empty  bool
	cursor cursor
}

// A child is a running keeper. One goroutine starts and ends it.
type child struct {
	cmd       *exec.Cmd
	in        io.WriteCloser
	out       io.Reader
	complaint bytes.Buffer
}

func (d *database) start(name string) (_ *child, err error) {
	dir, err := d.parent.Open(".")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	c := &child{}
	c.cmd = &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{name}, Dir: "/", ExtraFiles: []*os.File{dir}, Stderr: &c.complaint,
		// It must not outlive the store's lock, nor hear a Ctrl-C that its parent takes in good order.
		SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true},
	}
	var inErr, outErr error
	c.in, inErr = c.cmd.StdinPipe()
	c.out, outErr = c.cmd.StdoutPipe()
	c.cmd.Err = cmp.Or(inErr, outErr) // with which Start closes the other pipe, and fails
	runtime.LockOSThread()            // the signal comes with the end of this thread
	if err := c.cmd.Start(); err != nil {
		runtime.UnlockOSThread()
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return c, nil
}

// end waits for the keeper, and explains its failure or the given one.
func (c *child) end(failure error) error {
	defer runtime.UnlockOSThread()
	_ = c.in.Close() // its exit status tells more
	if err := cmp.Or(c.cmd.Wait(), failure); err != nil {
		line, _, _ := bytes.Cut(c.complaint.Bytes(), []byte("\n"))
		return fmt.Errorf("%w: %w: %s", ErrDamaged, err, line)
	}
	return nil
}

// A reading puts any number of questions to one keeper, which it starts for the first.
// Until it is closed, its goroutine must take no lock of the store's but those of the index and the journal.
type reading struct {
	*database
	keeper *child
}

// ask also makes sure that the index is whole, and has the lists up to a position.
func (r *reading) ask(listed int64, q question) (pairs, error) {
	if r.keeper != nil {
		return r.exchange(q)
	}
	r.mu.RLock()
	if r.empty || r.suspect.Load() || r.cursor.Listed.end() < listed {
		r.mu.RUnlock()
		return nil, ErrUnavailable
	}
	want := r.cursor
	cursors, err := r.begin()
	if err == nil && !cursors.are(&want) {
		err = r.fail(errStale)
	}
	if err != nil {
		return nil, err
	}
	return r.exchange(q)
}

// begin takes over the shared lock, and returns what is in cursorSpan.
func (r *reading) begin() (_ pairs, err error) {
	if r.keeper, err = r.start(readerName); err != nil {
		r.mu.RUnlock()
		return nil, err
	}
	return r.exchange(question{cursorSpan})
}

func (r *reading) exchange(q question) (found pairs, _ error) {
	err := send(r.keeper.in, &q)
	if err == nil {
		err = receive(r.keeper.out, &found)
	}
	if err != nil {
		return nil, r.fail(err)
	}
	return found, nil
}

// fail closes the reading, and leaves the index to be made anew.
func (r *reading) fail(cause error) error {
	r.suspect.Store(true)
	return cmp.Or(r.end(cause), cause)
}

func (r *reading) end(failure error) error {
	keeper := r.keeper
	if keeper == nil {
		return nil
	}
	r.keeper = nil
	defer r.mu.RUnlock()
	return keeper.end(failure)
}

// Close ends the keeper. A later question starts another.
func (r *reading) Close() { _ = r.end(nil) } // its answers were whole

// load reads the cursor of an index that an earlier process left, if there is one of this version.
func (d *database) load() (found bool, _ error) {
	if _, err := d.parent.Lstat(indexDir); err != nil {
		return false, nil //nolint:nilerr // there is none
	}
	r := &reading{database: d}
	defer r.Close()
	d.mu.RLock()
	cursors, err := r.begin()
	switch {
	case err != nil:
		return false, err
	case len(cursors) != 1:
		return false, ErrDamaged
	case cursors[0].Key != cursorKey:
		return false, nil
	}
	err = wire.Decode([]byte(cursors[0].Value), &d.cursor)
	return err == nil, err
}

// covered returns the cursor.
func (d *database) covered() cursor {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.cursor
}

func (d *database) hasRoom() bool {
	dir, err := d.parent.Open(".")
	if err != nil {
		return false
	}
	defer dir.Close()
	var fs unix.Statfs_t
	return unix.Fstatfs(int(dir.Fd()), &fs) == nil &&
		fs.Bavail*uint64(fs.Bsize) >= minFreeBytes && (fs.Files == 0 || fs.Ffree >= minFreeInodes)
}

func (d *database) apply(u *update) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	u.Anew, u.Before = u.Anew || d.empty, d.cursor
	keeper, err := d.start(writerName)
	if err != nil {
		return err
	}
	if err := keeper.end(send(keeper.in, u)); err != nil {
		d.suspect.Store(true)
		return err
	}
	if u.Anew {
		d.suspect.Store(false)
	}
	d.empty, d.cursor = false, u.After
	return nil
}

func (d *database) drop() {
	d.empty, d.cursor = true, cursor{}
	d.suspect.Store(false)
	_ = d.parent.RemoveAll(indexDir) // if it stays, the next update replaces it
}
