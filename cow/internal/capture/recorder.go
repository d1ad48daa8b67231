// Package capture owns every change to the workspace: it saves the pre-images, writes the
// records, and groups them into snapshots. No change happens before its way back is in the journal.
package capture

import (
	"sync"
	"sync/atomic"
	"time"

	"parallax/cow/internal/beneath"
	"parallax/cow/internal/chronicle"
	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/reserve"
	"parallax/cow/internal/task"
	"parallax/cow/internal/tree"
)

// A Recorder is safe for concurrent use.
type Recorder struct {
	*chronicle.Chronicle
	Log     *Log
	Sharing *beneath.Sharing
	Watcher *beneath.Watcher
	// Baseline is set once, after recovery.
	Baseline Baseline
	// Saved counts the bytes of pre-images, for whoever resets it.
	Saved atomic.Int64

	// mu is the write lock. It is held for the whole of a change, so that records are in the
	// order of their changes, and at most the last is unfinished.
	mu      sync.Mutex
	changes atomic.Uint64 // how many there have been

	// The tree's lock guards the rest. It is let go while contents are read, written or copied.
	captures  captures
	snapshots snapshots
	saving    bool // the last change beneath the mount moved away a new file, as editors do to save
}

// New takes over the writing of c. boot is as in Log.
func New(c *chronicle.Chronicle, boot string) *Recorder {
	log := &Log{Chronicle: c, Boot: boot, Grown: task.NewSignal(), Written: task.NewSignal(), dirty: dirtyPages{found: task.NewSignal()}}
	r := &Recorder{Chronicle: c, Log: log, Sharing: beneath.NewSharing(c.Tree)}
	r.Watcher = beneath.NewWatcher(c.Tree, r.Sharing, c.Tasks)
	r.captures = captures{tree: c.Tree, log: log, epoch: 1, of: map[*tree.Inode]*capture{}, unsealed: map[*tree.Inode]*capture{}}
	r.snapshots = snapshots{log: log, captures: &r.captures, open: map[string]*openSnapshot{}}
	c.Tree.Lender = log
	c.Tree.OnDrop(func(n *tree.Inode) { delete(r.captures.of, n) })
	return r
}

// Paused runs f while nothing changes. Files can still be looked up and read.
func (r *Recorder) Paused(f func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return f()
}

// Exclusive runs f with both the write lock and the tree's.
func (r *Recorder) Exclusive(f func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.Tree.Locked(f)
}

// Append writes a record between two changes.
func (r *Recorder) Append(record *journal.Record) error {
	return r.Exclusive(func() error { return r.Log.Append(record) })
}

// ConfirmLast makes the journal itself say that its last change has happened. After a crash the
// workspace would have to, which others may have changed by then.
func (r *Recorder) ConfirmLast() error {
	return r.Exclusive(func() error {
		if !r.Log.awaiting {
			return nil
		}
		return r.Log.Append(&journal.Record{Kind: journal.Pulse, Time: time.Now().UnixNano()})
	})
}

// JournalEnd returns a position before which every record has its verdict.
func (r *Recorder) JournalEnd() (end int64, err error) {
	err = r.Exclusive(func() (err error) {
		end, err = r.Log.End()
		return err
	})
	return end, err
}

// Change is the one way to change a file. Changes run one at a time. One that finds no
// descriptor, or is a deletion that finds no room, is called again if some can be had.
func (r *Recorder) Change(cause *Cause, change func(*Tx) error) error {
	tx := &Tx{rec: r, tree: r.Tree, cause: cause}
	err := r.run(tx, change)
	if tx.shed || tx.deleting && reserve.IsFull(err) && r.Reserve.ReleaseIfFull() {
		return r.run(&Tx{rec: r, tree: r.Tree, cause: cause}, change)
	}
	return err
}

func (r *Recorder) run(tx *Tx, change func(*Tx) error) error {
	return r.Exclusive(func() error {
		if err := r.Folder.Monitor.Check(false); err != nil {
			return err
		} else if err := r.Log.repair(); err != nil {
			return err
		}
		r.noticeBefore(tx.cause)
		r.changes.Add(1)
		err := change(tx)
		tx.shed = r.Tree.Shed(err)
		if tx.open != nil {
			tx.open.last = time.Now() // a slow change is no pause
		}
		return err
	})
}

// Changes counts those that have come through the mount.
func (r *Recorder) Changes() uint64 { return r.changes.Load() }

// AwaitIdle reports whether the store is still open, once nothing has changed for a
// second, or after a while.
func (r *Recorder) AwaitIdle(atMost time.Duration) bool {
	for deadline := time.Now().Add(atMost); ; {
		before := r.changes.Load()
		if !r.Tasks.Sleep(time.Second) {
			return false
		}
		if r.changes.Load() == before || time.Now().After(deadline) {
			return true
		}
	}
}

// Begin opens the snapshot of a cause before its first change. No pause cuts it: it
// lasts until End, a mark or a rollback.
func (r *Recorder) Begin(cause *Cause) (id uint64, err error) {
	if err := r.Folder.Monitor.Check(false); err != nil {
		return 0, err
	}
	r.Reserve.ReleaseIfFull()
	err = r.Exclusive(func() error {
		r.noticeBefore(cause)
		o, err := r.snapshots.of(cause)
		if err == nil {
			o.announced, id = true, o.id
		}
		return err
	})
	return id, err
}

// End closes the snapshot of a cause, if one is open.
func (r *Recorder) End(cause *Cause) error {
	return r.Exclusive(func() error {
		o := r.snapshots.open[cause.Key]
		if o == nil {
			return nil
		}
		o.announced = false // if this fails, it ends like any other
		return r.snapshots.close(o)
	})
}

// EndAll closes the open snapshots. With more, it then runs that before any other can begin.
func (r *Recorder) EndAll(more func() error) error {
	r.Reserve.ReleaseIfFull()
	if err := r.sealInBatches(everyCapture); err != nil {
		return err
	}
	return r.Exclusive(func() error {
		r.notice(r.Watcher.Deaf())
		if err := r.snapshots.closeAll(); err != nil || more == nil {
			return err
		}
		return more()
	})
}

// CloseSnapshots is EndAll for a caller that holds both locks.
func (r *Recorder) CloseSnapshots() error { return r.snapshots.closeAll() }

// Mark closes the open snapshots, and makes one that only names this moment.
func (r *Recorder) Mark(cause Cause, message string) (id uint64, err error) {
	stored := cause.Stored(index.KindMark)
	stored.Message = message
	err = r.EndAll(func() (err error) {
		if id, err = r.snapshots.begin(stored); err != nil {
			return err
		}
		return r.snapshots.end(id)
	})
	return id, err
}

// EndCrashed closes a snapshot that an earlier process left open.
func (r *Recorder) EndCrashed(id uint64) error {
	return r.Exclusive(func() error { return r.snapshots.end(id) })
}

// LastChange returns when a snapshot last changed a file, or the zero time if it is not open.
func (r *Recorder) LastChange(id uint64) (last time.Time) {
	_ = r.Tree.Locked(func() error { // a closed store has none open
		if o := r.snapshots.byID(id); o != nil {
			last = o.last
		}
		return nil
	})
	return last
}
