// Package baseline owns the last known state of the workspace: a table of every path, with its
// attributes and a way to its contents. With that, a change that did not pass the mount has a
// pre-image too, and gets the same records as one that did.
//
// The table is as of a position in the journal. Changes through the mount reach it by their
// records, and the files that they touched are read again at the next pause.
package baseline

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/capture"
	"parallax/cow/internal/folder"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/task"
)

// A Policy says what is copied.
type Policy struct {
	MaxFileSize int64
	MaxSize     int64    // of all copies
	Regenerable []string // as for gc
}

// A Baseline is safe for concurrent use. A store has no table until it is first mounted.
type Baseline struct {
	// Wasteful is raised when gc should erase blobs that the table no longer needs.
	Wasteful task.Signal

	rec    *capture.Recorder
	links  links
	policy atomic.Pointer[Policy]
	wake   task.Signal

	behind  atomic.Bool // the table has yet to be compared with the workspace
	prompt  atomic.Bool // files have changed beneath the mount, and are not to wait for a pause
	anyHot  atomic.Bool // some of those have been put off
	started atomic.Bool

	// copying is held from the storing of a blob until the table refers to it.
	copying sync.Mutex
	packer  *blobs.Packer

	saving sync.Mutex // held to write the file, and taken before mu

	// mu is the table's lock.
	mu          sync.Mutex
	table       *table // nil until it is loaded, or if there is none
	file        file
	exists      bool // there is a table, here or on the disk
	resumed     bool // the time since the last process has been looked at
	failed      bool // the last comparison could not record all that it found
	fault       error
	marks       map[*node]*mark
	hot         map[*node]heat
	garbage     int64 // about the room of the blobs that nothing refers to any more
	retired     []retired
	checking    bool // Check holds nodes of the table, which must stay in memory
	tablePacker *blobs.Packer
}

// New comes after recovery. It reads nothing yet.
func New(rec *capture.Recorder, policy Policy) *Baseline {
	b := &Baseline{
		Wasteful: task.NewSignal(), rec: rec, links: links(rec.Tree.LinksFD()), wake: rec.Log.Written,
		file: file{folder: rec.Folder}, marks: map[*node]*mark{}, hot: map[*node]heat{},
	}
	b.policy.Store(&policy)
	_, err := rec.Folder.Root.Lstat(folder.BaselineFile)
	missing := errors.Is(err, fs.ErrNotExist)
	b.exists, b.resumed = !missing, missing
	b.behind.Store(b.exists)
	return b
}

// SetPolicy takes effect for the files that are not copied yet.
func (b *Baseline) SetPolicy(policy Policy) {
	b.policy.Store(&policy)
	b.withTable(func(t *table) { t.retry() })
	b.wake.Raise()
}

// retry gives all that was left out for a passing reason another chance.
func (t *table) retry() {
	t.evidence = true
	for n := range t.root.all() {
		if n.omitted == Unreadable || n.omitted == NoRoom {
			n.omitted, n.stale = covered, n.unknown
			t.review(n)
		}
	}
}

// withTable runs f with the table's lock, if there is a table and it can be read.
func (b *Baseline) withTable(f func(*table)) {
	_ = b.needTable(func(t *table) error { // the next caller that needs it meets the same failure
		f(t)
		return nil
	})
}

// needTable is withTable for a caller that must not take a table that cannot be read for none.
func (b *Baseline) needTable(f func(*table) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.load(); err != nil {
		return fmt.Errorf(`read the baseline (if this lasts, run "parallax check"): %w`, err)
	}
	if b.table == nil {
		return nil
	}
	return f(b.table)
}

// load builds the table anew if its file is of no use. It needs the table's lock.
func (b *Baseline) load() error {
	if b.table != nil || !b.exists {
		return nil
	}
	root, err := newDisk(b.rec.Tree).lookAt(".")
	if err != nil {
		return err
	}
	t, err := b.file.load(b.rec.Tree.FoldsCase())
	if mayPass(err) {
		return err
	}
	b.fault = errors.Join(b.fault, err)
	if t == nil || !b.fits(t, &root) {
		b.restart()
		return nil
	}
	b.table = t
	b.account(t)
	return nil
}

// fits reports whether a table is of this workspace, and not of one that it was copied from, and can follow the journal.
func (b *Baseline) fits(t *table, root *sight) bool {
	sameDir := t.root.ino == 0 || root.ino == t.root.ino && (t.root.btime == 0 || root.btime == t.root.btime)
	return sameDir && t.pos >= b.rec.Index.Floor().Pos && t.pos <= b.rec.Journal.End()
}

// restart begins an empty table, which its first comparison gives a position.
func (b *Baseline) restart() {
	b.table, b.exists = newTable(-1, b.rec.Tree.FoldsCase()), true
	b.file.invalidate()
	clear(b.marks)
	clear(b.hot)
	b.account(b.table)
	b.wake.Raise()
}

func (b *Baseline) account(t *table) {
	const wasteful = 16 << 20
	b.rec.BaselineRoom.Store(t.stored + b.garbage)
	if b.garbage >= max(wasteful, t.stored/4) {
		b.Wasteful.Raise()
	}
}

// follow brings the table up to date with the journal, and holds up no change meanwhile.
func (b *Baseline) follow() error {
	end, err := b.rec.JournalEnd()
	if err != nil {
		return err
	}
	return b.needTable(func(*table) error { return b.followTo(end) })
}

// followTo leaves the table where the journal could not be read, for the next call to go on from.
func (b *Baseline) followTo(end int64) error {
	t := b.table
	if t.pos < 0 || t.pos >= end {
		t.pos = max(t.pos, end)
		return nil
	}
	before := t.stored
	f := &follower{table: t, touched: func(n *node) { delete(b.marks, n) }}
	err := b.rec.Journal.Scan(t.pos, end, func(r *journal.Record) error {
		if !r.Kind.IsLoan() { // which comes ahead of its turn, and may be followed twice
			t.pos = r.Pos + int64(len(r.Frame))
		}
		return f.follow(r)
	})
	if err == nil {
		t.pos = end
	}
	b.garbage += before - t.stored
	if f.forgot { // its old batches have digests
		b.file.invalidate()
		t.changed(t.root)
	}
	if f.damaged { // it would take changes through the mount for others
		b.restart()
		b.table.pos = end
	}
	return err
}

// locked runs f on a table that is up to date with the journal. The caller holds the write lock.
func (b *Baseline) locked(f func(*table) error) error {
	var end int64
	err := b.rec.Tree.Locked(func() (err error) {
		end, err = b.rec.Log.End()
		return err
	})
	if err != nil {
		return err
	}
	return b.needTable(func(*table) error {
		err := b.followTo(end)
		if err == nil {
			err = f(b.table)
		}
		b.account(b.table)
		return err
	})
}

// paused runs f on a table that is up to date with all that has happened, while no change is made.
func (b *Baseline) paused(f func(*table) error) error {
	if err := b.follow(); err != nil {
		return err
	}
	return b.rec.Paused(func() error {
		if err := b.rec.NoticeHeard(); err != nil {
			return err
		}
		return b.locked(f)
	})
}
