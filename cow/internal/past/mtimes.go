package past

import (
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/tree"
)

// inGap reports whether a file with the mtime t was written in a gap after position since.
func (v *View) inGap(t int64, since int64) bool {
	return slices.ContainsFunc(v.gaps, func(g gap) bool {
		return g.pos > since && g.from < t && t < min(g.to-int64(ClockTick), time.Now().UnixNano())
	})
}

// eachMtime visits the selected files as they are to be. It loads none into the view.
func (v *View) eachMtime(s *selection, at string, dir *Node, visit func(path string, mtime int64)) {
	bases := v.bases(dir, false)
	if dir.Inode != nil {
		present, _ := v.tree.List(dir.Inode) // what cannot be listed cannot be restored either
		bases = slices.Compact(slices.Sorted(slices.Values(append(bases, present...))))
	}
	for _, base := range bases {
		below := s.below(base)
		if below == nil {
			continue
		}
		if dir.entries[base] == nil {
			var st unix.Stat_t
			inode, err := v.tree.Lookup(tree.Name{Dir: dir.Inode, Base: base}, &st)
			if err != nil {
				continue
			}
			v.tree.Release(inode)
			if !inode.IsDir() {
				visit(path.Join(at, base), st.Mtim.Nano())
				continue
			}
		}
		switch n := v.entry(dir, base).want; {
		case n.isDir():
			v.eachMtime(below, path.Join(at, base), n, visit)
		case n != nil && n.want.attrs != nil:
			visit(path.Join(at, base), n.want.attrs.Mtime.Nano())
		case n != nil:
			visit(path.Join(at, base), n.stat().Mtime)
		}
	}
}
