package restore

import (
	"maps"
	"slices"
	"time"

	"parallax/cow/internal/history"
	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/planning"
	"parallax/cow/internal/sqlite"
	"parallax/internal/fspath"
)

// A Rollback asks for the workspace as it was when a snapshot began.
type Rollback struct {
	Target uint64
	Since  time.Time // that named the target, if one did
	Paths  []string  // clean, and relative to the workspace; none means all
	Options
}

func (r *Rollback) whole() bool { return len(r.Paths) == 0 || slices.Contains(r.Paths, ".") }

// Rollback restores the past. If it fails part of the way, it takes back what it did.
func (r *Restorer) Rollback(request Rollback) (Outcome, error) {
	if err := history.CheckPaths(request.Paths...); err != nil {
		return Outcome{}, err
	}
	return r.run(request.Options, func(a *attempt) error { return a.planRollback(request) })
}

func (a *attempt) planRollback(request Rollback) error {
	v := a.view
	if request.whole() {
		a.giveUpAtAnyChange()
	}
	target, err := a.Index.SnapshotOrNow(request.Target)
	if err != nil {
		return err
	}
	selected := func(path string, moves bool) bool {
		return path != "" && !journal.IsHeld(path) && (len(request.Paths) == 0 || slices.ContainsFunc(request.Paths, func(p string) bool {
			return fspath.Within(path, p) || moves && fspath.Within(p, path) || sqlite.Same(path, p)
		}))
	}
	authors := map[uint64]bool{}
	err = v.BackWith(target.Start, func(r *journal.Record) error {
		moves := r.Kind == journal.Rename || r.Kind == journal.Exchange
		if r.Touches() && !authors[r.Snapshot] && (selected(r.Path, moves) || moves && selected(r.Other, true)) {
			authors[r.Snapshot] = true
		}
		return v.Replay(r)
	})
	if err != nil {
		return err
	}
	if _, err := v.BackToTime(target.Start, request.Since); err != nil {
		return err
	}
	limits, err := a.limits(request.Paths)
	if err != nil {
		return err
	}
	plan, err := planning.Rollback(v.View, limits)
	if err != nil {
		return err
	}
	touching := maps.Clone(authors)
	if plan.Root != nil {
		a.outcome.TakesBack = a.standingAmong(authors)
	}
	a.cause = request.Cause.Stored(index.KindRollback)
	a.cause.Target, a.cause.Partial = target.ID, !request.whole()
	if a.cause.Partial {
		delete(touching, 0)
		a.cause.Message = index.Extent{Part: slices.Sorted(maps.Keys(touching))}.Message()
	}
	return a.adopt(plan)
}

// standingAmong leaves out what the index cannot tell, which must not stop a rollback.
func (a *attempt) standingAmong(ids map[uint64]bool) (found []index.Snapshot) {
	for snapshot, err := range a.standing() {
		if err != nil || len(ids) == 0 {
			break
		}
		if ids[snapshot.ID] && snapshot.Kind.Works() && snapshot.Changed() {
			found = append(found, snapshot)
		}
		delete(ids, snapshot.ID)
	}
	return found
}
