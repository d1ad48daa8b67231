package restore

import (
	"fmt"
	"slices"

	"parallax/cow/internal/history"
	"parallax/cow/internal/index"
	"parallax/cow/internal/past"
	"parallax/cow/internal/planning"
	"parallax/internal/fspath"
)

const noteRegenerable = "it is regenerable, so the baseline does not have it, and it stays as it is; its tool makes it again"

// nameUncaptured adds to the plan of an undo what the snapshot did that history has only the name of.
func (a *attempt) nameUncaptured(snapshot index.Snapshot, plan *planning.Plan) error {
	uncaptured, err := a.view.Uncaptured(snapshot)
	if err != nil || len(uncaptured) == 0 {
		return err
	}
	if plan.Root == nil && len(plan.Problems) == 0 {
		return fmt.Errorf("cannot undo %d: %w", snapshot.ID, ErrNotCaptured)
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
