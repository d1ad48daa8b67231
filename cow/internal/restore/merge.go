package restore

import (
	"cmp"
	"fmt"
	"slices"

	"parallax/cow/internal/branch"
	"parallax/cow/internal/history"
	"parallax/cow/internal/index"
	"parallax/cow/internal/past"
	"parallax/cow/internal/planning"
	"parallax/cow/lines"
	"parallax/internal/pathspec"
)

// A Merge asks to bring the changes of a branch, or a part of them, and to keep all other work.
type Merge struct {
	Branch branch.Branch
	// Paths are pathspecs. With them or with Hunks, nothing else is brought.
	Paths []string
	Hunks []Hunks
	// FilesOnly leaves git directories alone. So does a merge of a part.
	FilesOnly bool
	// Markers has it write conflict markers where both sides have changed the same lines.
	Markers bool
	// Guarded reports a path at which a confined session could put no file.
	Guarded func(path string) bool
	Options
}

// Merge is like Undo.
func (r *Restorer) Merge(request Merge) (Outcome, error) {
	if request.Force && request.Markers {
		return Outcome{}, ErrForceAndMerge
	}
	paths, err := history.ParsePathspecs(request.Paths)
	if err != nil {
		return Outcome{}, err
	}
	request.FilesOnly = request.FilesOnly || len(request.Paths)+len(request.Hunks) > 0
	return r.run(request.Options, func(a *attempt) error { return a.planMerge(&request, paths) })
}

func (a *attempt) planMerge(request *Merge, paths pathspec.Set) error {
	b := planning.Branch{Name: request.Branch.Name, Pos: request.Branch.Pos, Spool: a.view.Spool}
	limits, err := a.limits(nil)
	if err == nil {
		b.Tip, err = a.view.Tip(request.Branch)
	}
	if b.Common = past.At(b.Pos); err == nil && len(request.Hunks) == 0 { // which are numbered as in the whole diff
		b.Common, b.Merges, err = a.view.Unmerged(request.Branch, b.Tip)
	}
	if err == nil {
		b.Changes, err = a.chosenChanges(request, &b, paths)
	}
	if err != nil {
		return err
	}
	folderOf := a.view.Generated(past.At(b.Pos), b.Tip)
	takeOutGit(&b, request.FilesOnly)
	a.withhold(&b, request, paths)
	b.Built = func(folder string) bool { return folderOf(folder, true).Kind == history.Build }
	limits.Merge, limits.Generated = request.Markers, func(path string, isDir bool) string {
		if f := folderOf(path, isDir); f.Kind != history.Git {
			return f.Path
		}
		return ""
	}
	plan, conflicts, err := planning.Merge(a.view.View, b, limits)
	if err != nil {
		return err
	}
	if a.outcome.Conflicts = conflicts; len(conflicts) > 0 && !request.Force {
		a.outcome.Plan = digestOf(plan, nil) // which force would carry out
		return ErrConflict
	}
	a.cause = request.Cause.Stored(index.KindMerge)
	a.cause.Message, a.cause.Target = request.Branch.Name, request.Branch.Snapshot
	return a.adopt(plan)
}

// chosenChanges takes a move whole, whichever of its ends is named.
func (a *attempt) chosenChanges(request *Merge, b *planning.Branch, paths pathspec.Set) (chosen []past.Difference, _ error) {
	all, err := a.view.Compare(b.Common, b.Tip, nil)
	if err != nil {
		return nil, err
	}
	touches := func(d past.Difference, has func(string) bool) bool { return has(d.Path) || d.From != "" && has(d.From) }
	for _, term := range paths.Wanted {
		matches := func(d past.Difference) bool { return touches(d, term.Matches) }
		if slices.ContainsFunc(all, matches) {
			continue
		}
		if ever, err := a.view.Compare(past.At(b.Pos), b.Tip, nil); !slices.ContainsFunc(ever, matches) {
			return nil, cmp.Or(err, fmt.Errorf("%q: %w", term.Root(), ErrUnmatched))
		}
	}
	if len(request.Hunks) == 0 || len(request.Paths) > 0 {
		chosen = slices.DeleteFunc(slices.Clone(all), func(d past.Difference) bool { return !touches(d, paths.Has) })
	}
	for _, asked := range request.Hunks {
		d, err := a.withHunks(all, asked)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", asked.Path, err)
		} else if !slices.ContainsFunc(chosen, func(other past.Difference) bool { return other.Path == d.Path }) {
			chosen = append(chosen, d)
		}
	}
	return chosen, nil
}

// withHunks returns the change to a file, less the edits that were not asked for.
func (a *attempt) withHunks(all []past.Difference, asked Hunks) (d past.Difference, _ error) {
	i := slices.IndexFunc(all, func(d past.Difference) bool { return d.Path == asked.Path && !d.IsDir() })
	if i < 0 {
		return d, ErrStale
	}
	d = all[i]
	old, made, edits, err := editsOf(d, asked)
	if err != nil || !isRegular(d.Before) || !isRegular(d.After) {
		return d, err
	}
	var others []int
	for edit := range edits {
		if !slices.Contains(asked.Edits, edit) {
			others = append(others, edit)
		}
	}
	after := *d.After
	after.State = a.view.WithText(after.State, lines.Revert(old, made, edits, others))
	d.After = &after
	return d, nil
}
