package past

import (
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/tree"
)

// InGap reports whether a file with the mtime t was written in a gap after position since.
func (v *View) InGap(t int64, since int64) bool {
	return slices.ContainsFunc(v.gaps, func(g gap) bool {
		return g.pos > since && g.from < t && t < min(g.to-int64(ClockTick), time.Now().UnixNano())
	})
}

// EachMtime visits the selected files as they are to be. It loads none into the view.
func (v *View) EachMtime(s *Selection, at string, dir *Node, visit func(path string, mtime int64)) {
	bases := v.Bases(dir, false)
	if dir.Inode != nil {
		present, _ := v.Tree.List(dir.Inode) // what cannot be listed cannot be restored either
		bases = slices.Compact(slices.Sorted(slices.Values(append(bases, present...))))
	}
	for _, base := range bases {
		below := s.below(base)
		if below == nil {
			continue
		}
		if dir.Entries[base] == nil {
			var st unix.Stat_t
			inode, err := v.Tree.Lookup(tree.Name{Dir: dir.Inode, Base: base}, &st)
			if err != nil {
				continue
			}
			v.Tree.Release(inode)
			if !inode.IsDir() {
				visit(path.Join(at, base), st.Mtim.Nano())
				continue
			}
		}
		switch n := v.Entry(dir, base).Want; {
		case n.IsDir():
			v.EachMtime(below, path.Join(at, base), n, visit)
		case n != nil && n.Want.Attrs != nil:
			visit(path.Join(at, base), n.Want.Attrs.Mtime.Nano())
		case n != nil:
			visit(path.Join(at, base), n.Present().Mtime)
		}
	}
}

// HasGapAfter reports whether the store was closed, or its process dead, at some time after pos.
func (v *View) HasGapAfter(pos int64) bool {
	return slices.ContainsFunc(v.gaps, func(g gap) bool { return g.pos > pos })
}
