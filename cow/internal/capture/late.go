package capture

import (
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/beneath"
	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

// WhileUnmounted is the command of a snapshot that has the time in which the store was closed.
const WhileUnmounted = "(changes while it was not mounted)"

var (
	anonymous = Cause{Key: "outside", Command: "(a process beneath the mount)", kind: index.KindOutside}
	unmounted = Cause{Key: "unmounted", Command: WhileUnmounted, kind: index.KindOutside}
)

// A Late writes the records of changes that have happened already. Its user holds the write
// lock, and not the tree's.
type Late struct {
	rec   *Recorder
	cause Cause
	open  *openSnapshot          // nil until there is something to record
	known map[string]*tree.Inode // by path, once they are needed
}

// Beneath returns one for the changes of an author, which may be unknown.
func (r *Recorder) Beneath(author beneath.Author) *Late {
	if author.Key == "" {
		return &Late{rec: r, cause: anonymous}
	}
	return &Late{rec: r, cause: Cause{Key: "outside " + author.Key, Command: author.Command, Via: author.Via, PID: author.PID, kind: index.KindOutside}}
}

// Unmounted returns one for the time in which the store was closed.
func (r *Recorder) Unmounted() *Late { return &Late{rec: r, cause: unmounted} }

// Hear comes before the records of some events. Whoever looks at history, and then changes a
// path again, has begun another command.
func (l *Late) Hear(changes []beneath.Change) error {
	const commandGap = 10 * time.Millisecond
	s := &l.rec.snapshots
	return l.rec.Tree.Locked(func() error {
		o := s.open[l.cause.Key]
		if o == nil || !o.seen || time.Since(o.last) < commandGap {
			return nil
		}
		if slices.ContainsFunc(changes, func(c beneath.Change) bool { return !c.Closed && o.heard[c.Path] }) {
			return s.close(o)
		}
		return nil
	})
}

// Heard comes after those records.
func (l *Late) Heard(changes []beneath.Change) {
	if l.open == nil || l.open.key != anonymous.Key {
		return
	}
	_ = l.rec.Tree.Locked(func() error { // a closed store has no snapshot open
		for _, c := range changes {
			l.open.heard[c.Path] = true
		}
		l.open.last = time.Now() // slow records are no pause
		return nil
	})
}

// Begins reports whether Join would begin a snapshot.
func (l *Late) Begins() (begins bool) {
	_ = l.rec.Tree.Locked(func() error { // a closed store begins none
		begins = l.open == nil && !l.rec.snapshots.continues(&l.cause)
		return nil
	})
	return begins
}

// Join returns the id of the snapshot that the changes belong to, and may begin it.
func (l *Late) Join() (id uint64, err error) {
	if l.open == nil {
		err = l.rec.Tree.Locked(func() error {
			_, err := l.join()
			return err
		})
	}
	return l.Snapshot(), err
}

// Snapshot is what Join has returned, or 0.
func (l *Late) Snapshot() uint64 {
	if l.open == nil {
		return 0
	}
	return l.open.id
}

func (l *Late) join() (_ *openSnapshot, err error) {
	if l.open != nil {
		return l.open, nil
	}
	l.rec.Reserve.ReleaseIfFull()
	o, err := l.rec.snapshots.of(&l.cause)
	if err != nil {
		return nil, err
	}
	if o.paths == nil {
		o.paths, o.heard = map[string]outsidePath{}, map[string]bool{}
		if o.key != unmounted.Key {
			l.rec.Watcher.Began(o.id)
		}
	}
	l.open = o
	return o, nil
}

// End closes the snapshot, if there is one.
func (l *Late) End() error {
	if l.open == nil {
		return nil
	}
	return l.rec.Tree.Locked(func() error { return l.rec.snapshots.close(l.open) })
}

// Append writes records that count all together, or not at all.
func (l *Late) Append(records ...*journal.Record) error {
	for i, r := range records {
		r.Flags |= journal.Late
		if i < len(records)-1 {
			r.Flags |= journal.Continued
		}
	}
	return l.rec.Tree.Locked(func() error { return l.rec.Log.Append(records...) })
}

// EndCapture makes the next change to an inode begin with a record, whatever has been saved of it.
// If a capture was open, it is sealed under the path, and the result is how that left the file.
// If another is known to have written to it, the seal does not take over its ctime.
func (l *Late) EndCapture(ino uint64, path string, written bool) (left tree.Stamp, err error) {
	s := &l.rec.captures
	err = l.rec.Tree.Locked(func() (err error) {
		for _, n := range l.rec.Tree.WithNumber(ino) {
			if s.unsealed[n] != nil && err == nil {
				left, err = s.sealAt(n, path, strictness(written))
			} else {
				s.expire(n)
			}
		}
		return err
	})
	return left, err
}

// Rescue opens what was at a path until it was deleted, as the mount left it. That is possible for
// a while after a change through the mount, and otherwise it returns nil.
func (l *Late) Rescue(path string) (file *os.File) {
	t := l.rec.Tree
	_ = t.Locked(func() error { // a closed store has no descriptors
		if l.known == nil {
			l.known = t.ByPath()
		}
		var st unix.Stat_t
		n := l.known[path]
		file = t.Orphan(n, &st)
		if file != nil && !n.IsDir() && !l.rec.Sharing.LeftAs(n, &st) {
			_ = file.Close() // it was only opened
			file = nil
		}
		return nil
	})
	return file
}
