package restore

import (
	"cmp"
	"fmt"
	"slices"

	"parallax/cow/internal/history"
	"parallax/cow/internal/index"
	"parallax/cow/internal/past"
	"parallax/cow/internal/planning"
	"parallax/internal/fspath"
	"parallax/internal/pathspec"
)

const noteRegenerable = "it is regenerable, so the baseline does not have it, and it stays as it is; its tool makes it again"

// uncaptured lists what some work did that history has only the name of.
func (a *attempt) uncaptured(work []index.Snapshot) (all []past.Difference, _ error) {
	for _, snapshot := range slices.Backward(work) {
		differences, err := a.view.Uncaptured(snapshot)
		if err != nil {
			return nil, err
		}
		all = append(all, differences...)
	}
	slices.SortStableFunc(all, func(a, b past.Difference) int { return past.ComparePaths(a.Path, b.Path) })
	return slices.CompactFunc(all, func(a, b past.Difference) bool { return a.Path == b.Path }), nil
}

// checkMatched takes the pathspecs that match no captured change, and fails unless they match another.
func (a *attempt) checkMatched(work []index.Snapshot, terms []pathspec.Term) error {
	if len(terms) == 0 {
		return nil
	}
	uncaptured, err := a.uncaptured(work)
	for _, t := range terms {
		if !slices.ContainsFunc(uncaptured, func(d past.Difference) bool { return t.Matches(d.Path) }) {
			return cmp.Or(err, fmt.Errorf("%q: %w", t.Text, ErrUnmatched))
		}
	}
	return nil
}

// nameUncaptured adds those changes to the plan of an undo, as far as it was asked for them.
func (a *attempt) nameUncaptured(request *Undo, work []index.Snapshot, plan *planning.Plan) error {
	uncaptured, err := a.uncaptured(work)
	uncaptured = slices.DeleteFunc(uncaptured, func(d past.Difference) bool {
		return !request.paths.Has(d.Path) || len(request.Paths) == 0 && len(request.Hunks) > 0
	})
	if err != nil || len(uncaptured) == 0 {
		return err
	}
	if len(work) == 1 && plan.Root == nil && len(plan.Problems) == 0 {
		return fmt.Errorf("cannot undo %d: %w", work[0].ID, ErrNotCaptured)
	}
	var removed []string
	for _, change := range plan.Changes {
		if change.Effect == planning.Removed {
			removed = append(removed, change.Path)
		}
	}
	for _, d := range uncaptured {
		if len(removed) == 0 || !past.Covers(removed, d.Path) {
			plan.Problems = append(plan.Problems, planning.Problem{Path: d.Path, Reason: history.ErrUncaptured.Error()})
		}
	}
	return nil
}

// excuseRegenerable puts one note for each regenerable folder in the place of the changes in it that
// did not pass the mount. A dev server that was started before the mount makes them all day.
func (a *attempt) excuseRegenerable(plan *planning.Plan) {
	unseen := func(p planning.Problem) bool {
		return past.IsUnseen(p.Reason) || p.Reason == history.ErrUncaptured.Error()
	}
	if !slices.ContainsFunc(plan.Problems, unseen) {
		return
	}
	folders, noted := slices.Concat(a.view.Regenerable, a.baseline.RegenerableFolders()), map[string]bool{}
	plan.Problems = slices.DeleteFunc(plan.Problems, func(p planning.Problem) bool {
		i := slices.IndexFunc(folders, func(folder string) bool { return fspath.Within(p.Path, folder) })
		if i < 0 || !unseen(p) {
			return false
		}
		if !noted[folders[i]] {
			noted[folders[i]] = true
			plan.Notes = append(plan.Notes, planning.Problem{Path: folders[i], Reason: noteRegenerable})
		}
		return true
	})
}
