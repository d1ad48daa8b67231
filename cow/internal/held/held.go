// Package held owns the deleted files that history keeps: their names, their size, and their removal.
//
// A held file is the deleted inode itself, moved into a directory of the store that is called a
// shelf. Its path, such as "/1f3a/7", is never used again.
package held

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/folder"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/task"
	"parallax/cow/internal/tree"
)

const shelfSize = 4096

// Files are the held files of one store. Methods that take or return a part of the tree need its lock.
type Files struct {
	// Size is the room that they take, as far as it has been counted.
	Size atomic.Int64
	// Added is raised for each one that is ready for its digest.
	Added task.Signal

	folder  *folder.Folder
	tree    *tree.Tree
	journal *journal.Journal
	blobs   *blobs.Store
	tasks   *task.Group

	// The tree's lock guards these.
	shelf   *tree.Inode // that is being filled
	used    int
	awaited map[*tree.Inode]bool // files that get their digests once nobody uses them

	copied  atomic.Bool // one is a copy, and may not be on the disk
	syncing sync.Mutex
}

// New starts with no shelf.
func New(f *folder.Folder, t *tree.Tree, j *journal.Journal, b *blobs.Store, tasks *task.Group) *Files {
	h := &Files{Added: task.NewSignal(), folder: f, tree: t, journal: j, blobs: b, tasks: tasks, awaited: map[*tree.Inode]bool{}}
	t.OnDrop(h.dropped)
	return h
}

// NewName returns the name for the next file.
func (h *Files) NewName() (tree.Name, error) {
	if h.shelf == nil || h.used == shelfSize {
		shelf, err := h.newShelf()
		if err != nil {
			return tree.Name{}, fmt.Errorf("make room for deleted files: %w", err)
		}
		h.LeaveShelf()
		h.folder.Monitor.Add(folder.HeldDir + h.tree.Path(shelf))
		h.shelf = shelf
	}
	h.used++
	return tree.Name{Dir: h.shelf, Base: strconv.Itoa(h.used)}, nil
}

// newShelf always makes a new directory, so that no name is used twice even if the journal has lost its tail.
func (h *Files) newShelf() (dir *tree.Inode, err error) {
	err = h.tree.With(h.tree.Held, tree.Locate, func(top *tree.File) error {
		for pos := h.journal.End(); ; pos++ {
			dir, err = h.tree.Make(top, strconv.FormatInt(pos, 16), tree.Spec{Mode: unix.S_IFDIR | 0o700}, new(unix.Stat_t))
			if !errors.Is(err, unix.EEXIST) {
				return err
			}
		}
	})
	return dir, err
}

// LeaveShelf makes the next file go to a new shelf. It needs the tree's lock.
func (h *Files) LeaveShelf() {
	if h.shelf != nil {
		h.tree.Release(h.shelf, 1)
	}
	h.shelf, h.used = nil, 0
}

// Shelves returns the paths of those that were made before a position of the journal.
func (h *Files) Shelves(before int64) (shelves []string, _ error) {
	all, err := h.List("")
	for _, shelf := range all {
		if pos, notOurs := strconv.ParseInt(path.Base(shelf), 16, 64); notOurs == nil && pos < before {
			shelves = append(shelves, shelf)
		}
	}
	return shelves, err
}

// List returns the paths of what is on a shelf.
func (h *Files) List(shelf string) (paths []string, _ error) {
	entries, err := fs.ReadDir(h.folder.Root.FS(), folder.HeldDir+shelf)
	for _, entry := range entries {
		paths = append(paths, shelf+"/"+entry.Name())
	}
	return paths, err
}

// RemoveShelf does so if it is empty, and is not being filled. It needs the tree's lock.
func (h *Files) RemoveShelf(shelf string) {
	if h.shelf == nil || h.tree.Path(h.shelf) != shelf {
		_ = h.folder.Root.Remove(folder.HeldDir + shelf) // it fails unless the shelf is empty
	}
}

// Stat returns nil, and no error, for a file that is not there.
func (h *Files) Stat(held string) (*syscall.Stat_t, error) {
	info, err := h.folder.Root.Lstat(folder.HeldDir + held)
	if tree.IsGone(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return info.Sys().(*syscall.Stat_t), nil
}

// Open is for reading.
func (h *Files) Open(held string) (*os.File, error) { return h.folder.Root.Open(folder.HeldDir + held) }

// Discard deletes a held file. One that a process has open lasts until it is closed.
func (h *Files) Discard(n *tree.Inode, st *unix.Stat_t) error {
	from, to := h.tree.NamesOf(n)[0], h.tree.LimboName(n)
	return h.tree.WithDirs(from.Dir, to.Dir, func(shelf, limbo int) error {
		if h.tree.Shared(n) {
			if err := unix.Renameat(shelf, from.Base, limbo, to.Base); err != nil {
				return err
			}
			h.tree.AddName(n, to)
		} else if err := unix.Unlinkat(shelf, from.Base, 0); err != nil {
			return err
		}
		h.tree.DropName(n, from)
		h.Size.Add(-st.Blocks * 512)
		return nil
	})
}

// NoteCopy says that a held file is a copy, which SyncCopies must put on the disk.
func (h *Files) NoteCopy() { h.copied.Store(true) }

// SyncCopies is for the pre-images that are neither blobs nor the inodes that they were.
func (h *Files) SyncCopies() error {
	h.syncing.Lock()
	defer h.syncing.Unlock()
	if !h.copied.Swap(false) {
		return nil
	}
	if err := h.folder.SyncAll(); err != nil {
		h.copied.Store(true)
		return fmt.Errorf("sync the copies of deleted files: %w", err)
	}
	return nil
}
