package cow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
)

// ErrBadPath reports a path that is not clean, or leads out of the workspace.
var ErrBadPath = errors.New("it is not a path in the workspace")

// checkPaths is fs.ValidPath for names of any bytes.
func checkPaths(paths ...string) error {
	for _, path := range paths {
		names := strings.Split(path, "/")
		if path != "." && (names[0] == FolderName || slices.ContainsFunc(names, func(name string) bool {
			return name == "" || name == "." || name == ".." || len(name) > unix.NAME_MAX || strings.Contains(name, "\x00")
		})) {
			return fmt.Errorf("%q: %w", path, ErrBadPath)
		}
	}
	return nil
}

// A view is a past.View, and how far back it has come. Its user holds the door.
type view struct {
	*past.View
	s        *Store
	reached  int64
	replayed int
}

// newView first seals the captures that are open, or it would take their latest writes for someone else's.
func (s *Store) newView() (*view, error) {
	if err := s.sealIf(func(*capture) bool { return true }); err != nil {
		return nil, err
	}
	end, err := s.journalEnd()
	if err != nil {
		return nil, err
	}
	v := &view{View: past.New(s.tree, s.blobs), s: s, reached: end}
	v.Sources = past.Sources{Roster: s.loadRoster, Unwatched: s.outside.failure != nil || s.outside.lossy || s.outside.whole, Breathe: v.breathe}
	v.Arrived(s.arrived())
	if s.began {
		v.Watched()
	}
	return v, nil
}

// withView runs work on a view while nothing changes.
func (s *Store) withView(work func(*view) error) error {
	s.reserve.releaseIfFull()
	return s.exclusively(func() error {
		if err := s.noticeOutside(); err != nil {
			return err
		}
		v, err := s.newView()
		if err != nil {
			return err
		}
		defer v.Close()
		return work(v)
	})
}

// back hands the records from position pos on to replay, newest first.
func (v *view) back(pos int64, replay func(*journal.Record) error) error {
	to := v.reached
	v.reached = min(pos, to)
	return v.s.journal.ScanBack(pos, to, func(r *journal.Record) error {
		v.breathe()
		return replay(r)
	})
}

// breathe lets readers in now and then.
func (v *view) breathe() {
	v.replayed++
	if v.replayed%64 == 0 {
		v.s.mu.Unlock()
		v.s.mu.Lock() //nolint:staticcheck // the gap is the point
	}
}
