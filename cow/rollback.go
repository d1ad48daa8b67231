package cow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
	"parallax/cow/internal/sqlite"
)

// Errors that stop a rollback before it has changed anything.
var (
	ErrDamagedJournal = errors.New("a part of the journal since then is damaged")
	ErrNoSuchPath     = past.ErrNoSuchPath
	ErrInTheWay       = past.ErrInTheWay
)

// A BusyError stops a rollback that would change files under those who rely on them.
type BusyError struct {
	Holders map[string]string // by path
}

func (e *BusyError) Error() string {
	var lines []string
	for _, path := range slices.Sorted(maps.Keys(e.Holders)) {
		lines = append(lines, fmt.Sprintf("%q is %s", path, e.Holders[path]))
	}
	return strings.Join(lines, "; ")
}

// The parts of a rollback's report.
type (
	// A Change is one line of a report.
	Change = past.Change
	// An Effect is what a rollback does to a path.
	Effect = past.Effect
	// A Problem is something to be said about a path.
	Problem = past.Problem
)

// The effects.
const (
	Restored = past.Restored
	Removed  = past.Removed
	Modified = past.Modified
)

// A Manner says how to go about a rollback or an undo.
type Manner struct {
	Cause  Cause
	DryRun bool
	Force  bool // go on despite Busy and conflicts, and past damage in the journal

	// Busy says who has a file locked or mapped, and Running which files programs
	// run from. Both go by the inode number that Stat gives.
	Busy    map[uint64]string
	Running map[uint64]bool
	// Progress is called with all locks held, and must not wait.
	Progress func(done, total int)
}

// A Rollback asks for the workspace as it was when a snapshot began.
type Rollback struct {
	Target uint64
	Since  time.Time // that named the target, if one did
	Paths  []string  // clean, and relative to the workspace; none means all
	Manner
}

// An Outcome says what a rollback or an undo did, or would do.
type Outcome struct {
	ID                          uint64 // the snapshot that takes it back; 0 if nothing changed
	Restored, Removed, Modified int
	Changes                     []Change
	Problems                    []Problem  // paths that it cannot vouch for
	Notes                       []Problem  // paths that it leaves, or reaches, for a reason
	Conflicts                   []Conflict // of an undo
	TakesBack                   []Snapshot // newest first
	Stale                       Stale      // also after a failure
}

// Rollback restores the past. Nothing else reads or changes names meanwhile. If
// it fails part of the way, it takes back what it did.
func (s *Store) Rollback(request Rollback) (Outcome, error) {
	if err := checkPaths(request.Paths...); err != nil {
		return Outcome{}, err
	}
	return s.restoring(func(v *view, outcome *Outcome) error { return s.rollback(v, request, outcome) })
}

// restoring runs work, which leaves its snapshot open: that is how recovery knows to reverse it.
func (s *Store) restoring(work func(*view, *Outcome) error) (Outcome, error) {
	outcome := Outcome{Stale: newStale()}
	err := s.withView(func(v *view) error {
		err := work(v, &outcome)
		if outcome.ID == 0 {
			return err
		}
		if err != nil {
			err = s.giveUp(outcome.ID, err, &outcome.Stale)
		}
		return errors.Join(err, s.mustEnd(outcome.ID))
	})
	if outcome.ID != 0 {
		err = errors.Join(err, s.Settle())
	}
	return outcome, err
}

func (s *Store) rollback(v *view, request Rollback, outcome *Outcome) error {
	target, err := s.snapshot(request.Target)
	if err != nil {
		return err
	}
	selected := func(path string, moves bool) bool {
		return path != "" && !journal.IsHeld(path) && (len(request.Paths) == 0 || slices.ContainsFunc(request.Paths, func(p string) bool {
			return past.Within(path, p) || moves && past.Within(p, path) || sqlite.Same(path, p)
		}))
	}
	authors := map[uint64]bool{}
	err = v.back(target.Start, func(r *journal.Record) error {
		moves := r.Kind == journal.Rename || r.Kind == journal.Exchange
		if r.Touches() && !authors[r.Snapshot] && (selected(r.Path, moves) || moves && selected(r.Other, true)) {
			authors[r.Snapshot] = true
		}
		return v.Replay(r)
	})
	if err != nil {
		return err
	}
	if _, err := v.backToTime(target.Start, request.Since); err != nil {
		return err
	}
	limits, err := s.limits(request.Manner, request.Paths)
	if err != nil {
		return err
	}
	plan, err := v.Rollback(limits)
	if err != nil {
		return err
	}
	if plan.Root != nil {
		outcome.TakesBack = s.standingAmong(authors)
	}
	cause := request.Cause.stored(KindRollback)
	cause.Target, cause.Partial = target.ID, len(request.Paths) > 0 && !slices.Contains(request.Paths, ".")
	return s.carryOut(v, plan, cause, request.Manner, outcome)
}

