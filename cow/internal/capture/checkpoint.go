package capture

import (
	"log/slog"
	"sync"
	"time"

	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/task"
)

// CheckpointPeriod is how long history may wait for its sync.
const CheckpointPeriod = 900 * time.Millisecond

// A Checkpointer puts history on the disk, off the path of changes.
type Checkpointer struct {
	rec    *Recorder
	report func([]index.Snapshot) error
	ticked task.Signal
	mu     sync.Mutex // held to report snapshots
}

// NewCheckpointer hands each closed snapshot to report, once its records are on the disk.
func NewCheckpointer(rec *Recorder, report func([]index.Snapshot) error) *Checkpointer {
	return &Checkpointer{rec: rec, report: report, ticked: task.NewSignal()}
}

// Checkpoint puts history on the disk, and reports the snapshots that have closed.
func (c *Checkpointer) Checkpoint() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	durable := c.rec.Journal.End()
	if err := c.rec.Sync(); err != nil {
		return err
	}
	return c.rec.Index.Report(durable, c.report)
}

// IndexAfterTicks keeps the index up to date, until the tasks stop. It has a goroutine of its
// own, as an update may take longer than a sync can wait.
func (c *Checkpointer) IndexAfterTicks() {
	tasks, failing := c.rec.Tasks, false
	for tasks.Await(c.ticked) {
		end, pace := c.rec.Journal.End(), index.Busy
		if !tasks.Sleep(CheckpointPeriod / 3) {
			return
		}
		if c.rec.Journal.End() == end {
			pace = index.Idle
		}
		more, err := c.rec.Index.Flush(pace)
		if more {
			c.ticked.Raise()
		}
		if err != nil && !failing {
			slog.Warn("cannot write the index, so readers of history scan the journal", "cause", err)
		}
		failing = err != nil
	}
}

// Tick closes the snapshots whose commands have paused, makes a checkpoint, and says so in the journal.
func (c *Checkpointer) Tick() error {
	log := c.rec.Log
	now := time.Now()
	err := c.rec.sealInBatches(func(of *capture) bool {
		o := c.rec.snapshots.byID(of.snapshot)
		return o != nil && o.expired(now)
	})
	if err != nil {
		return err
	}
	if err := c.ifIdle(c.rec.snapshots.closeExpired); err != nil {
		return err
	}
	log.Grown.Clear() // this sync covers it
	began := time.Now()
	if err := c.Checkpoint(); err != nil {
		return err
	}
	defer c.ticked.Raise()
	// After the sync, which must not wait for the write lock while commands are at work.
	if err := c.rec.sealInBatches(func(*capture) bool { return len(c.rec.captures.unsealed) > maxUnsealed }); err != nil {
		return err
	}
	return c.ifIdle(func() error {
		if len(c.rec.snapshots.open) > 0 {
			log.Grown.Raise()
		}
		if !log.began {
			return nil
		}
		if err := log.repair(); err != nil {
			return err
		}
		synced := log.Anchor(journal.Synced, began)
		if err := log.Journal.Append(synced); err != nil { // not through log, which would ask for another tick
			return err
		}
		log.Index.Add(synced)
		return nil
	})
}

// ifIdle leaves f to the next tick if a change is running, as a long one must not hold up the sync.
func (c *Checkpointer) ifIdle(f func() error) error {
	if !c.rec.mu.TryLock() {
		c.rec.Log.Grown.Raise()
		return nil
	}
	defer c.rec.mu.Unlock()
	return c.rec.Tree.Locked(f)
}
