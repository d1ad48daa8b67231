package cow

import (
	"errors"
	"slices"
	"time"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

// A Tx is a stay inside the door. Each of its methods that changes a file first
// records the way back, and changes nothing if it cannot.
//
// An error of the change itself is a bare errno. Any other is a failure of the store.
type Tx struct {
	s     *Store
	cause *Cause
	open  *openSnapshot
	id    uint64 // of its snapshot, once it has one
	stale *Stale // set for a rollback, which keeps readers out as well

	// unpinned lets an inode that has no refuge go out of reach. A rollback refers
	// to all that it removes, and would otherwise need a descriptor for each.
	unpinned bool
	deleting bool // which must work when nothing else has room
	shed     bool // it found no descriptor, and some have been closed
}

// Change is the one door for changes. They pass one at a time. One that finds no
// room, or no descriptor, is called again if some can be had.
func (s *Store) Change(cause *Cause, change func(*Tx) error) error {
	tx := &Tx{s: s, cause: cause}
	err := s.pass(tx, change)
	if tx.shed {
		return s.pass(&Tx{s: s, cause: cause}, change)
	} else if !isFull(err) {
		return err
	}
	if tx.deleting && s.reserve.releaseIfFull() || s.reclaim(err) {
		err = s.pass(&Tx{s: s, cause: cause}, change)
	}
	if isFull(err) {
		s.noteRefusal(err)
	}
	return err
}

// admit comes before a change that takes room, and adds so many bytes to history.
func (tx *Tx) admit(history int64) error {
	if tx.stale != nil {
		return nil
	}
	if err := tx.s.reserve.admit(false); err != nil || history == 0 {
		return err
	}
	return tx.s.admit(history)
}

// admitInode comes before a change that makes one.
func (tx *Tx) admitInode() error {
	if tx.stale != nil {
		return nil
	}
	return tx.s.reserve.admit(true)
}

func (s *Store) pass(tx *Tx, change func(*Tx) error) error {
	s.waiting.Add(1)
	defer s.waiting.Add(-1)
	return s.exclusively(func() error {
		if err := s.checkParts(false); err != nil {
			return err
		} else if err := s.payDebts(); err != nil {
			return err
		}
		s.passed++
		err := change(tx)
		tx.shed = s.tree.Shed(err)
		if tx.open != nil {
			tx.open.last = time.Now() // a slow change is no pause
		}
		return err
	})
}

// join finds the snapshot for a change to n, and may begin it.
func (tx *Tx) join(n *Inode) (err error) {
	if tx.id != 0 {
		return nil
	}
	if c := tx.s.captures[n]; c != nil && tx.cause.Key == "" {
		for _, o := range tx.s.open {
			if o.id == c.snapshot && !o.expired(time.Now()) {
				tx.open, tx.id = o, o.id
				return nil
			}
		}
	}
	tx.open, err = tx.s.snapshotOf(tx.cause)
	if err == nil {
		tx.id = tx.open.id
	}
	return err
}

// preserve records a pre-image, which is true whether or not a change follows.
func (tx *Tx) preserve(r *journal.Record) error {
	r.Snapshot, tx.s.unsynced = tx.id, true
	return tx.s.append(r)
}

// announce records a change of names, makes it, and voids the record if it fails.
// Nothing may be journalled in between: change is given descriptors that are open.
func (tx *Tx) announce(r *journal.Record, change func() error) error {
	r.Snapshot = tx.id
	if err := tx.s.write(r); err != nil {
		return err
	}
	var err error
	if r.Kind != journal.Create && r.Kind != journal.Link {
		tx.s.unsynced = true
		err = tx.harden()
	}
	if err == nil {
		err = change()
	}
	switch {
	case err == nil:
		tx.s.ledger.Add(r)
	case errors.Is(err, tree.ErrHalfDone):
		r.Frame = slices.Clone(r.Frame)
		tx.s.owe(func() error { return tx.s.reconcile(r) })
	default:
		tx.s.journal.Owe(journal.Void)
	}
	return err
}

// harden is called just before a destructive change.
func (tx *Tx) harden() error {
	if !tx.s.policy.Load().Strict || !tx.s.unsynced {
		return nil
	}
	err := tx.s.sync()
	tx.s.unsynced = err != nil
	return err
}

// aside runs slow work on open descriptors, and lets readers in meanwhile.
func (tx *Tx) aside(work func() error) error {
	if tx.stale == nil {
		tx.s.mu.Unlock()
		defer tx.s.mu.Lock()
	}
	return work()
}

// withDirs lends the descriptors of two directories.
func (tx *Tx) withDirs(a, b *Inode, use func(a, b int) error) error {
	return tx.s.tree.With(a, tree.Locate, func(fa *tree.File) error {
		return tx.s.tree.With(b, tree.Locate, func(fb *tree.File) error { return use(fa.FD, fb.FD) })
	})
}
