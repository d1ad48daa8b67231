package past

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/blobs"
	"parallax/cow/internal/journal"
	"parallax/cow/internal/spans"
	"parallax/cow/internal/tree"
)

// Why contents cannot be vouched for.
var (
	ErrAltered  = errors.New("it was written to after it was deleted, while parallax was not watching")
	ErrDoubtful = errors.New("it changed just before a power cut, so its history may have a gap")
)

// A doubt is about the versions of a file between two positions. At the later one, a power cut was noticed.
type doubt struct{ from, to int64 }

// noteSum keeps the latest word on a held file: a digest, or nil for anything that outdates it.
func (f *fates) noteSum(path string, sum *blobs.Ref) {
	if _, later := f.sums[path]; !later && journal.IsHeld(path) {
		f.sums[path] = sum
	}
}

// DamageOf reads a held file once, and says what is wrong with it.
func (v *View) DamageOf(n *Node) error {
	if n.sum == nil {
		return n.Damage
	}
	sum, err := v.Tree.Sum(n.Inode)
	if err == nil {
		err = v.Blobs.CheckSum(*n.sum, sum)
	}
	n.sum = nil
	switch differs := errors.Is(err, blobs.ErrDamaged); {
	case differs && n.Altered: // the disk is not to blame
		n.edit().Damage = fmt.Errorf("%w; it stays in the store, as held%s", ErrAltered, v.Tree.Path(n.Inode))
	case differs:
		n.edit().Damage = fmt.Errorf("%w; what is left of them is in the store, as held%s", err, v.Tree.Path(n.Inode))
	case err != nil:
		n.edit().Damage = err
		v.Fail(n.Inode, err)
	}
	return n.Damage
}

func (v *View) replayDoubt(r *journal.Record) {
	for _, path := range r.Paths {
		n := v.Find(path, oldest).oldest
		v.Doubtful = append(v.Doubtful, mention{path, n})
		if n.IsFile() {
			n.edit().doubts = append(n.edit().doubts, doubt{-1, r.Pos})
			v.loadNames(n)
		}
	}
}

// replayUnflushed also excuses the file's size, which may be that of any moment since.
func (v *View) replayUnflushed(r *journal.Record) {
	v.noteSum(r.Path, nil)
	if n := v.Find(r.Path, oldest).oldest; n.IsFile() {
		n.edit().doubts = append(n.edit().doubts, doubt{r.Offset, r.Pos})
		n.stamp = tree.Stamp{}
		v.loadNames(n)
	}
}

// doubted reports whether s, which is n at pos, owes something to what a power cut left.
func (n *Node) doubted(s Version, pos int64) bool {
	return slices.ContainsFunc(n.doubts, func(d doubt) bool {
		if pos <= d.from || pos > d.to {
			return false
		}
		if n.CapturesFrom(pos) == n.CapturesFrom(d.to) {
			return true
		}
		var saved spans.Set
		for _, patch := range s.patches {
			if patch.record < d.to {
				saved.Add(patch.Span)
			}
		}
		return len(saved.Missing(spans.Span{End: s.Attrs.Size})) > 0
	})
}

// Written returns the regular files that the records so far have made or changed, each
// with the position of the first that did.
func (v *View) Written() map[*tree.Inode]int64 {
	files := map[*tree.Inode]int64{}
	for _, n := range v.Nodes {
		switch {
		case n.Inode == nil || n.Kind != unix.S_IFREG:
		case n.madeAt != 0:
			files[n.Inode] = n.madeAt
		case len(n.Captures) > 0:
			files[n.Inode] = n.Captures[len(n.Captures)-1].Pos
		}
	}
	return files
}

// Explains reports whether the records so far have given a path to what is there now.
func (v *View) Explains(path string) bool {
	e := v.Find(path, AsNow)
	if len(e.Events) == 0 || e.Now == nil || e.Events[0].After != e.Now {
		return false
	}
	return e.Events[0].Before == nil || e.Now.madeAt != 0 && e.Now.Present().Links == 1
}

// HalfSaved returns the files whose last capture is open, and has saved some of their bytes and not all.
func (v *View) HalfSaved() (files []*tree.Inode) {
	for _, n := range v.Nodes {
		if n.Inode == nil || len(n.Captures) == 0 || n.Captures[0].sealed {
			continue
		}
		var saved spans.Set
		for _, patch := range n.patches[:n.Captures[0].patches] {
			saved.Add(patch.Span)
		}
		if len(saved) > 0 && len(saved.Missing(spans.Span{End: n.Captures[0].Attrs.Size})) > 0 {
			files = append(files, n.Inode)
		}
	}
	return files
}
