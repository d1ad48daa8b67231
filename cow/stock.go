package cow

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/inventory"
	"parallax/cow/internal/tree"
)

const heldDir = chronicle + "/held"

// batchSize is how many pre-images are dealt with in one stay inside the door.
const batchSize = 256

// Size is about how much room history takes on the disk.
func (s *Store) Size() int64 { return s.journal.Size() + s.blobs.Size() + max(s.heldSize.Load(), 0) }

// A stock is an inventory, and what else was so when it was taken.
type stock struct {
	*inventory.Inventory
	taken    time.Time
	floor    floor
	lastID   uint64
	blobsEnd int64
	files    map[string]*syscall.Stat_t // those of the items that are there
}

// takeStock lets changes go on meanwhile. For a sweep, they use none of the shelves that it knows.
func (s *Store) takeStock(forSweep bool) (*stock, error) {
	s.pruning.RLock()
	defer s.pruning.RUnlock()
	k := &stock{files: map[string]*syscall.Stat_t{}}
	var end, counted, actual int64
	err := s.exclusively(func() (err error) {
		if forSweep {
			s.leaveShelf()
		}
		k.floor, k.lastID, k.blobsEnd, counted = s.floor, s.LastID(), s.blobs.End(), s.heldSize.Load()
		k.taken = time.Now()
		end, err = s.journalEnd()
		return err
	})
	if err != nil {
		return nil, err
	}
	if k.Inventory, err = inventory.Take(s.journal, k.floor.Pos, end); err != nil {
		return nil, err
	}
	for _, item := range k.Items {
		if item.Held == "" {
			continue
		}
		if st, err := s.statHeld(item.Held); err != nil {
			return nil, err
		} else if st != nil {
			k.files[item.Held], item.Size = st, st.Blocks*512
			actual += item.Size
		}
	}
	if forSweep {
		s.heldSize.Add(actual - counted)
	}
	return k, nil
}

// statHeld returns nil, and no error, for a file that is not there.
func (s *Store) statHeld(held string) (*syscall.Stat_t, error) {
	info, err := s.folder.Root.Lstat(heldDir + held)
	if err != nil {
		return nil, errorIf(!tree.IsGone(err), err)
	}
	return info.Sys().(*syscall.Stat_t), nil
}

// sweep erases the given items, and whatever else k has no use for. What says so
// must survive a power cut. So: sync, then erase.
func (s *Store) sweep(k *stock, items []*inventory.Item) error {
	if err := s.sync(); err != nil {
		return err
	}
	doomed := k.Dropped
	for _, item := range items {
		if item.Held != "" {
			doomed = append(doomed, item.Held)
		}
	}
	k.Dropped = nil
	err := errors.Join(s.discard(doomed, nil), s.sweepShelves(k), s.blobs.Erase(k.Unused(k.blobsEnd)...))
	s.keepReserve()
	return err
}

// sweepShelves removes what is older than history, and then the empty shelves. A
// younger file without a record lost it in a power cut, and stays.
func (s *Store) sweepShelves(k *stock) error {
	shelves, err := fs.ReadDir(s.folder.Root.FS(), heldDir)
	for _, shelf := range shelves {
		if pos, notOurs := strconv.ParseInt(shelf.Name(), 16, 64); notOurs != nil || pos >= k.End {
			continue
		}
		files, _ := fs.ReadDir(s.folder.Root.FS(), path.Join(heldDir, shelf.Name()))
		var old []string
		for _, file := range files {
			held := "/" + shelf.Name() + "/" + file.Name()
			if k.files[held] != nil {
				continue
			}
			if st, _ := s.statHeld(held); st != nil && st.Ctim.Nano() < k.floor.Time {
				old = append(old, held)
			}
		}
		err = errors.Join(err, s.discard(old, nil), s.exclusively(func() error {
			if s.shelf.dir == nil || s.tree.Path(s.shelf.dir) != "/"+shelf.Name() {
				_ = s.folder.Root.Remove(path.Join(heldDir, shelf.Name())) // unless it is in use
			}
			return nil
		}))
	}
	return err
}

// discard deletes held files, or those of them that pass a test. One that a process
// has open lasts until it is closed.
func (s *Store) discard(held []string, test func(held string, n *Inode, st *unix.Stat_t) bool) (err error) {
	for batch := range slices.Chunk(held, batchSize) {
		err = errors.Join(err, s.exclusively(func() (err error) {
			for _, path := range batch {
				var st unix.Stat_t
				n, missing := s.tree.Resolve(path, &st)
				if missing != nil {
					err = cmp.Or(err, errorIf(!tree.IsGone(missing), missing))
					continue
				}
				if test == nil || test(path, n, &st) {
					err = cmp.Or(err, s.discardOne(n, &st))
				}
				s.tree.Release(n, 1)
			}
			return err
		}))
	}
	return err
}

func (s *Store) discardOne(n *Inode, st *unix.Stat_t) error {
	tx := &Tx{s: s}
	from, to := s.tree.NamesOf(n)[0], tx.limboName(n)
	return tx.withDirs(from.Dir, to.Dir, func(shelf, limbo int) (err error) {
		if !s.tree.Shared(n) {
			err = unix.Unlinkat(shelf, from.Base, 0)
			if err == nil {
				s.tree.DropName(n, from)
			}
		} else {
			err = unix.Renameat(shelf, from.Base, limbo, to.Base)
			if err == nil {
				s.tree.MoveName(n, from, to)
			}
		}
		if err == nil {
			s.heldSize.Add(-st.Blocks * 512)
		}
		return err
	})
}
