package history

import (
	"errors"
	"fmt"
	"os"
	"path"

	"parallax/cow/internal/branch"
	"parallax/cow/internal/folder"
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
	return v.Graft(past.At(b.Pos), upper.Tree{Top: top})
}

func (v *View) compareBranch(c Comparison, paths pathspec.Set) (r result, err error) {
	r.before = past.At(c.Branch.Pos)
	if r.after, err = v.Tip(*c.Branch); err != nil {
		return r, err
	}
	all, err := v.Compare(r.before, r.after, paths.Roots())
	r.differences = narrowed(all, paths)
	return r, err
}
