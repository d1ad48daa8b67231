// Package chronicle opens and closes the parts of a store, which every job of it works on.
//
// Each part has a lock of its own. Across the jobs, locks are taken in this order: gc's,
// Erasing, the baseline's copier, capture's write lock, the baseline's table, the tree's, and last that of any other part.
package chronicle

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/branch"
	"parallax/cow/internal/folder"
	"parallax/cow/internal/held"
	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/reserve"
	"parallax/cow/internal/task"
	"parallax/cow/internal/tree"
)

// A Chronicle is the parts of an open store.
type Chronicle struct {
	Folder  *folder.Folder
	Reserve *reserve.Reserve
	Journal *journal.Journal
	Blobs   *blobs.Store
	Index   *index.Index
	Tree    *tree.Tree
	Held    *held.Files
	Tasks   *task.Group

	Branches *branch.List

	// Erasing is held shared to read history, and alone to erase any of it. No change to the workspace needs it.
	Erasing sync.RWMutex

	// BaselineRoom is the room of the blobs that are the baseline's, and not history's.
	BaselineRoom atomic.Int64

	// Regenerable has the patterns for the names of regenerable folders.
	Regenerable atomic.Pointer[[]string]

	closers []io.Closer
}

// Open locks the folder. The index has yet to hear of the records from the returned start on.
// reported is the End of the last snapshot that an earlier process reported. Only the store of a branch has a base.
func Open(f *folder.Folder, reported int64, base tree.Base) (*Chronicle, index.Start, error) {
	c := &Chronicle{Folder: f, Reserve: f.Reserve, Tasks: task.NewGroup()}
	start, err := c.open(reported, base)
	if err != nil {
		return nil, start, errors.Join(err, c.Close())
	}
	return c, start, nil
}

func (c *Chronicle) open(reported int64, base tree.Base) (start index.Start, err error) {
	if err := c.Folder.Lock(); err != nil {
		return start, err
	}
	c.Reserve.ReleaseIfFull()
	// What is in limbo was deleted, and those who had it open are gone.
	if err := c.Folder.Root.RemoveAll(folder.LimboDir); err != nil {
		return start, err
	}
	if c.Journal, err = openPart(c, folder.JournalDir, journal.Open); err != nil {
		return start, err
	}
	floor, err := c.Folder.ReadFloor(c.Journal)
	if err != nil {
		return start, err
	}
	if c.Blobs, err = openPart(c, folder.BlobsDir, blobs.Open); err != nil {
		return start, err
	}
	if err := c.openTree(base); err != nil {
		return start, err
	}
	c.Branches = branch.Load(c.Folder)
	c.Held = held.New(c.Folder, c.Tree, c.Journal, c.Blobs, c.Tasks)
	_, err = openPart(c, folder.Chronicle, func(dir *os.Root) (*index.Index, error) {
		c.Index, start = index.Open(dir, c.Journal, reported, floor)
		return c.Index, nil
	})
	return start, err
}

func (c *Chronicle) openTree(base tree.Base) error {
	held, err := openPart(c, folder.HeldDir, descriptorOf)
	if err != nil {
		return err
	}
	limbo, err := openPart(c, folder.LimboDir, descriptorOf)
	if err != nil {
		return err
	}
	root, err := c.openTop(base)
	if err != nil {
		return err
	}
	c.closers = append(c.closers, root)
	linksFD := 0
	if links, err := openPart(c, folder.LinksDir, descriptorOf); err == nil {
		linksFD = int(links.Fd())
	} else if !reserve.IsFull(err) { // a store that an earlier release has filled must still open
		return err
	}
	c.Tree, err = tree.New(tree.Config{
		Root: int(root.Fd()), Held: int(held.Fd()), Limbo: int(limbo.Fd()), Links: linksFD,
		Hidden: folder.Name, Descriptors: descriptorBudget(), Base: base,
	})
	return err
}

func (c *Chronicle) openTop(base tree.Base) (*os.File, error) {
	switch origin, err := c.Folder.Origin(); {
	case err != nil:
		return nil, err
	case (origin == nil) != (base == nil):
		return nil, errors.New("only the store of a branch needs a base")
	case origin != nil:
		return c.Folder.OpenUpper()
	}
	return c.Folder.Workspace.Open(".")
}

// openPart hands a directory of the folder to open, which takes it over.
func openPart[T io.Closer](c *Chronicle, name string, open func(*os.Root) (T, error)) (part T, err error) {
	if err := c.Folder.Root.Mkdir(name, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return part, err
	}
	dir, err := c.Folder.Root.OpenRoot(name)
	if err != nil {
		return part, err
	}
	if part, err = open(dir); err != nil {
		return part, fmt.Errorf("open %s: %w", name, err)
	}
	c.closers = append(c.closers, part)
	return part, nil
}

func descriptorOf(dir *os.Root) (*os.File, error) {
	defer dir.Close()
	return dir.Open(".")
}

// descriptorBudget leaves half of the process's descriptors to everything else.
func descriptorBudget() int {
	const reserved, least, most = 64, 4, 1024
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // zero gives the least
	spare := int(min(limit.Cur, reserved+2*most)) - reserved
	return max(spare/2, least)
}

// Close releases the parts without a sync. The folder stays open.
func (c *Chronicle) Close() error {
	if c.Tree != nil {
		c.Tree.Close()
	}
	err := c.Folder.Monitor.Stop()
	for _, part := range slices.Backward(c.closers) {
		err = errors.Join(err, part.Close())
	}
	return err
}

// Size is about how much room history takes on the disk.
func (c *Chronicle) Size() int64 {
	return c.Journal.Size() + max(c.Blobs.Size()-c.BaselineRoom.Load(), 0) + max(c.Held.Size.Load(), 0)
}

// KeepReserve sets room aside, or gives it back, as the disk and the size of history call for.
func (c *Chronicle) KeepReserve() { c.Reserve.Keep(c.Size()) }

// Sync puts the way back on the disk. A record names only bytes already stored.
// So: bytes, then records.
func (c *Chronicle) Sync() error {
	if err := c.Blobs.Sync(); err != nil {
		return fmt.Errorf("sync the saved contents: %w", err)
	}
	if err := c.Journal.Sync(); err != nil {
		return fmt.Errorf("sync the journal: %w", err)
	}
	return c.Held.SyncCopies()
}
