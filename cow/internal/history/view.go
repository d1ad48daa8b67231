package history

import (
	"errors"
	"os"
	"slices"
	"time"

	"parallax/cow/internal/capture"
	"parallax/cow/internal/chronicle"
	"parallax/cow/internal/evidence"
	"parallax/cow/internal/folder"
	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
	"parallax/cow/internal/roster"
)

// ErrDamagedJournal stops a reader, and a rollback before it has changed anything.
var ErrDamagedJournal = errors.New("a part of the journal since then is damaged")

// A View is a past.View of a pin, and how far back it has come. It holds no lock.
type View struct {
	*past.View
	Pin capture.Pin

	chronicle *chronicle.Chronicle
	reached   int64
	upper     *os.File            // of a branch, once it has been grafted on
	spool     *os.File            // has the files that a merge copies
	budget    func(int64) int     // nil if it must stay a full view
	only      []*journal.Record   // of a narrow view, oldest first
	evidence  *evidence.Generated // the last that was asked for
}

// NewView takes over a pin, and knows only that moment.
func NewView(c *chronicle.Chronicle, pin capture.Pin) *View {
	v := &View{View: past.New(pin.Tree, c.Blobs), Pin: pin, chronicle: c, reached: pin.End}
	v.Unwatched = pin.Incomplete
	v.Roster = func(closed int64) roster.Roster { return roster.Load(c.Folder.Root, folder.RosterDir, closed) }
	v.Arrived(c.Folder.Arrived())
	if pin.Writing {
		v.Watched()
	}
	return v
}

// Close gives back the pin.
func (v *View) Close() {
	v.Pin.Tree.Detach()
	v.View.Close()
	v.Pin.Tree.Close()
	_ = v.upper.Close() // it was only read, if there is one
	_ = v.spool.Close()
}

// Back replays the records from position pos on.
func (v *View) Back(pos int64) error { return v.BackWith(pos, v.Replay) }

// BackWith hands those records to replay, newest first.
func (v *View) BackWith(pos int64, replay func(*journal.Record) error) error {
	to := v.reached
	v.reached = min(pos, to)
	if v.only == nil {
		return v.chronicle.Journal.ScanBack(pos, to, replay)
	}
	for _, r := range slices.Backward(v.only) {
		if r.Pos < pos || r.Pos >= to {
			continue
		}
		if err := replay(r); err != nil {
			return err
		}
	}
	return nil
}

// backToSnapshot replays the journal as far as the beginning of a snapshot.
func (v *View) backToSnapshot(id uint64) (index.Snapshot, error) {
	snapshot, err := v.chronicle.Index.SnapshotOrNow(id)
	if err != nil {
		return snapshot, err
	}
	return snapshot, v.backUndamaged(snapshot.Start)
}

func (v *View) backUndamaged(pos int64) error {
	err := v.Back(pos)
	if err == nil && v.Damaged {
		return ErrDamagedJournal
	}
	return err
}

// BackToTime goes on from the first snapshot since a time, which begins at start, to where
// the store was closed in between. What changed then has no snapshot, and counts all the same.
func (v *View) BackToTime(start int64, since time.Time) (int64, error) {
	pos, err := v.closedSince(start, since)
	if err != nil {
		return 0, err
	}
	return pos, v.backIntoGap(start, pos, since)
}

func (v *View) backIntoGap(start, pos int64, since time.Time) error {
	if pos == start {
		return nil
	}
	v.Since(since.UnixNano())
	return v.Back(pos)
}

// closedSince returns where BackToTime goes.
func (v *View) closedSince(start int64, since time.Time) (pos int64, err error) {
	if since.IsZero() {
		return start, nil
	}
	pos = start
	enough := errors.New("far enough")
	err = v.chronicle.Journal.ScanBack(v.chronicle.Index.Floor().Pos, min(start, v.reached), func(r *journal.Record) error {
		if r.Kind == journal.Closed {
			pos = r.Pos
		}
		if r.Kind == journal.Begin || r.Time != 0 && time.Unix(0, r.Time).Before(since) {
			return enough
		}
		return nil
	})
	if err != nil && !errors.Is(err, enough) {
		return 0, err
	}
	return pos, nil
}
