package index

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"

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

// A database leaves all work to keepers. Badger meets an I/O error, a lack of descriptors
// and some damage by ending its process, which must not be the daemon.
type database struct {
	parent  *os.Root
	suspect atomic.Bool // it has failed, and is to be made anew

	mu     sync.RWMutex // held while a keeper is in use
	empty  bool
	cursor cursor
	spare  spare
}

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
	d.spare.end()
	keeper, err := start(d.parent, writerName)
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
	d.spare.end()
	d.empty, d.cursor = true, cursor{}
	d.suspect.Store(false)
	_ = d.parent.RemoveAll(indexDir) // if it stays, the next update replaces it
}
