package gc

import (
	"cmp"
	"errors"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/baseline"
	"parallax/cow/internal/capture"
	"parallax/cow/internal/chronicle"
	"parallax/cow/internal/inventory"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
)

// batchSize is how many pre-images are dealt with in one turn with the write lock.
const batchSize = 256

// A Survey is an inventory of the pre-images, and what else was so when it was taken.
type Survey struct {
	*inventory.Inventory
	*chronicle.Chronicle
	Floor journal.Floor
	Files map[string]*syscall.Stat_t // the held files of the items, if they are there

	rec      *capture.Recorder
	baseline *baseline.Baseline
	taken    time.Time
	lastID   uint64
	blobsEnd int64
}

// TakeSurvey lets changes go on meanwhile. For a sweep, they use none of the shelves that it knows.
func (g *Collector) TakeSurvey(forSweep bool) (*Survey, error) {
	k := &Survey{Chronicle: g.Chronicle, rec: g.rec, baseline: g.baseline, Files: map[string]*syscall.Stat_t{}}
	k.Erasing.RLock()
	defer k.Erasing.RUnlock()
	var end, counted, actual int64
	err := k.rec.Exclusive(func() (err error) {
		if forSweep {
			k.Held.LeaveShelf()
		}
		k.Floor, k.lastID, k.blobsEnd, counted = k.Index.Floor(), k.Index.LastID(), k.Blobs.End(), k.Held.Size.Load()
		k.taken = time.Now()
		end, err = k.rec.Log.End()
		return err
	})
	if err != nil {
		return nil, err
	}
	if k.Inventory, err = inventory.Take(k.Journal, k.Floor.Pos, end); err != nil {
		return nil, err
	}
	for _, item := range k.Items {
		if item.Held == "" {
			continue
		}
		if st, err := k.Held.Stat(item.Held); err != nil {
			return nil, err
		} else if st != nil {
			k.Files[item.Held], item.Size = st, st.Blocks*512
			actual += item.Size
		}
	}
	if forSweep {
		k.Held.Size.Add(actual - counted)
	}
	return k, nil
}

// sweep erases the given items, and whatever else k has no use for. What says so
// must survive a power cut. So: sync, then erase.
func (k *Survey) sweep(items []*inventory.Item) error {
	if err := k.Sync(); err != nil {
		return err
	}
	doomed := k.Dropped
	for _, item := range items {
		if item.Held != "" {
			doomed = append(doomed, item.Held)
		}
	}
	k.Dropped = nil
	k.Erasing.Lock()
	defer k.Erasing.Unlock()
	err := errors.Join(k.discard(doomed, nil), k.sweepShelves(), k.baseline.Sweep(k.End, func(needed []spans.Span) error {
		return k.Blobs.Erase(k.Unused(k.blobsEnd, needed...)...)
	}))
	k.KeepReserve()
	return err
}

// sweepShelves removes what is older than history, and then the empty shelves. A
// younger file without a record lost it in a power cut, and stays.
func (k *Survey) sweepShelves() error {
	shelves, err := k.Held.Shelves(k.End)
	for _, shelf := range shelves {
		files, _ := k.Held.List(shelf)
		files = slices.DeleteFunc(files, func(held string) bool {
			if k.Files[held] != nil {
				return true
			}
			st, _ := k.Held.Stat(held)
			return st == nil || st.Ctim.Nano() >= k.Floor.Time
		})
		err = errors.Join(err, k.discard(files, nil), k.rec.Exclusive(func() error {
			k.Held.RemoveShelf(shelf)
			return nil
		}))
	}
	return err
}

// discard deletes held files, or those of them that pass a test. The caller holds Erasing.
func (k *Survey) discard(held []string, test func(held string, n *tree.Inode, st *unix.Stat_t) bool) (err error) {
	for batch := range slices.Chunk(held, batchSize) {
		err = errors.Join(err, k.rec.Exclusive(func() (err error) {
			for _, path := range batch {
				var st unix.Stat_t
				n, missing := k.Tree.Resolve(path, &st)
				if tree.IsGone(missing) {
					continue
				} else if missing != nil {
					err = cmp.Or(err, missing)
					continue
				}
				if test == nil || test(path, n, &st) {
					err = cmp.Or(err, k.Held.Discard(n, &st))
				}
				k.Tree.Release(n, 1)
			}
			return err
		}))
	}
	return err
}
