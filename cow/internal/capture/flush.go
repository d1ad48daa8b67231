package capture

import (
	"fmt"
	"log/slog"
	"time"

	"parallax/cow/internal/task"
)

// Linux keeps what programs write in memory for about half a minute, and a snapshot
// is made of those bytes too. So history knows how far they have reached the disk,
// and after a power cut it doubts the files that were written since.

// flushPeriod is the longest wait for a pause. By then, Linux is writing anyway.
const flushPeriod = 30 * time.Second

// dirtyPages counts the writes that may not be on the disk.
type dirtyPages struct {
	found           task.Signal
	writes, flushed uint64
	flushedUpTo     int64 // a position after which each write that is not on the disk has a record of its file
}

func (d *dirtyPages) clean() bool { return d.writes == d.flushed }

func (d *dirtyPages) note() {
	if d.clean() {
		d.found.Raise()
	}
	d.writes++
}

// Flush puts the contents of the workspace on the disk. Changes go on meanwhile.
func (c *Checkpointer) Flush() error {
	r, dirty := c.rec, &c.rec.Log.dirty
	var before dirtyPages
	err := r.Exclusive(func() error {
		before = *dirty
		before.flushedUpTo = r.Index.OpenSince()
		return nil
	})
	if err != nil || before.clean() {
		return err
	}
	if err := r.Folder.SyncAll(); err != nil {
		return fmt.Errorf("put the workspace on the disk: %w", err)
	}
	return r.Tree.Locked(func() error {
		dirty.flushed, dirty.flushedUpTo = before.writes, before.flushedUpTo
		if !dirty.clean() {
			dirty.found.Raise()
		}
		r.Log.Grown.Raise() // for an anchor that says so
		return nil
	})
}

// FlushAtPauses runs until the tasks stop.
func (c *Checkpointer) FlushAtPauses() {
	tasks, found := c.rec.Tasks, c.rec.Log.dirty.found
	for tasks.Await(found) && c.rec.AwaitIdle(flushPeriod) {
		began := time.Now()
		if err := c.Flush(); err != nil {
			slog.Error("cannot flush; trying on", "cause", err)
			found.Raise()
			tasks.Sleep(flushPeriod)
		}
		tasks.Sleep(10 * time.Since(began)) // the whole filesystem pays for it
	}
}
