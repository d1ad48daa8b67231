package capture

import (
	"sync/atomic"
	"time"

	"parallax/cow/internal/chronicle"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/task"
)

// A Log writes the journal, and tells the index of each record. The tree's lock guards it,
// as a read may have to record that it widens a mode.
type Log struct {
	// Strict syncs the way back before every destructive change.
	Strict atomic.Bool
	// Digested is the position before which every deleted file has its digest.
	Digested atomic.Int64
	// Grown is raised when there is something to put on the disk.
	Grown task.Signal
	// Written is raised with each record, for the baseline to follow.
	Written task.Signal
	// Boot names the life of the page cache.
	Boot string

	*chronicle.Chronicle
	began    bool // this process has written to the journal
	unsynced bool // the way back from a destructive change is not on the disk yet
	awaiting bool // the last record announces a change, which recovery would judge by the workspace
	repairs  []func() error
	dirty    dirtyPages
}

// Anchor returns a record from which a start can replay.
func (l *Log) Anchor(kind journal.Kind, at time.Time) *journal.Record {
	if l.dirty.clean() {
		l.dirty.flushedUpTo = l.Index.OpenSince()
	}
	return &journal.Record{Kind: kind, Time: at.UnixNano(), Anchor: journal.Anchor{
		Boot: l.Boot, Held: l.Held.Size.Load(), Summed: l.Digested.Load(), Flushed: l.dirty.flushedUpTo, Strict: l.Strict.Load(),
	}}
}

// Append writes records that are true as they stand.
func (l *Log) Append(records ...*journal.Record) error {
	if err := l.write(records...); err != nil {
		return err
	}
	for _, r := range records {
		l.Index.Add(r)
	}
	return nil
}

// write begins with Opened, so that a process which only reads leaves no trace.
func (l *Log) write(records ...*journal.Record) error {
	if !l.began {
		opened := l.Anchor(journal.Opened, time.Now())
		if err := l.Journal.Append(opened); err != nil {
			return err
		}
		l.Index.Add(opened)
		// If it were lost, a power cut would go unnoticed.
		if err := l.Journal.Sync(); err != nil {
			return err
		}
		l.began = true
	}
	l.Grown.Raise()
	l.Written.Raise()
	if err := l.repair(); err != nil {
		return err
	}
	if err := l.Journal.Append(records...); err != nil {
		return err
	}
	if last := records[len(records)-1]; !last.Kind.IsLoan() {
		l.awaiting = last.Kind.ChangesNames() && !last.Has(journal.Late)
	}
	return nil
}

// Recovering runs the repairs after a crash that left this anchor. An Opened record must come
// neither between a change and its verdict, nor before the doubts that it would hide from a
// second recovery, so none is written meanwhile.
func (l *Log) Recovering(last journal.Anchor, repairs func() error) error {
	l.dirty.flushedUpTo = last.Flushed
	l.dirty.note()
	l.began = true
	err := repairs()
	l.began = false
	return err
}

// End returns a position before which every record has its verdict. It needs the write lock too.
func (l *Log) End() (int64, error) {
	if err := l.repair(); err != nil {
		return 0, err
	}
	return l.Journal.Rest()
}

// Lend implements tree.Lender.
func (l *Log) Lend(path string, mode uint32) error {
	if err := l.Append(&journal.Record{Kind: journal.Lend, Path: path, Mode: mode}); err != nil || !l.Strict.Load() {
		return err
	}
	err := l.Journal.Sync()
	if err != nil {
		l.Return(path, mode, true)
	}
	return err
}

// Return implements tree.Lender.
func (l *Log) Return(path string, mode uint32, narrowed bool) {
	if narrowed {
		l.Journal.Insist(journal.Return)
		return
	}
	l.repairLater(func() error { return l.NarrowMode(path, mode) })
}
