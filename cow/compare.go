package cow

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
)

// Why a path cannot be read as it was.
var (
	ErrAbsent   = errors.New("it did not exist then")
	ErrNotAFile = errors.New("it was neither a regular file nor a symlink then")
)

type (
	// A Difference is the net change to a path.
	Difference = past.Difference
	// A File is a file or a directory at one moment.
	File = past.File
)

// A Comparison is between the moments at which two snapshots began. If To is 0,
// it is between the workspace without and with what From did.
type Comparison struct {
	From, To uint64
	Paths    []string // none means all
}

// Compare calls each for the differences, in the order of their paths. Changes to the
// workspace wait meanwhile, so each must not wait for anything. It may read the files.
func (s *Store) Compare(c Comparison, each func(Difference) error) error {
	if err := checkPaths(c.Paths...); err != nil {
		return err
	}
	return s.withView(func(v *view) error {
		before, after, err := v.moments(c)
		if err != nil {
			return err
		}
		differences, err := v.Compare(before, after, c.Paths)
		for i := 0; i < len(differences) && err == nil; i++ {
			v.breathe()
			err = each(differences[i])
		}
		return err
	})
}

// goBackTo replays the journal as far as the beginning of a snapshot.
func (v *view) goBackTo(id uint64) (Snapshot, error) {
	snapshot, err := v.s.snapshot(id)
	if err == nil {
		err = v.back(snapshot.Start, v.Replay)
	}
	if err == nil && v.Damaged {
		err = ErrDamagedJournal
	}
	return snapshot, err
}

func (v *view) moments(c Comparison) (before, after past.Moment, err error) {
	from, err := v.goBackTo(c.From)
	if err != nil {
		return before, after, err
	}
	if c.To != 0 {
		to, err := v.goBackTo(c.To)
		return past.At(from.Start), past.At(to.Start), err
	}
	before, after = v.Around(from.ID)
	return before, after, nil
}

// Cat writes a file as it was when a snapshot began, or the target of a symlink.
// Like the callback of Compare, w must not wait.
func (s *Store) Cat(w io.Writer, id uint64, path string) error {
	if err := checkPaths(path); err != nil {
		return err
	}
	return s.withView(func(v *view) error {
		snapshot, err := v.goBackTo(id)
		if err != nil {
			return err
		}
		f, err := v.Open(past.At(snapshot.Start), path)
		if err != nil {
			return err
		}
		if err = ErrAbsent; f != nil {
			attrs := f.Attrs()
			if err = ErrNotAFile; attrs.Type() == unix.S_IFREG || attrs.Type() == unix.S_IFLNK {
				err = f.Send(w)
			}
		}
		return errorIf(err != nil, fmt.Errorf("%q: %w", path, err))
	})
}

// Scratch returns a new file in the store, which vanishes when it is closed.
func (s *Store) Scratch() (*os.File, error) {
	return os.OpenFile(s.partPath("limbo"), os.O_RDWR|unix.O_TMPFILE, 0o600)
}

// scanBack is for work that needs the records and not the files. Changes go on meanwhile.
func (s *Store) scanBack(from int64, each func(*journal.Record) error) error {
	s.pruning.RLock()
	defer s.pruning.RUnlock()
	var end int64
	err := s.exclusively(func() (err error) {
		from = max(from, s.floor.Pos)
		end, err = s.journalEnd()
		return err
	})
	if err != nil {
		return err
	}
	return s.journal.ScanBack(from, end, each)
}

// Touching returns the ids of the snapshots that changed path, or anything below it,
// also under the names that it had before.
func (s *Store) Touching(path string) (map[uint64]bool, error) {
	if err := checkPaths(path); err != nil {
		return nil, err
	}
	ids, names := map[uint64]bool{}, []string{path}
	return ids, s.scanBack(0, func(r *journal.Record) error {
		if !r.Touches() {
			return nil
		}
		moves := r.Kind == journal.Rename || r.Kind == journal.Exchange
		for i, name := range slices.Clone(names) {
			if past.Within(r.Path, name) && !journal.IsHeld(r.Path) || moves && (past.Within(r.Other, name) || past.Within(name, r.Path)) {
				ids[r.Snapshot] = true
			}
			if !moves || !past.Within(name, r.Other) {
				continue
			}
			ids[r.Snapshot] = true
			former := r.Path + strings.TrimPrefix(name, r.Other)
			switch temporary := r.Flags&journal.Fresh != 0 && name == r.Other; {
			case temporary || journal.IsHeld(r.Path) || slices.Contains(names, former):
			case i > 0 && r.Victim == 0:
				names[i] = former
			default:
				names = append(names, former)
			}
		}
		return nil
	})
}

// Outside returns the paths that a snapshot marks as changed beneath the mount.
func (s *Store) Outside(snapshot Snapshot) ([]string, error) {
	paths := map[string]bool{}
	err := s.scanBack(snapshot.Start, func(r *journal.Record) error {
		if r.Kind == journal.Outside && r.Snapshot == snapshot.ID {
			paths[r.Path] = true
		}
		return nil
	})
	return slices.Sorted(maps.Keys(paths)), err
}
