package history

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"parallax/cow/internal/branch"
	"parallax/cow/internal/index"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/past"
	"parallax/internal/pathspec"
)

// ErrUncaptured is why history has only the name of a change.
var ErrUncaptured = errors.New("its change did not pass the mount, and the baseline did not have its old contents")

// A Comparison is between the moments at which two snapshots began. If To is 0, it is between
// the workspace without and with some work: what Work selects, or else what From did.
type Comparison struct {
	From, To uint64
	Since    time.Time // that named From, if one did
	Work     index.Selection
	Branch   *branch.Branch // if set, what it has changed is compared in place of all that
	Paths    []string       // pathspecs; none means all
	Fold     bool           // one difference stands for each git directory or generated folder that no pathspec leads into

	MarkIgnored bool // say of each file whether git ignores it
}

// Compare calls each for the differences, in the order of their paths. It may read the
// files. Changes to the workspace go on meanwhile, but gc waits.
func (h *Reader) Compare(c Comparison, each func(past.Difference) error) error {
	paths, err := ParsePathspecs(c.Paths)
	if err != nil {
		return err
	}
	return h.withNarrowView(func(v *View) error {
		differences, err := v.compare(c, paths)
		if v.only != nil && (err != nil || v.unsure() || slices.ContainsFunc(differences, isUnknown)) {
			return errUnsure
		}
		for i := 0; i < len(differences) && err == nil; i++ {
			err = each(differences[i])
		}
		return cmp.Or(err, v.Err)
	})
}

func isUnknown(d past.Difference) bool { return d.Unknown != nil }

// A result is some differences, with the moments between which they lie.
type result struct {
	differences   []past.Difference
	before, after past.Moment
	skim          *skim // has the rest, if there is one
}

func (v *View) compare(c Comparison, paths pathspec.Set) ([]past.Difference, error) {
	how := v.compareMoments
	if c.Branch != nil {
		how = v.compareBranch
	} else if c.To == 0 {
		how, c.Work = v.compareWork, cmp.Or(c.Work, index.Only(c.From))
	}
	r, err := how(c, paths)
	if err != nil {
		return nil, err
	}
	for _, term := range paths.Wanted {
		matches := func(d past.Difference) bool { return term.Matches(d.Path) }
		if term.IsPath() && !v.Knows(term.Root(), r.before, r.after) && !slices.ContainsFunc(r.differences, matches) {
			return nil, cmp.Or(v.Err, fmt.Errorf("%q: %w", term.Root(), past.ErrNoSuchPath))
		}
	}
	if c.Fold {
		r.differences, err = v.fold(r, paths)
	}
	if c.MarkIgnored {
		v.markIgnored(r)
	}
	return r.differences, err
}

func (v *View) compareMoments(c Comparison, paths pathspec.Set) (r result, _ error) {
	from, err := v.backToSnapshot(c.From)
	if err != nil {
		return r, err
	}
	start, err := v.BackToTime(from.Start, c.Since)
	if err != nil {
		return r, err
	}
	to, err := v.backToSnapshot(c.To)
	if err != nil {
		return r, err
	}
	r.before, r.after = past.At(start), past.At(to.Start)
	all, err := v.Compare(r.before, r.after, paths.Roots())
	r.differences = narrowed(all, paths)
	return r, err
}

func (v *View) compareWork(c Comparison, paths pathspec.Set) (r result, _ error) {
	work, err := v.chronicle.Index.Select(c.Work, v.Pin.LastID)
	if err == nil && len(work) > 0 {
		r.skim, err = v.backToWork(work, paths, c.Fold)
	}
	if err != nil {
		return r, err
	}
	r.before, r.after = v.Around(idsOf(work)...)
	r.differences, err = v.ChangesOf(work, paths)
	return r, err
}

