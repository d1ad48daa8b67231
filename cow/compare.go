package cow

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
)

// Why a path cannot be read as it was.
var (
	ErrAbsent   = errors.New("it did not exist then")
	ErrNotAFile = errors.New("it was neither a regular file nor a symlink then")
	// ErrUnvouched is behind each error that says why history does not have the bytes.
	ErrUnvouched = errors.New("history cannot vouch for it")

	errBeneath = errors.New("it was changed beneath the mount, and that was not captured")
)

// unvouched keeps the words of its reason.
type unvouched struct{ error }

func (u unvouched) Unwrap() []error { return []error{u.error, ErrUnvouched} }

func markUnvouched(err error) error {
	reasons := []error{
		past.ErrUnproven, past.ErrVanished, past.ErrUnlisted, past.ErrLost, past.ErrAltered, past.ErrForgotten, past.ErrEvicted, past.ErrDropped,
	}
	if slices.ContainsFunc(reasons, func(reason error) bool { return errors.Is(err, reason) }) {
		return unvouched{err}
	}
	return err
}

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
	Since    time.Time // that named From, if one did
	Paths    []string  // none means all
}

// Compare calls each for the differences, in the order of their paths. Changes to the
// workspace wait meanwhile, so each must not wait for anything. It may read the files.
func (s *Store) Compare(c Comparison, each func(Difference) error) error {
	if err := checkPaths(c.Paths...); err != nil {
		return err
	}
	return s.withView(func(v *view) error {
		differences, err := v.differences(c)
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

func (v *view) differences(c Comparison) ([]Difference, error) {
	from, err := v.goBackTo(c.From)
	if err != nil {
		return nil, err
	}
	if c.To == 0 {
		return v.changesOf(from, c.Paths)
	}
	start, err := v.backToTime(from.Start, c.Since)
	if err != nil {
		return nil, err
	}
	to, err := v.goBackTo(c.To)
	if err != nil {
		return nil, err
	}
	return v.Compare(past.At(start), past.At(to.Start), c.Paths)
}

// changesOf returns what a snapshot did under some paths, or all. The view has come back to it.
func (v *view) changesOf(snapshot Snapshot, paths []string) ([]Difference, error) {
	before, after := v.Around(snapshot.ID, snapshot.Start)
	if snapshot.Kind != KindOutside {
		return v.Compare(before, after, paths)
	}
	all, err := v.outsideChanges(snapshot)
	if err != nil {
		return nil, err
	}
	unmatched := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return slices.ContainsFunc(all, func(d Difference) bool { return past.Within(d.Path, path) })
	})
	_, err = v.Compare(before, after, unmatched) // which finds those that match nothing at all
	return slices.DeleteFunc(all, func(d Difference) bool { return !past.Covers(paths, d.Path) }), err
}

// Cat writes a file as it was when a snapshot began, or the target of a symlink.
// Like the callback of Compare, w must not wait.
func (s *Store) Cat(w io.Writer, id uint64, path string) error {
	return s.CatSince(w, id, time.Time{}, path)
}

// CatSince is Cat for a snapshot that was named by a time.
func (s *Store) CatSince(w io.Writer, id uint64, since time.Time, path string) error {
	if err := checkPaths(path); err != nil {
		return err
	}
	return s.withView(func(v *view) error {
		snapshot, err := v.goBackTo(id)
		if err != nil {
			return err
		}
		start, err := v.backToTime(snapshot.Start, since)
		if err != nil {
			return err
		}
		if err := v.send(w, start, path); err != nil {
			return fmt.Errorf("%q: %w", path, markUnvouched(err))
		}
		return nil
	})
}

func (v *view) send(w io.Writer, pos int64, path string) error {
	f, err := v.Open(past.At(pos), path)
	if err != nil || f == nil {
		return cmp.Or(err, ErrAbsent)
	}
	if attrs := f.Attrs(); attrs.Type() != unix.S_IFREG && attrs.Type() != unix.S_IFLNK {
		return ErrNotAFile
	}
	return f.Send(w)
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
	ids, names, named := map[uint64]bool{}, []string{path}, false
	err := s.scanBack(0, func(r *journal.Record) error {
		if !r.Touches() {
			return nil
		}
		named = named || !journal.IsHeld(r.Path) && past.Within(r.Path, path) || r.Other != "" && past.Within(r.Other, path)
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
	if err != nil || named {
		return ids, err
	}
	return ids, s.checkKnown(path)
}

// checkKnown fails for a path at which there has never been anything, as far as history goes.
func (s *Store) checkKnown(path string) error {
	return s.withView(func(v *view) error {
		lineage := v.Trace(path)
		if lineage.Known() {
			return nil
		}
		if err := v.back(s.floor.Pos, lineage.Replay); err != nil {
			return err
		}
		return errorIf(!lineage.Known(), fmt.Errorf("%q: %w", path, ErrNeverSeen))
	})
}
