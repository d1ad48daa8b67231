package history

import (
	"errors"
	"time"

	"parallax/cow/internal/capture"
	"parallax/cow/internal/chronicle"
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
}

// Back replays the records from position pos on.
func (v *View) Back(pos int64) error { return v.BackWith(pos, v.Replay) }

// BackWith hands those records to replay, newest first.
func (v *View) BackWith(pos int64, replay func(*journal.Record) error) error {
	to := v.reached
	v.reached = min(pos, to)
	return v.chronicle.Journal.ScanBack(pos, to, replay)
}

// backToSnapshot replays the journal as far as the beginning of a snapshot.
func (v *View) backToSnapshot(id uint64) (index.Snapshot, error) {
	snapshot, err := v.chronicle.Index.SnapshotOrNow(id)
	if err == nil {
		err = v.Back(snapshot.Start)
	}
	if err == nil && v.Damaged {
		err = ErrDamagedJournal
	}
	return snapshot, err
}

// BackToTime goes on from the first snapshot since a time, which begins at start, to where
// the store was closed in between. What changed then has no snapshot, and counts all the same.
func (v *View) BackToTime(start int64, since time.Time) (pos int64, err error) {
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
	if pos != start {
		v.Since(since.UnixNano())
	}
	return pos, v.Back(pos)
}
