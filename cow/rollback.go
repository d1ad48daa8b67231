package cow

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/past"
)

// Errors that stop a rollback before it has changed anything.
var (
	ErrDamagedJournal = errors.New("a part of the journal since then is damaged")
	ErrBadPath        = errors.New("it is not a path in the workspace")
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
	// A Problem is a path that a rollback cannot vouch for.
	Problem = past.Problem
)

// The effects.
const (
	Restored = past.Restored
	Removed  = past.Removed
	Modified = past.Modified
)

// A Rollback asks for the workspace as it was when a snapshot began.
type Rollback struct {
	Target uint64
	Paths  []string // clean, and relative to the workspace; none means all
	Cause  Cause
	DryRun bool
	Force  bool // go on despite Busy, and past damage in the journal

	// Busy says who has a file locked or mapped, by the inode number that Stat gives.
	Busy map[uint64]string
	// Progress is called with all locks held, and must not wait.
	Progress func(done, total int)
}

// An Outcome says what a rollback did, or would do.
type Outcome struct {
	ID                          uint64 // the snapshot that takes it back; 0 if nothing changed
	Restored, Removed, Modified int
	Changes                     []Change
	Problems                    []Problem
	Stale                       Stale // also after a failure
}

// Stale lists what caches above the store must drop.
type Stale struct {
	Names  map[Name]bool
	Inodes map[*Inode]bool
}

func (s *Stale) addName(name Name) {
	if s != nil {
		s.Names[name] = true
	}
}

func (s *Stale) addInode(n *Inode) {
	if s != nil {
		s.Inodes[n] = true
	}
}

// Rollback restores the past. Nothing else reads or changes names meanwhile. If
// it fails part of the way, it takes back what it did.
func (s *Store) Rollback(request Rollback) (Outcome, error) {
	outcome := Outcome{Stale: Stale{map[Name]bool{}, map[*Inode]bool{}}}
	for _, path := range request.Paths {
		if !isWorkspacePath(path) {
			return outcome, fmt.Errorf("%q: %w", path, ErrBadPath)
		}
	}
	target, err := s.snapshot(request.Target)
	if err != nil {
		return outcome, err
	}
	err = s.exclusively(func() error {
		err := s.rollback(target, request, &outcome)
		if outcome.ID == 0 {
			return err
		}
		if err != nil {
			err = s.giveUp(outcome.ID, err, &outcome.Stale)
		}
		return errors.Join(err, s.end(outcome.ID))
	})
	if outcome.ID != 0 {
		err = errors.Join(err, s.Settle())
	}
	return outcome, err
}

// isWorkspacePath is fs.ValidPath for names of any bytes.
func isWorkspacePath(path string) bool {
	names := strings.Split(path, "/")
	return path == "." || names[0] != FolderName && !slices.ContainsFunc(names, func(name string) bool {
		return name == "" || name == "." || name == ".." || len(name) > unix.NAME_MAX || strings.Contains(name, "\x00")
	})
}

// rollback leaves its snapshot open: that is how recovery knows to reverse it.
func (s *Store) rollback(target Snapshot, request Rollback, outcome *Outcome) error {
	view := past.New(s.tree)
	defer view.Close()
	if err := s.journal.ScanBack(target.Start, view.Undo); err != nil {
		return err
	}
	if view.Damaged && !request.Force {
		return ErrDamagedJournal
	}
	plan, err := view.Plan(s.blobs, request.Paths)
	if err != nil {
		return err
	}
	outcome.Changes, outcome.Problems = plan.Changes, plan.Problems
	outcome.Restored, outcome.Removed, outcome.Modified = plan.Counts[Restored], plan.Counts[Removed], plan.Counts[Modified]
	if view.Damaged {
		outcome.Problems = append(outcome.Problems, Problem{Path: ".", Reason: ErrDamagedJournal.Error()})
	}
	if !request.Force {
		if err := s.checkBusy(plan, request.Busy); err != nil {
			return err
		}
	}
	if plan.Root == nil || request.DryRun {
		return nil
	}

	if err := s.endAll(); err != nil {
		return err
	}
	cause := request.Cause.stored(KindRollback)
	cause.Target = target.ID
	id, err := s.begin(cause)
	if err != nil {
		return err
	}
	outcome.ID = id
	problems, err := restore(&Tx{s: s, id: id, stale: &outcome.Stale}, plan, request.Progress)
	outcome.Problems = append(outcome.Problems, problems...)
	return err
}

func (s *Store) checkBusy(plan *past.Plan, busy map[uint64]string) error {
	if len(busy) == 0 {
		return nil
	}
	holders := map[string]string{}
	for n, path := range plan.Affected {
		var st unix.Stat_t
		if s.stat(n, &st) == nil && busy[st.Ino] != "" {
			holders[path] = busy[st.Ino]
		}
	}
	if len(holders) > 0 {
		return &BusyError{holders}
	}
	return nil
}

// giveUp reverses a rollback that failed for the given reason.
func (s *Store) giveUp(id uint64, reason error, stale *Stale) error {
	if err := s.reverse(id, stale); err != nil {
		return fmt.Errorf("stopped half way: %w; rolling back to %d, to return to where it started, failed too: %w", reason, id, err)
	}
	return fmt.Errorf("%w; all is as it was before", reason)
}

// reverse takes back the open rollback id, in a snapshot of its own.
func (s *Store) reverse(id uint64, stale *Stale) error {
	target, err := s.snapshot(id)
	if err != nil {
		return err
	}
	outcome := Outcome{Stale: *stale}
	err = s.rollback(target, Rollback{Force: true, Cause: Cause{Command: "(reversal of an unfinished rollback)"}}, &outcome)
	if outcome.ID != 0 {
		err = errors.Join(err, s.end(outcome.ID))
	}
	return err
}
