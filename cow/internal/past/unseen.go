package past

import (
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/journal"
	"parallax/cow/internal/tree"
)

// A witness follows a file's stamps back in time. Where one is not what the last
// change left, someone wrote to the file without passing the door.
type witness struct {
	stamp   tree.Stamp // the earliest so far; zero within a capture
	sealed  bool       // the capture that is being replayed has its Seal
	broken  bool       // that happened after the capture that is being replayed
	altered bool       // it happened while the file was in the store
	outside int64      // the position of the last Outside record for it
}

// excuse accounts for a new ctime.
func (w *witness) excuse() { w.stamp = w.stamp.Loose() }

// confirm takes an earlier stamp, and reports whether the file had stayed as it says.
func (w *witness) confirm(earlier tree.Stamp) bool {
	if earlier == (tree.Stamp{}) || w.stamp == (tree.Stamp{}) {
		return true
	}
	same := earlier.Matches(w.stamp)
	w.stamp, w.broken = earlier, w.broken || !same
	return same
}

// left takes the stamp that n had just before it went into the store, if that is known.
func (n *Node) left(stamp tree.Stamp) {
	if n != nil && stamp.Ino != 0 && n.stamp != (tree.Stamp{}) {
		n.stamp = stamp
	}
}

// unseen has what the journal says of the changes that it lacks.
type unseen struct {
	doubtful []mention // changed just before a power cut
	beneath  []mention // changed beneath the mount
	gaps     []gap
	resumed  int64 // the time of the earliest Opened so far, until the dated record before it
}

// A mention is a path in a record, and what was there then, if anything.
type mention struct {
	path string
	node *Node
}

// A gap is a time in which no process wrote to the journal.
type gap struct{ pos, from, to int64 }

const (
	// ClockTick is how far the times of files may lag.
	ClockTick = 20 * time.Millisecond
	// LastBreath is how long after its last dated record a process that died may have gone on.
	LastBreath = 3 * time.Second
)

// Watched says that the journal is still being written, so that it ends in no gap.
func (v *View) Watched() { v.resumed = 0 }

func (v *View) replayWitness(r *journal.Record) {
	if r.Time != 0 {
		v.replayTime(r)
	}
	switch r.Kind {
	case journal.Outside:
		v.beneath = append(v.beneath, mention{r.Path, v.find(r.Path, oldest).oldest})
	case journal.Seal, journal.Seen, journal.Lend:
	default:
		return
	}
	n := v.find(r.Path, oldest).oldest
	switch {
	case n == nil:
	case r.Kind == journal.Outside:
		n.outside = max(n.outside, r.Pos)
	case r.Kind == journal.Lend:
		n.excuse()
	case r.Kind == journal.Seen:
		n.confirm(r.Stamp)
	case r.Kind == journal.Seal:
		n.confirm(r.Stamp)
		n.stamp, n.sealed = tree.Stamp{}, true
	}
}

func (v *View) replayTime(r *journal.Record) {
	if v.resumed != 0 {
		g := gap{r.Pos, r.Time, v.resumed - int64(ClockTick)}
		if r.Kind != journal.Closed {
			g.from += int64(LastBreath)
		}
		v.gaps = append(v.gaps, g)
	}
	if v.resumed = 0; r.Kind == journal.Opened {
		v.resumed = r.Time
	}
}

// inGap reports whether a file with this mtime was written in a gap after position since.
func (v *View) inGap(mtime unix.Timespec, since int64) bool {
	t := mtime.Nano()
	return slices.ContainsFunc(v.gaps, func(g gap) bool { return g.pos > since && g.from < t && t < min(g.to, time.Now().UnixNano()) })
}

// changedUnseen reports whether s, which is taken for what the record at pos left,
// may have been written to since.
func (v *View) changedUnseen(s state, pos int64) bool {
	if i := s.node.capturesFrom(pos); i > 0 && s.node.captures[i-1].pos == pos && s.node.captures[i-1].broken {
		return true
	}
	attrs := v.attrsOf(s)
	return s.node.outside > pos || attrs != nil && v.inGap(attrs.Mtime, pos)
}

// Unsealed returns the files whose last capture has no Seal.
func (v *View) Unsealed() (files []*tree.Inode) {
	for _, n := range v.nodes {
		if n.Inode != nil && n.kind == unix.S_IFREG && len(n.captures) > 0 && !n.captures[0].sealed {
			files = append(files, n.Inode)
		}
	}
	return files
}

// strays reports whether a file is in the workspace, under names that the plan covers.
func (p *planner) strays(n *Node) bool {
	homes := n.homes(now)
	return len(homes) > 0 && !slices.ContainsFunc(homes, func(e *entry) bool { return !p.selection.covers(p.pathOf(e)) })
}

// noteUnseen names the paths that stay as someone left them who did not pass the door.
func (p *planner) noteUnseen() {
	named := map[string]bool{}
	for _, problem := range p.Problems {
		named[problem.Path] = true
	}
	for _, m := range p.doubtful {
		paths := []string{m.path}
		if m.node != nil {
			for _, e := range m.node.homes(want) {
				paths = append(paths, p.wantedPath(e))
			}
		}
		for _, path := range paths {
			if p.selection.covers(path) && !named[path] {
				named[path] = true
				p.problem(path, ErrDoubtful.Error())
			}
		}
	}
	note := func(path, reason string) {
		if p.selection.covers(path) && !named[path] {
			named[path] = true
			p.Notes = append(p.Notes, Problem{path, reason})
		}
	}
	for _, m := range slices.Backward(p.beneath) {
		if !p.proven[m.path] && !p.accountsFor(m.node) {
			note(m.path, "it was changed beneath the mount, and that is not taken back")
		}
	}
	if len(p.gaps) == 0 {
		return
	}
	p.eachMtime(p.selection, ".", p.root, func(path string, mtime unix.Timespec) {
		if p.inGap(mtime, 0) {
			note(path, "it was changed while the workspace was not mounted, and that is not taken back")
		}
	})
}

// wantedPath names e by the names that its directories are to have, if they are to have any.
func (v *View) wantedPath(e *entry) string {
	if !v.reachable(e.dir, want) {
		return v.pathOf(e)
	}
	if homes := e.dir.homes(want); e.dir != v.root && len(homes) > 0 {
		return path.Join(v.wantedPath(homes[0]), e.base)
	}
	return e.base
}

// accountsFor reports whether a file is removed, restored whole, or named as a problem, under whatever name.
func (p *planner) accountsFor(n *Node) bool {
	f := p.files[n]
	return n.isFile() && (len(n.homes(want)) == 0 || f != nil && (f.lost != nil || n.want.baseless))
}

// eachMtime visits the selected files as they are to be. It loads none into the view.
func (v *View) eachMtime(s *selection, at string, dir *Node, visit func(string, unix.Timespec)) {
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
			if v.tree.Release(inode, 1); !inode.IsDir() {
				visit(path.Join(at, base), st.Mtim)
				continue
			}
		}
		switch n := v.entry(dir, base).want; {
		case n.isDir():
			v.eachMtime(below, path.Join(at, base), n, visit)
		case n != nil && n.want.attrs != nil:
			visit(path.Join(at, base), n.want.attrs.Mtime)
		case n != nil:
			visit(path.Join(at, base), n.stat.Mtim)
		}
	}
}