// standingAmong leaves out what the index cannot tell, which must not stop a rollback.
func (s *Store) standingAmong(ids map[uint64]bool) (found []Snapshot) {
	for snapshot, err := range s.standing() {
		if err != nil || len(ids) == 0 {
			break
		}
		if ids[snapshot.ID] && snapshot.Kind == KindCommand && snapshot.changed() {
			found = append(found, snapshot)
		}
		delete(ids, snapshot.ID)
	}
	return found
}

func (s *Store) limits(manner Manner, paths []string) (past.Limits, error) {
	points, err := s.mountPoints()
	return past.Limits{Paths: paths, Mounts: points, Running: func(n *Inode) bool { return manner.Running[s.shownIno(n)] }}, err
}

func (s *Store) shownIno(n *Inode) uint64 {
	var st unix.Stat_t
	_ = s.stat(n, &st) // no file has the number 0
	return st.Ino
}

// carryOut reports a plan and, unless something speaks against it, follows it.
func (s *Store) carryOut(v *view, plan *past.Plan, cause journal.Cause, manner Manner, outcome *Outcome) error {
	outcome.Changes, outcome.Problems, outcome.Notes = plan.Changes, plan.Problems, plan.Notes
	outcome.Restored, outcome.Removed, outcome.Modified = plan.Counts[Restored], plan.Counts[Removed], plan.Counts[Modified]
	if v.Damaged {
		outcome.Problems = append(outcome.Problems, Problem{Path: ".", Reason: ErrDamagedJournal.Error()})
	}
	if !manner.Force {
		if err := cmp.Or(errorIf(v.Damaged, ErrDamagedJournal), s.checkBusy(plan, manner.Busy)); err != nil {
			return err
		}
	}
	if plan.Root == nil {
		return nil
	}
	if manner.DryRun {
		return s.rehearse(plan, outcome)
	}
	if err := s.reserve.ensure(roomFor(plan)); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	if err := s.endAll(); err != nil {
		return err
	}
	id, err := s.begin(cause)
	if err != nil {
		return err
	}
	outcome.ID = id
	// So that even after a power cut, the next start knows of it.
	if err := s.sync(); err != nil {
		return err
	}
	problems, err := restore(&Tx{s: s, id: id, stale: &outcome.Stale}, plan, manner.Progress)
	outcome.Problems = append(outcome.Problems, problems...)
	return err
}

func errorIf(failed bool, err error) error {
	if failed {
		return err
	}
	return nil
}

func (s *Store) checkBusy(plan *past.Plan, busy map[uint64]string) error {
	if len(busy) == 0 {
		return nil
	}
	holders := map[string]string{}
	for n, path := range plan.Affected {
		if holder := busy[s.shownIno(n)]; holder != "" {
			holders[path] = holder
		}
	}
	return errorIf(len(holders) > 0, &BusyError{holders})
}

// giveUp reverses a rollback that failed for the given reason.
func (s *Store) giveUp(id uint64, reason error, stale *Stale) error {
	s.reserve.releaseIfFull()
	if err := s.reverse(id, stale); err != nil {
		return fmt.Errorf("stopped half way: %w; rolling back to %d, to return to where it started, failed too: %w", reason, id, err)
	}
	return fmt.Errorf("%w; all is as it was before", reason)
}

// reverse takes back the open rollback id, in a snapshot of its own. It does not go past
// damage, which may be all that keeps a finished rollback open.
func (s *Store) reverse(id uint64, stale *Stale) error {
	v, err := s.newView()
	if err != nil {
		return err
	}
	defer v.Close()
	outcome := Outcome{Stale: *stale}
	manner := Manner{Cause: Cause{Command: "(reversal of an unfinished rollback)"}}
	err = s.rollback(v, Rollback{Target: id, Manner: manner}, &outcome)
	*stale = outcome.Stale
	if outcome.ID != 0 {
		err = errors.Join(err, s.mustEnd(outcome.ID))
	}
	return err
}
