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

// damageOf reads a held file once, and says what is wrong with it.
func (v *View) damageOf(n *Node) error {
	if n.sum == nil {
		return n.damage
	}
	sum, err := v.tree.Sum(n.Inode)
	if err == nil {
		err = v.blobs.CheckSum(*n.sum, sum)
	}
	n.sum = nil
	switch differs := errors.Is(err, blobs.ErrDamaged); {
	case differs && n.altered: // the disk is not to blame
		n.edit().damage = fmt.Errorf("%w; it stays in the store, as held%s", ErrAltered, v.tree.Path(n.Inode))
	case differs:
		n.edit().damage = fmt.Errorf("%w; what is left of them is in the store, as held%s", err, v.tree.Path(n.Inode))
	case err != nil:
		n.edit().damage = err
		v.fail(n.Inode, err)
	}
	return n.damage
}

func (v *View) replayDoubt(r *journal.Record) {
	for _, path := range r.Paths {
		n := v.find(path, oldest).oldest
		v.doubtful = append(v.doubtful, mention{path, n})
		if n.isFile() {
			n.edit().doubts = append(n.doubts, doubt{-1, r.Pos})
			v.loadNames(n)
		}
	}
}

// replayUnflushed also excuses the file's size, which may be that of any moment since.
func (v *View) replayUnflushed(r *journal.Record) {
	v.noteSum(r.Path, nil)
	if n := v.find(r.Path, oldest).oldest; n.isFile() {
		n.edit().doubts, n.stamp = append(n.doubts, doubt{r.Offset, r.Pos}), tree.Stamp{}
		v.loadNames(n)
	}
}

// doubted reports whether s, which is n at pos, owes something to what a power cut left.
func (n *Node) doubted(s version, pos int64) bool {
	return slices.ContainsFunc(n.doubts, func(d doubt) bool {
		if pos <= d.from || pos > d.to {
			return false
		}
		if n.capturesFrom(pos) == n.capturesFrom(d.to) {
			return true
		}
		var saved spans.Set
		for _, patch := range s.patches {
			if patch.record < d.to {
				saved.Add(patch.Span)
			}
		}
		return len(saved.Missing(spans.Span{End: s.attrs.Size})) > 0
	})
}

// Written returns the regular files that the records so far have made or changed, each
// with the position of the first that did.
func (v *View) Written() map[*tree.Inode]int64 {
	files := map[*tree.Inode]int64{}
	for _, n := range v.nodes {
		switch {
		case n.Inode == nil || n.kind != unix.S_IFREG:
		case n.madeAt != 0:
			files[n.Inode] = n.madeAt
		case len(n.captures) > 0:
			files[n.Inode] = n.captures[len(n.captures)-1].pos
		}
	}
	return files
}

// Explains reports whether the records so far have given a path to what is there now.
func (v *View) Explains(path string) bool {
	e := v.find(path, now)
	if len(e.events) == 0 || e.now == nil || e.events[0].after != e.now {
		return false
	}
	return e.events[0].before == nil || e.now.madeAt != 0 && e.now.stat().Links == 1
}

// HalfSaved returns the files whose last capture is open, and has saved some of their bytes and not all.
func (v *View) HalfSaved() (files []*tree.Inode) {
	for _, n := range v.nodes {
		if n.Inode == nil || len(n.captures) == 0 || n.captures[0].sealed {
			continue
		}
		var saved spans.Set
		for _, patch := range n.patches[:n.captures[0].patches] {
			saved.Add(patch.Span)
		}
		if len(saved) > 0 && len(saved.Missing(spans.Span{End: n.captures[0].attrs.Size})) > 0 {
			files = append(files, n.Inode)
		}
	}
	return files
}
