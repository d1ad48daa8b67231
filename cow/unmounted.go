package cow

import (
	"errors"
	"log/slog"
	"syscall"
	"time"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/roster"
)

const (
	rosterDir = chronicle + "/names"
	// rosterTime is how long a closing may spend on listing names.
	rosterTime = 2 * time.Second
)

// signOff ends the journal in good order, and writes down the names that it leaves unwatched.
func (s *Store) signOff() error {
	names := roster.Take(s.folder.workspace, FolderName, time.Now().Add(rosterTime))
	closed := s.anchor(journal.Closed, time.Now())
	if err := s.append(closed); err != nil {
		return err
	}
	if s.reserve.admit(true) != nil { // the last of the room is for getting out of a full disk
		return nil //nolint:nilerr // history is whole without the names
	}
	if err := names.Save(s.folder.Root, rosterDir, closed.Time); err != nil {
		slog.Info("a file that is deleted before the next mount will be known only by its folder", "cause", err)
	}
	return nil
}

func (s *Store) loadRoster(closed int64) roster.Roster {
	return roster.Load(s.folder.Root, rosterDir, closed)
}

// backToTime goes on from the first snapshot since a time, which begins at start, to where
// the store was closed in between. What changed then has no snapshot, and counts all the same.
func (v *view) backToTime(start int64, since time.Time) (pos int64, err error) {
	if since.IsZero() {
		return start, nil
	}
	pos = start
	enough := errors.New("far enough")
	err = v.s.journal.ScanBack(v.s.floor.Pos, min(start, v.reached), func(r *journal.Record) error {
		if r.Kind == journal.Closed {
			pos = r.Pos
		}
		return errorIf(r.Kind == journal.Begin || r.Time != 0 && time.Unix(0, r.Time).Before(since), enough)
	})
	if err != nil && !errors.Is(err, enough) {
		return 0, err
	}
	if pos != start {
		v.Since(since.UnixNano())
	}
	return pos, v.back(pos, v.Replay)
}

// arrived returns when the store was made here, or copied here: the ctime of a file that
// is written once.
func (s *Store) arrived() int64 {
	info, err := s.folder.Root.Lstat(chronicle + "/.git/HEAD")
	if err != nil {
		return 0
	}
	return info.Sys().(*syscall.Stat_t).Ctim.Nano()
}
