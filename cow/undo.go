package cow

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"parallax/cow/internal/past"
)

// Why an undo changes nothing.
var (
	ErrConflict       = errors.New("later work is in the way")
	ErrNothingToUndo  = errors.New("no command has left a change to undo")
	ErrUnknownSession = errors.New("history has no such session")
	ErrNotCaptured    = errors.New("its changes were made beneath the mount, and were not captured")
	ErrMark           = errors.New("it is a mark, which changed nothing")
)

// A Conflict is a path where later work stands in the way of an undo.
type Conflict = past.Conflict

// An Undo asks to take back one snapshot, or all of one session, and to keep other
// work. With neither, it is for the latest change by a command that is not in the background.
type Undo struct {
	Target  uint64
	Session string
	// Presence, if set, helps to tell work in the background. Like Vet, it must not wait.
	Presence func(Snapshot) Presence
	// Vet, if set, may refuse the changes. It is called with all locks held, and must not wait.
	Vet func([]Change) error
	Manner
}

// Undo is like Rollback. With ErrConflict, the outcome lists the conflicts.
func (s *Store) Undo(request Undo) (Outcome, error) {
	return s.restoring(func(v *view, outcome *Outcome) error {
		limits, err := s.limits(request.Manner, nil)
		if err != nil {
			return err
		}
		background := map[uint64]Snapshot{}
		for work, err := range s.candidates(request, background) {
			if err != nil || len(work) == 0 { // all of a session may have been taken back
				return err
			}
			plan, conflicts, err := v.planUndo(work, limits)
			if err != nil {
				return err
			}
			if len(conflicts) == 0 && isIdle(plan) && request.Target == 0 && request.Session == "" {
				continue
			}
			if spared := v.planAround(work, limits, conflicts, background); spared != nil && !request.Force {
				plan, conflicts = spared, nil
			}
			outcome.TakesBack, outcome.Conflicts = work, conflicts
			if len(conflicts) > 0 && !request.Force {
				return ErrConflict
			}
			outcome.Conflicts = slices.DeleteFunc(conflicts, func(c Conflict) bool { return c.Stays })
			if request.Vet != nil {
				if err := request.Vet(plan.Changes); err != nil {
					return err
				}
			}
			cause := request.Cause.stored(KindUndo)
			cause.Undoes = request.Session
			if request.Session == "" {
				cause.Target = work[0].ID
			}
			if request.Session != "" {
				plan.Notes = append(plan.Notes, s.unattributed(work[len(work)-1].ID)...)
			}
			return s.carryOut(v, plan, cause, request.Manner, outcome)
		}
		return ErrNothingToUndo
	})
}

func isIdle(plan *past.Plan) bool {
	return plan.Trifles >= plan.Counts[Restored]+plan.Counts[Removed]+plan.Counts[Modified] && len(plan.Problems) == 0
}

// planAround leaves out the conflicts, if they are all in the output or the logs of work in
// the background, and other changes remain. Otherwise it returns nil.
func (v *view) planAround(work []Snapshot, limits past.Limits, conflicts []Conflict, background map[uint64]Snapshot) *past.Plan {
	matters := func(c Conflict) bool {
		later, passed := background[c.Snapshot]
		return !passed || !isOutput(c.Path) && !v.s.onlyAdds(later)
	}
	if len(conflicts) == 0 || slices.ContainsFunc(conflicts, matters) {
		return nil
	}
	for _, c := range conflicts {
		limits.Spared = append(limits.Spared, c.Path)
	}
	plan, others, err := v.planUndo(work, limits)
	if err != nil || len(others) > 0 || isIdle(plan) {
		return nil
	}
	for _, path := range limits.Spared {
		plan.Notes = append(plan.Notes, Problem{Path: path, Reason: "it stays, as a process in the background has written to it since"})
	}
	return plan
}

