package cow

import (
	"errors"
	"fmt"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
)

// ErrNeverSeen reports a path that is neither in the workspace nor in its history.
var ErrNeverSeen = errors.New("it is neither in the workspace nor in its history")

// Forget erases from history the contents of every file that has been at path or
// below it, under any name, and returns how many pre-images that were. What is in
// the workspace stays, and no rollback to before now will touch it.
func (s *Store) Forget(path string) (erased int, err error) {
	if err := checkPaths(path); err != nil || path == "." {
		return 0, fmt.Errorf("%q: %w", path, ErrBadPath)
	}
	s.tending.Lock()
	defer s.tending.Unlock()
	err = s.withView(func(v *view) error {
		lineage := v.Trace(path)
		if err := v.back(s.floor.Pos, lineage.Replay); err != nil {
			return err
		}
		traces := lineage.Traces()
		if !traces.Known {
			return fmt.Errorf("%q: %w", path, ErrNeverSeen)
		}
		erased = len(traces.Records) + len(traces.Held)
		if err := s.options.Erasing(Erasure{Forgotten: erased, Paths: []string{path}}); err != nil {
			return err
		}
		return s.bury(path, traces)
	})
	if err != nil {
		return 0, err
	}
	k, err := s.takeStock(true)
	if err != nil {
		return 0, err
	}
	return erased, errors.Join(s.sweep(k, nil), s.folder.syncAll(), s.Settle())
}

func (s *Store) bury(path string, traces past.Traces) error {
	if err := s.endAll(); err != nil {
		return err
	}
	records := []journal.Record{{Kind: journal.Forgot, Path: path}}
	for _, name := range traces.Names {
		records = append(records, journal.Record{Kind: journal.Forgot, Path: name})
	}
	for _, pos := range traces.Records {
		records = append(records, journal.Record{Kind: journal.Dropped, Flags: journal.Forgotten, Offset: pos})
	}
	for _, held := range traces.Held {
		records = append(records, journal.Record{Kind: journal.Dropped, Flags: journal.Forgotten, Path: held})
	}
	for i := range records {
		if err := s.append(&records[i]); err != nil {
			return err
		}
	}
	return nil
}
