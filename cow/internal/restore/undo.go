package restore

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/planning"
)

// Why an undo changes nothing.
var (
	ErrConflict      = errors.New("later work is in the way")
	ErrNothingToUndo = errors.New("no command has left a change to undo")
	ErrNotCaptured   = errors.New("its changes did not pass the mount, and the baseline did not have the old contents")
	ErrMark          = errors.New("it is a mark, which changed nothing")
)

// An Undo asks to take back one snapshot, or all of one session, and to keep other
// work. With neither, it is for the latest change by a command that is not in the background.
type Undo struct {
	Target  uint64
	Session string
	// FilesOnly leaves git directories alone.
	FilesOnly bool
	// Presence, if set, helps to tell work in the background.
	Presence func(index.Snapshot) Presence
	// Vet, if set, may refuse the changes. It may be asked again, about other changes.
	Vet func([]planning.Change) error
	Options
}

// Undo is like Rollback. With ErrConflict, the outcome lists the conflicts.
func (r *Restorer) Undo(request Undo) (Outcome, error) {
	return r.run(request.Options, func(a *attempt) error { return a.chooseUndo(request) })
}

func (a *attempt) chooseUndo(request Undo) error {
	limits, err := a.limits(nil)
	if err != nil {
		return err
	}
	limits.FilesOnly = request.FilesOnly
	background := map[uint64]index.Snapshot{}
	for work, err := range a.candidates(request, background) {
		if err != nil || len(work) == 0 { // all of a session may have been taken back
			return err
		}
		plan, conflicts, err := a.planUndo(work, limits)
		if err != nil {
			return err
		}
		if len(conflicts) == 0 && isIdle(plan) && request.Target == 0 && request.Session == "" {
			continue
		}
		if spared := a.planAround(work, limits, conflicts, background); spared != nil && !request.Force {
			plan, conflicts = spared, nil
		}
		a.outcome.TakesBack, a.outcome.Conflicts = work, conflicts
		if len(conflicts) > 0 && !request.Force {
			return ErrConflict
		}
		a.outcome.Conflicts = slices.DeleteFunc(conflicts, func(c planning.Conflict) bool { return c.Stays })
		return a.adoptUndo(request, work, plan)
	}
	return ErrNothingToUndo
}

func (a *attempt) adoptUndo(request Undo, work []index.Snapshot, plan *planning.Plan) error {
	if request.Vet != nil {
		if err := request.Vet(plan.Changes); err != nil {
			return err
		}
	}
	if err := a.nameUncaptured(work[0], plan); err != nil {
		return err
	}
	a.cause = request.Cause.Stored(index.KindUndo)
	a.cause.Undoes = request.Session
	if request.Session == "" {
		a.cause.Target = work[0].ID
	} else {
		plan.Notes = append(plan.Notes, a.unattributed(work[len(work)-1].ID)...)
	}
	mine := idsOf(work)
	a.adds = func(r *journal.Record) bool {
		return mine[r.Snapshot] && r.Kind != journal.Seal && r.Kind != journal.End || request.Session != "" && r.Cause.Session == request.Session
	}
	return a.adopt(plan)
}

func idsOf(work []index.Snapshot) map[uint64]bool {
	ids := map[uint64]bool{}
	for _, snapshot := range work {
		ids[snapshot.ID] = true
	}
	return ids
}

func isIdle(plan *planning.Plan) bool {
	return plan.Trivial >= plan.Counts[planning.Restored]+plan.Counts[planning.Removed]+plan.Counts[planning.Modified] && len(plan.Problems) == 0
}

// planAround leaves out the conflicts, if they are all in the output or the logs of work in
// the background, and other changes remain. Otherwise it returns nil.
func (a *attempt) planAround(work []index.Snapshot, limits planning.Limits, conflicts []planning.Conflict, background map[uint64]index.Snapshot) *planning.Plan {
	matters := func(c planning.Conflict) bool {
		later, passed := background[c.Snapshot]
		return !passed || !isOutput(c.Path) && !a.onlyAdds(later)
	}
	if len(conflicts) == 0 || slices.ContainsFunc(conflicts, matters) {
		return nil
	}
	for _, c := range conflicts {
		limits.Spared = append(limits.Spared, c.Path)
	}
	plan, others, err := a.planUndo(work, limits)
	if err != nil || len(others) > 0 || isIdle(plan) {
		return nil
	}
	for _, path := range limits.Spared {
		plan.Notes = append(plan.Notes, planning.Problem{Path: path, Reason: "it stays, as a process in the background has written to it since"})
	}
	return plan
}

// candidates yields the work that request may mean, the likeliest first, each newest first.
// It adds to background the snapshots that it passes over for that reason.
func (a *attempt) candidates(request Undo, background map[uint64]index.Snapshot) iter.Seq2[[]index.Snapshot, error] {
	return func(yield func([]index.Snapshot, error) bool) {
		switch {
		case request.Target != 0:
			target, err := a.Index.SnapshotOrNow(request.Target)
			if target.Kind == index.KindMark {
				err = fmt.Errorf("cannot undo %d: %w", target.ID, ErrMark)
			}
			yield([]index.Snapshot{target}, err)
		case request.Session != "":
			yield(a.workOf(request.Session))
		default:
			var failure error
			for snapshot := range foregroundFirst(a.commands(&failure), request.Presence, a.onlyAdds, background) {
				if !yield([]index.Snapshot{snapshot}, failure) {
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
func (a *attempt) commands(failure *error) iter.Seq[index.Snapshot] {
	return func(yield func(index.Snapshot) bool) {
		for snapshot, err := range a.standing() {
			*failure = err
			if err != nil || snapshot.Kind.Works() && snapshot.Changed() && !yield(snapshot) {
				return
			}
		}
	}
}

// workOf returns the commands of a session that have not been taken back.
func (a *attempt) workOf(session string) ([]index.Snapshot, error) {
	work, err := a.Index.WorkOf(index.Selection{Session: session}, a.view.Pin.LastID)
	if err != nil || len(work) > 0 {
		return work, err
	}
	if known, err := a.Index.HasSession(session); err != nil || known {
		return nil, err
	}
	return nil, fmt.Errorf("%w: %q", index.ErrUnknownSession, session)
}

// unattributed names the changes since a snapshot that any session may have made. The kernel
// writes back a mapping under no process. SQLite's shared memory holds nothing that lasts.
func (a *attempt) unattributed(since uint64) (notes []planning.Problem) {
	named := map[string]bool{}
	for snapshot, err := range a.standing() {
		if err != nil || snapshot.ID <= since { // a note must not stop an undo
			break
		}
		if snapshot.Kind != index.KindCommand || snapshot.Session != "" {
			continue
		}
		for _, place := range snapshot.Places {
			if !named[place] && !strings.HasSuffix(place, "-shm") {
				named[place] = true
				reason := fmt.Sprintf("what %d wrote stays, as its session is not known", snapshot.ID)
				notes = append(notes, planning.Problem{Path: strings.TrimSuffix(place, "/"), Reason: reason})
			}
		}
	}
	return notes
}

func (a *attempt) planUndo(work []index.Snapshot, limits planning.Limits) (*planning.Plan, []planning.Conflict, error) {
	mine := idsOf(work)
	if err := a.view.Back(work[len(work)-1].Start); err != nil {
		return nil, nil, err
	}
	return planning.Undo(a.view.View, func(id uint64) bool { return mine[id] }, limits)
}
