package restore

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"parallax/cow/internal/history"
	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/planning"
	"parallax/internal/pathspec"
)

// Why an undo changes nothing.
var (
	ErrConflict      = errors.New("later work is in the way")
	ErrNothingToUndo = errors.New("no command has left a change to undo")
	ErrNotCaptured   = errors.New("its changes did not pass the mount, and the baseline did not have the old contents")
	ErrMark          = errors.New("it is a mark, which changed nothing")
	ErrUnmatched     = errors.New("that work has no change left there")
	ErrForceAndMerge = errors.New("an undo cannot both override later work and mark it")
)

// An Undo asks to take back some work, or a part of it, and to keep all other work.
type Undo struct {
	// Work that is zero stands for the latest change by a command that is not in the background.
	Work index.Selection
	// Paths are pathspecs. With them or with Hunks, nothing else is taken back.
	Paths []string
	Hunks []Hunks
	// FilesOnly leaves git directories alone. So does an undo of a part, unless a pathspec names one.
	FilesOnly bool
	// Merge writes conflict markers where later work has changed the same lines.
	Merge bool
	// Presence, if set, helps to tell work in the background.
	Presence func(index.Snapshot) Presence
	// Vet, if set, may refuse the changes. It may be asked again, about other changes.
	Vet func([]planning.Change) error
	Options

	paths pathspec.Set
}

// Undo is like Rollback. With ErrConflict, the outcome lists the conflicts.
func (r *Restorer) Undo(request Undo) (_ Outcome, err error) {
	if request.Force && request.Merge {
		return Outcome{}, ErrForceAndMerge
	}
	request.paths, err = history.ParsePathspecs(request.Paths)
	if err != nil {
		return Outcome{}, err
	}
	if len(request.Paths)+len(request.Hunks) > 0 && !slices.ContainsFunc(request.paths.Wanted, namesGit) {
		request.FilesOnly = true
	}
	return r.run(request.Options, func(a *attempt) error { return a.chooseUndo(&request) })
}

// namesGit reports a pathspec that leads to or into a git directory, which may be a bare one.
func namesGit(t pathspec.Term) bool { return strings.Contains(t.Root()+"/", ".git/") }

// A proposal is the plan for one candidate.
type proposal struct {
	work      []index.Snapshot // newest first
	limits    planning.Limits
	plan      *planning.Plan
	conflicts []planning.Conflict
}

func (a *attempt) chooseUndo(request *Undo) error {
	background, failure := map[uint64]index.Snapshot{}, ErrNothingToUndo
	for work, err := range a.candidates(request, background) {
		if err != nil {
			return err
		}
		if len(work) == 0 { // all of it may have been taken back
			return a.adopt(&planning.Plan{})
		}
		p, err := a.propose(request, work)
		switch {
		case request.Work.IsZero() && errors.Is(err, ErrUnmatched):
			failure = err
			continue
		case err != nil:
			return err
		case request.Work.IsZero() && len(p.conflicts) == 0 && isIdle(p.plan):
			continue
		}
		if spared := a.planAround(p, background); spared != nil && !request.Force {
			p.plan, p.conflicts = spared, nil
		}
		a.outcome.TakesBack, a.outcome.Conflicts = reached(work, p.plan.Rest), p.conflicts
		if len(p.conflicts) > 0 && !request.Force {
			a.outcome.Plan = digestOf(p.plan, a.outcome.TakesBack) // which force would carry out
			return ErrConflict
		}
		a.outcome.Conflicts = slices.DeleteFunc(p.conflicts, func(c planning.Conflict) bool { return c.Stays })
		return a.adoptUndo(request, work, p.plan)
	}
	return failure
}

func (a *attempt) propose(request *Undo, work []index.Snapshot) (p proposal, err error) {
	p.work = work
	if p.limits, err = a.limits(nil); err != nil {
		return p, err
	}
	if p.limits.Takings, err = a.takings(work); err != nil {
		return p, err
	}
	if p.limits.Choice, err = a.choose(request, cmp.Or(request.Work, index.Only(work[0].ID))); err != nil {
		return p, err
	}
	p.limits.FilesOnly, p.limits.Merge, p.limits.Generated = request.FilesOnly, request.Merge, a.generated(work)
	if p.plan, p.conflicts, err = a.planUndo(work, p.limits); err != nil {
		return p, err
	}
	return p, a.checkMatched(work, p.plan.Rest.Unmatched)
}

// generated finds the folders of dependencies and of build output, as a diff of the work folds them.
func (a *attempt) generated(work []index.Snapshot) func(path string, isDir bool) string {
	judge := sync.OnceValue(func() func(string, bool) history.Folder {
		return a.view.Generated(a.view.Around(slices.Collect(maps.Keys(idsOf(work)))...))
	})
	return func(path string, isDir bool) string {
		if folder := judge()(path, isDir); folder.Kind != history.Git {
			return folder.Path
		}
		return ""
	}
}

func (a *attempt) adoptUndo(request *Undo, work []index.Snapshot, plan *planning.Plan) error {
	if request.Vet != nil {
		if err := request.Vet(plan.Changes); err != nil {
			return err
		}
	}
	if err := a.nameUncaptured(request, work, plan); err != nil {
		return err
	}
	a.cause = request.Cause.Stored(index.KindUndo)
	a.recordExtent(request.Work, work, plan.Rest)
	session := request.Work.Session
	if session != "" && len(request.Paths)+len(request.Hunks) == 0 {
		plan.Notes = append(plan.Notes, a.unattributed(work[len(work)-1].ID)...)
	}
	a.noteInstalls(plan)
	mine := idsOf(work)
	a.adds = func(r *journal.Record) bool {
		return mine[r.Snapshot] && r.Kind != journal.Seal && r.Kind != journal.End || session != "" && r.Cause.Session == session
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
func (a *attempt) planAround(p proposal, background map[uint64]index.Snapshot) *planning.Plan {
	limits, conflicts := p.limits, p.conflicts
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
	plan, others, err := a.planUndo(p.work, limits)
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
func (a *attempt) candidates(request *Undo, background map[uint64]index.Snapshot) iter.Seq2[[]index.Snapshot, error] {
	return func(yield func([]index.Snapshot, error) bool) {
		switch {
		case request.Work.Single() != 0:
			target, err := a.Index.SnapshotOrNow(request.Work.Single())
			if target.Kind == index.KindMark {
				err = fmt.Errorf("cannot undo %d: %w", target.ID, ErrMark)
			}
			yield([]index.Snapshot{target}, err)
		case !request.Work.IsZero():
			yield(a.Index.WorkOf(request.Work, a.view.Pin.LastID))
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
