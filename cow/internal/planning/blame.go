package planning

import (
	"cmp"
	"slices"

	"parallax/cow/internal/merge"
	"parallax/cow/internal/past"
)

// Each step back costs a merge, and only a hint depends on the answer.
const maxBlamed = 32

// A revision is a later change to a file by someone else, and the file as that found it.
type revision struct {
	pos      int64
	snapshot uint64
	file     *past.Node
}

// revisions lists the changes to the file at home since pos, newest first.
func (u *undoer) revisions(home *past.Entry, pos int64) (found []revision) {
	files := map[*past.Node]bool{home.Want: true}
	for _, e := range home.Events[:home.EventsFrom(pos+1)] {
		if e.Before.IsFile() {
			found, files[e.Before] = append(found, revision{e.Pos, e.Snapshot, e.Before}), true
		}
	}
	for n := range files {
		for _, c := range n.Captures[:n.CapturesFrom(pos+1)] {
			if n == home.Want || home.At(c.Pos) == n {
				found = append(found, revision{c.Pos, c.Snapshot, n})
			}
		}
	}
	found = slices.DeleteFunc(found, func(r revision) bool { return r.snapshot == 0 || u.mine(r.snapshot) })
	slices.SortFunc(found, func(a, b revision) int { return cmp.Compare(b.pos, a.pos) })
	return found
}

// overridden returns the latest snapshot since pos whose lines a forced undo would
// replace in the file at home, or 0. Changes to other lines are still in the forced text,
// so they can be taken out of it one after another. It is the first that cannot, unless
// it can together with older ones: then it only took those back.
func (u *undoer) overridden(home *past.Entry, pos int64, forced []byte) (culprit uint64) {
	after, _ := u.Text(home.Want.Wanted(), merge.MaxSize) // forced was made of it
	revisions := u.revisions(home, pos)
	for _, r := range revisions[:min(len(revisions), maxBlamed)] {
		before, ok := u.Text(r.file.At(r.pos), merge.MaxSize)
		if !ok {
			break
		}
		if without, ok := merge.Text(after, forced, before); ok {
			culprit, after, forced = 0, before, without
		} else if culprit == 0 {
			culprit = r.snapshot
		}
	}
	return culprit
}
