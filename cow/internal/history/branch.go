package history

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path"
	"slices"

	"parallax/cow/internal/branch"
	"parallax/cow/internal/folder"
	"parallax/cow/internal/index"
	"parallax/cow/internal/past"
	"parallax/cow/internal/upper"
	"parallax/internal/pathspec"
)

// ErrBaseGone reports a dropped branch that retention has taken.
var ErrBaseGone = errors.New("history no longer goes back to when it was made")

// Tip returns the moment that a branch has come to. The view is of no use afterwards for any other moment than its base and the present.
func (v *View) Tip(b branch.Branch) (past.Moment, error) {
	if b.Pos < v.chronicle.Index.Floor().Pos {
		return past.Moment{}, fmt.Errorf("branch %s: %w", b.Name, ErrBaseGone)
	} else if err := v.backUndamaged(b.Pos); err != nil {
		return past.Moment{}, err
	}
	top, err := os.Open(path.Join(path.Dir(b.Dir), folder.UpperDir))
	if err != nil {
		return past.Moment{}, fmt.Errorf("open the files of branch %s: %w", b.Name, err)
	}
	v.upper = top
	const tries = 4
	for try := 1; ; try++ {
		tip, err := v.Graft(past.At(b.Pos), upper.Tree{Top: top})
		if try == tries || !errors.Is(err, upper.ErrBusy) {
			return tip, err
		}
	}
}

// Unmerged returns the moment from which a branch has yet to be merged, and the merges that led there.
func (v *View) Unmerged(b branch.Branch, tip past.Moment) (past.Moment, []past.Merged, error) {
	var merges []past.Merged
	reached := uint64(math.MaxUint64) // by rollbacks of some paths
	for s, err := range v.chronicle.Index.Standing(v.Pin.LastID) {
		if err != nil {
			return past.Moment{}, nil, err
		} else if s.ID <= b.Snapshot {
			break
		}
		if s.Kind == index.KindRollback {
			reached = min(reached, s.Target)
		} else if s.Kind == index.KindMerge && s.Target == b.Snapshot && s.UndoneBy == 0 && s.End != 0 && s.ID < reached {
			merges = append(merges, past.Merged{Start: s.Start, End: s.End})
		}
	}
	slices.Reverse(merges)
	return v.Common(past.At(b.Pos), tip, merges), merges, nil
}

// Spool is Spooled with a scratch file that lasts as long as the view.
func (v *View) Spool(s past.State) (past.State, error) {
	return v.Spooled(s, func() (_ *os.File, err error) {
		if v.spool == nil {
			v.spool, err = v.chronicle.Folder.Scratch()
		}
		return v.spool, err
	})
}

func (v *View) compareBranch(c Comparison, paths pathspec.Set) (r result, err error) {
	r.before = past.At(c.Branch.Pos)
	if r.after, err = v.Tip(*c.Branch); err != nil && !errors.Is(err, upper.ErrBusy) { // a look at work in progress is welcome
		return r, err
	}
	all, err := v.Compare(r.before, r.after, paths.Roots())
	r.differences = narrowed(all, paths)
	return r, err
}
