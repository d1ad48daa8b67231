package capture

import (
	"errors"
	"slices"
	"time"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/reserve"
	"parallax/cow/internal/tree"
)

// A Tx is one turn with the write lock. Each of its methods that changes a file first
// records the way back, and changes nothing if it cannot.
//
// An error of the change itself is a bare errno. Any other is a failure of the store.
type Tx struct {
	rec   *Recorder
	tree  *tree.Tree
	cause *Cause
	open  *openSnapshot
	id    uint64      // of its snapshot, once it has one
	stale *tree.Stale // set for a rollback, which keeps readers out as well

	abandons bool // see DropDescriptors
	deleting bool // which must work when nothing else has room
	shed     bool // it found no descriptor, and some have been closed
}

// admit comes before a change that takes room, and adds so many bytes to history.
func (tx *Tx) admit(history int64) error {
	if tx.stale != nil {
		return nil
	}
	if err := tx.rec.Reserve.Admit(false); err != nil {
		return err
	}
	tx.rec.Saved.Add(history)
	if history < reserve.FullDisk {
		return nil
	}
	return tx.rec.Reserve.Lacks(history) // or saving a part would fill the disk in vain
}

// admitInode comes before a change that makes one.
func (tx *Tx) admitInode() error {
	if tx.stale != nil {
		return nil
	}
	return tx.rec.Reserve.Admit(true)
}

// join finds the snapshot for a change to n, and may begin it.
func (tx *Tx) join(n *tree.Inode) (err error) {
	if tx.id != 0 {
		return nil
	}
	if c := tx.rec.captures.of[n]; c != nil && tx.cause.Key == "" {
		if o := tx.rec.snapshots.byID(c.snapshot); o != nil && !o.expired(time.Now()) {
			tx.open, tx.id = o, o.id
			return nil
		}
	}
	tx.open, err = tx.rec.snapshots.of(tx.cause)
	if err == nil {
		tx.id = tx.open.id
	}
	return err
}

// record records a pre-image, which is true whether or not a change follows.
func (tx *Tx) record(r *journal.Record) error {
	r.Snapshot, tx.rec.Log.unsynced = tx.id, true
	return tx.rec.Log.Append(r)
}

// announce records a change of names, makes it, and voids the record if it fails.
// Nothing may be journalled in between: change is given descriptors that are open.
func (tx *Tx) announce(r *journal.Record, change func() error) error {
	r.Snapshot = tx.id
	if err := tx.rec.Log.write(r); err != nil {
		return err
	}
	var err error
	if r.Kind != journal.Create && r.Kind != journal.Link {
		tx.rec.Log.unsynced = true
		err = tx.syncIfStrict()
	}
	if err == nil {
		err = change()
	}
	switch {
	case err == nil:
		tx.rec.Index.Add(r)
	case errors.Is(err, tree.ErrHalfDone):
		r.Frame = slices.Clone(r.Frame)
		tx.rec.Log.repairLater(func() error { return tx.rec.Log.Reconcile(r) })
	default:
		tx.rec.Journal.Insist(journal.Void)
	}
	return err
}

// syncIfStrict is called just before a destructive change.
func (tx *Tx) syncIfStrict() error {
	if !tx.rec.Log.Strict.Load() || !tx.rec.Log.unsynced {
		return nil
	}
	err := tx.rec.Sync()
	tx.rec.Log.unsynced = err != nil
	return err
}

// unlocked runs slow work on open descriptors, and lets readers in meanwhile.
func (tx *Tx) unlocked(work func() error) error {
	if tx.stale != nil {
		return work()
	}
	return tx.tree.Unlocked(work)
}
