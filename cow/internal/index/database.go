package index

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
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

const indexDir = "index"

// A database starts a keeper for each use. Badger meets an I/O error, a lack of descriptors
// and some damage by ending its process, which must not be the daemon. Uses are rare.
type database struct {
	parent *os.Root

	mu    sync.Mutex
	empty bool
}

func (x *database) ask(q *question) (a answer, err error) {
	dir, err := x.parent.Open(".")
	if err != nil {
		return a, err
	}
	defer dir.Close()
	var complaint bytes.Buffer
	keeper := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{keeperName}, Dir: "/", ExtraFiles: []*os.File{dir},
		Stdin: bytes.NewReader(wire.Append(nil, q)), Stderr: &complaint,
		// It must not outlive the store's lock, nor hear a Ctrl-C that its parent takes in good order.
		SysProcAttr: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true},
	}
	runtime.LockOSThread() // the signal comes with the end of this thread
	defer runtime.UnlockOSThread()
	out, err := keeper.Output()
	if err == nil {
		err = wire.Decode(out, &a)
	}
	if err != nil {
		line, _, _ := bytes.Cut(complaint.Bytes(), []byte("\n"))
		return a, fmt.Errorf("%w: %w: %s", ErrDamaged, err, line)
	}
	return a, nil
}

// read returns the cursor, and up to limit snapshots from one id down to another.
func (x *database) read(from, firstID uint64, limit int) (answer, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.empty {
		return answer{}, nil
	}
	return x.ask(&question{From: from, FirstID: firstID, Limit: limit})
}

func (x *database) exists() bool {
	_, err := x.parent.Lstat(indexDir)
	return err == nil
}

func (x *database) hasRoom() bool {
	dir, err := x.parent.Open(".")
	if err != nil {
		return false
	}
	defer dir.Close()
	var fs unix.Statfs_t
	return unix.Fstatfs(int(dir.Fd()), &fs) == nil &&
		fs.Bavail*uint64(fs.Bsize) >= minFreeBytes && (fs.Files == 0 || fs.Ffree >= minFreeInodes)
}

// put adds snapshots, and deletes those before firstID. With anew, it keeps nothing else.
func (x *database) put(batch []Snapshot, firstID uint64, cursor Cursor, anew bool) (stored bool, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.hasRoom() {
		return false, nil
	}
	_, err = x.ask(&question{Write: true, Anew: anew || x.empty, FirstID: firstID, Batch: batch, Cursor: cursor})
	if err == nil {
		x.empty = false
	}
	return err == nil, err
}

func (x *database) drop() {
	x.empty = true
	_ = x.parent.RemoveAll(indexDir) // if it stays, the next put replaces it
}