// candidates yields the work that request may mean, the likeliest first, each newest first.
// It adds to background the snapshots that it passes over for that reason.
func (s *Store) candidates(request Undo, background map[uint64]Snapshot) iter.Seq2[[]Snapshot, error] {
	return func(yield func([]Snapshot, error) bool) {
		switch {
		case request.Target != 0:
			target, err := s.snapshot(request.Target)
			if why := map[Kind]error{KindMark: ErrMark, KindOutside: ErrNotCaptured}[target.Kind]; why != nil {
				err = fmt.Errorf("cannot undo %d: %w", target.ID, why)
			}
			yield([]Snapshot{target}, err)
		case request.Session != "":
			yield(s.workOf(request.Session))
		default:
			var failure error
			for snapshot := range foregroundFirst(s.commands(&failure), request.Presence, s.onlyAdds, background) {
				if !yield([]Snapshot{snapshot}, failure) {
					return
				}
			}
			if failure != nil {
				yield(nil, failure)
			}
		}
	}
}

// commands yields the standing ones that changed something, newest first, until it sets failure.
func (s *Store) commands(failure *error) iter.Seq[Snapshot] {
	return func(yield func(Snapshot) bool) {
		for snapshot, err := range s.standing() {
			*failure = err
			if err != nil || snapshot.Kind == KindCommand && snapshot.changed() && !yield(snapshot) {
				return
			}
		}
	}
}

// workOf returns the commands of a session that have not been taken back.
func (s *Store) workOf(session string) (work []Snapshot, err error) {
	for snapshot, err := range s.standing() {
		if err != nil {
			return nil, err
		}
		if snapshot.Session == session && snapshot.Kind == KindCommand {
			work = append(work, snapshot)
		}
	}
	for snapshot, err := range s.newestFirst() {
		if err != nil || len(work) > 0 || snapshot.Session == session {
			return work, err
		}
	}
	return nil, fmt.Errorf("%w: %q", ErrUnknownSession, session)
}

// unattributed names the changes since a snapshot that any session may have made. The kernel
// writes back a mapping under no process. SQLite's shared memory holds nothing that lasts.
func (s *Store) unattributed(since uint64) (notes []Problem) {
	named := map[string]bool{}
	for snapshot, err := range s.standing() {
		if err != nil || snapshot.ID <= since { // a note must not stop an undo
			break
		}
		if snapshot.Kind != KindCommand || snapshot.Session != "" {
			continue
		}
		for _, place := range snapshot.Places {
			if !named[place] && !strings.HasSuffix(place, "-shm") {
				named[place] = true
				reason := fmt.Sprintf("what %d wrote stays, as its session is not known", snapshot.ID)
				notes = append(notes, Problem{Path: strings.TrimSuffix(place, "/"), Reason: reason})
			}
		}
	}
	return notes
}

func (v *view) planUndo(work []Snapshot, limits past.Limits) (*past.Plan, []Conflict, error) {
	mine := map[uint64]bool{}
	for _, snapshot := range work {
		mine[snapshot.ID] = true
	}
	if err := v.back(work[len(work)-1].Start, v.Replay); err != nil {
		return nil, nil, err
	}
	return v.Undo(func(id uint64) bool { return mine[id] }, limits)
}

// standing yields the snapshots that have not been taken back as a whole, newest first.
func (s *Store) standing() iter.Seq2[Snapshot, error] {
	return func(yield func(Snapshot, error) bool) {
		undone, sessions, rolledBackTo := map[uint64]bool{}, map[string]bool{}, Now
		partlyBackTo := Now // what was taken back since may be in force again
		for snapshot, err := range s.newestFirst() {
			if err == nil && (snapshot.ID >= rolledBackTo || undone[snapshot.ID] || sessions[snapshot.Session] && snapshot.Kind == KindCommand) {
				continue
			}
			switch {
			case snapshot.Kind == KindRollback && snapshot.Partial:
				partlyBackTo = min(partlyBackTo, snapshot.Target)
			case snapshot.ID >= partlyBackTo:
			case snapshot.Kind == KindRollback:
				rolledBackTo = snapshot.Target
			case snapshot.Kind == KindUndo && snapshot.Undoes != "":
				sessions[snapshot.Undoes] = true
			case snapshot.Kind == KindUndo:
				undone[snapshot.Target] = true
			}
			if !yield(snapshot, err) {
				return
			}
		}
	}
}