// backToWork replays no more than it must. A fold needs evidence from other paths, and so no narrow view.
func (v *View) backToWork(work []index.Snapshot, paths pathspec.Set, fold bool) (*skim, error) {
	start, end, mine := work[len(work)-1].Start, int64(0), map[uint64]bool{}
	for _, snapshot := range work {
		end, mine[snapshot.ID] = max(end, cmp.Or(snapshot.End, past.Now)), true
	}
	if roots := paths.Roots(); len(roots) > 0 && !fold {
		v.narrowToPaths(start, roots...)
	}
	// It would count only if it came before the last change of the work, which a narrow view may lack.
	intervenes := func(r *journal.Record) bool { return r.Touches() && !mine[r.Snapshot] && r.Pos < end }
	if slices.ContainsFunc(v.only, intervenes) {
		v.only = nil
	}
	if !fold || !v.isWorthNarrowing(start) {
		return nil, v.backUndamaged(start)
	}
	now := past.At(past.Now)
	s := &skim{view: v, mine: mine, folderOf: v.foldable(now, now, paths), folders: map[Folder]map[string]existence{}}
	if err := v.BackWith(start, s.replay); err != nil {
		return nil, err
	}
	return s, cmp.Or(v.backUndamaged(start), s.finish())
}

func idsOf(work []index.Snapshot) (ids []uint64) {
	for _, snapshot := range work {
		ids = append(ids, snapshot.ID)
	}
	return ids
}

// ChangesOf returns the net changes of some snapshots to some paths. The view has come back to the oldest.
func (v *View) ChangesOf(work []index.Snapshot, paths pathspec.Set) ([]past.Difference, error) {
	all, err := v.Changes(idsOf(work), paths.Roots())
	if err != nil {
		return nil, err
	}
	uncaptured := map[string]past.Difference{}
	for _, snapshot := range work {
		differences, err := v.Uncaptured(snapshot)
		if err != nil {
			return nil, err
		}
		for _, d := range differences {
			uncaptured[d.Path] = d
		}
	}
	if len(uncaptured) > 0 {
		all = slices.DeleteFunc(all, func(d past.Difference) bool { return uncaptured[d.Path].Path != "" })
		all = slices.AppendSeq(all, maps.Values(uncaptured))
		sortByPath(all)
	}
	return narrowed(all, paths), nil
}

func sortByPath(differences []past.Difference) {
	slices.SortStableFunc(differences, func(a, b past.Difference) int { return past.ComparePaths(a.Path, b.Path) })
}

// narrowed keeps what is seen of some differences at some paths. A folder in which
// history lacks changes stays if a pattern may match something in it.
func narrowed(all []past.Difference, paths pathspec.Set) []past.Difference {
	if paths.IsAll() {
		return all
	}
	kept, moved := all[:0], false
	for _, d := range all {
		part, seen := d.Narrowed(paths.Has)
		if seen || d.Unknown != nil && d.IsDir() && paths.MayHaveBelow(d.Path) {
			kept, moved = append(kept, part), moved || part.Path != d.Path
		}
	}
	if moved {
		sortByPath(kept)
	}
	return kept
}

// Uncaptured lists the changes of a snapshot that have no pre-images.
func (v *View) Uncaptured(snapshot index.Snapshot) ([]past.Difference, error) {
	if snapshot.Kind != index.KindOutside {
		return nil, nil
	}
	return v.outsideChanges(snapshot)
}

func (v *View) outsideChanges(snapshot index.Snapshot) ([]past.Difference, error) {
	var outside index.Outside
	err := v.chronicle.Journal.Scan(snapshot.Start, min(cmp.Or(snapshot.End, past.Now), v.Pin.End), func(r *journal.Record) error {
		if r.Kind == journal.Outside && r.Snapshot == snapshot.ID {
			outside.Add(r)
		}
		return nil
	})
	var differences []past.Difference
	for _, c := range outside.Changes() {
		effect := past.EffectModified
		if !c.Before {
			effect = past.EffectCreated
		} else if !c.After {
			effect = past.EffectDeleted
		}
		differences = append(differences, past.Untold(c.Path, effect, c.Folder, ErrUncaptured))
	}
	sortByPath(differences)
	return differences, err
}
