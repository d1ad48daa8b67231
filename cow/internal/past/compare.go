package past

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"parallax/internal/fspath"
)

// A Moment is one state of the whole workspace.
type Moment struct {
	name side
	file func(*Node) state
	pos  int64
	only map[*Node][]string // around a snapshot: the names in each directory that lead to its changes
}

// At is the moment before the Begin record at pos, or Now.
func At(pos int64) Moment {
	return Moment{
		name: func(e *entry) *Node { return e.at(pos) },
		file: func(n *Node) state { return n.at(pos) },
		pos:  pos,
	}
}

// Around returns the workspace as of a snapshot's last change, without and with what it did.
// It began at start.
func (v *View) Around(snapshot uint64, start int64) (before, after Moment) {
	end := v.lastChange[snapshot] + 1
	names := func(e *entry) (first, last int64) {
		during := e.events[e.eventsFrom(end):e.eventsFrom(min(start, end))]
		return reachOf(during, func(e event) (int64, bool) { return e.pos, e.snapshot == snapshot }, end)
	}
	files := func(n *Node) (first, last int64) {
		// A file that it only made, moved or removed is shown as it was just then.
		touched := end
		for _, e := range n.places {
			if first, last := names(e); first != end && (touched == end || last > touched) {
				touched = last
			}
		}
		during := n.captures[n.capturesFrom(end):n.capturesFrom(min(start, end))]
		return reachOf(during, func(c capture) (int64, bool) { return c.pos, c.snapshot == snapshot }, touched)
	}
	before = Moment{
		name: func(e *entry) *Node { first, _ := names(e); return e.at(first) },
		file: func(n *Node) state { first, _ := files(n); return n.at(first) },
		only: v.waysTo(snapshot),
	}
	after = Moment{
		name: func(e *entry) *Node { _, last := names(e); return e.at(last) },
		file: func(n *Node) state { _, last := files(n); return n.at(last) },
	}
	return before, after
}

// reachOf returns the positions just before and just after the items that count, or else none twice.
func reachOf[T any](newestFirst []T, counts func(T) (int64, bool), none int64) (first, last int64) {
	first, last = none, none
	found := false
	for _, item := range newestFirst {
		if pos, ok := counts(item); ok {
			first = pos
			if !found {
				last, found = pos+1, true
			}
		}
	}
	return first, last
}

type comparison struct {
	*View
	before, after Moment
	differences   []Difference
	entered       map[[2]*Node]bool
}

// Compare lists the differences under the given paths, or all, in the order of their paths.
func (v *View) Compare(before, after Moment, paths []string) ([]Difference, error) {
	c := &comparison{View: v, before: before, after: after, entered: map[[2]*Node]bool{}}
	var lapses []lapse
	if !c.around() {
		lapses = v.lapses(min(before.pos, after.pos), max(before.pos, after.pos), paths, true)
	}
	for _, path := range paths {
		if !c.knows(path) && !slices.ContainsFunc(lapses, func(l lapse) bool { return fspath.Within(l.path, path) }) {
			return nil, cmp.Or(v.err, fmt.Errorf("%q: %w", path, ErrNoSuchPath))
		}
	}
	c.walk(selectPaths(paths), ".", v.root, v.root)
	return withLapses(c.pairMoves(), lapses), v.err
}

func (c *comparison) around() bool { return c.before.only != nil }

// knows reports whether there has been anything at path, at one of the moments or since.
func (c *comparison) knows(path string) bool {
	return slices.ContainsFunc([]side{c.before.name, c.after.name, now}, func(pick side) bool {
		e := c.find(path, pick)
		return e.now != nil || len(e.events)+len(e.rumours) > 0
	})
}

func (c *comparison) walk(s *selection, at string, was, is *Node) {
	if c.interrupted() {
		return
	}
	if s.whole {
		c.note(at, c.fileAt(c.before, was), c.fileAt(c.after, is))
	}
	// Where others moved directories meanwhile, a moment may have one inside itself.
	if pair := [2]*Node{was, is}; !was.isDir() && !is.isDir() || c.entered[pair] {
		return
	}
	c.entered[[2]*Node{was, is}] = true
	bases := slices.Sorted(maps.Keys(s.children))
	if s.whole && was == is && c.around() {
		bases = c.before.only[was]
	} else if s.whole {
		bases = c.basesOfBoth(was, is)
	}
	for _, base := range bases {
		c.walk(s.below(base), path.Join(at, base), c.before.name(c.entry(was, base)), c.after.name(c.entry(is, base)))
	}
}

func (c *comparison) note(at string, was, is *File) {
	if was != nil && is != nil && was.IsDir() == is.IsDir() {
		d := Difference{Path: at, Before: was, After: is}
		if c.examine(&d) {
			c.differences = append(c.differences, d)
		}
		return
	}
	if was != nil {
		c.differences = append(c.differences, Difference{Path: at, Before: was})
	}
	if is != nil {
		c.differences = append(c.differences, Difference{Path: at, After: is})
	}
}

// examine fills in whether the contents differ, and reports whether anything does.
func (c *comparison) examine(d *Difference) (differs bool) {
	was, is := d.Before, d.After
	switch {
	case was.IsDir() || was.node == is.node && c.unwritten(was.state, is.state):
	case was.node.kind != is.node.kind || sizesDiffer(was, is):
		d.Edited = true
	default:
		d.Unknown = cmp.Or(c.fault(was.state), c.fault(is.state))
		d.Edited = d.Unknown != nil || !c.sameContents(was.state, is.state)
	}
	return d.Edited || len(d.Aspects()) > 0
}

// unwritten reports whether no record between two versions of a file changed its bytes.
func (c *comparison) unwritten(a, b state) bool {
	n := a.node
	if n.kind != unix.S_IFREG || c.sameRecipe(a, b) {
		return true
	}
	// Within a snapshot, it does not matter what became of the file afterwards.
	first, last := n.capturesFrom(a.pos), n.capturesFrom(b.pos)
	if !c.around() || first != last+1 {
		return false
	}
	only, newer := n.captures[last], 0
	if last > 0 {
		newer = n.captures[last-1].patches
	}
	left, _ := n.sightingAt(only.pos + 1)
	return only.sealed && only.patches == newer && left.Size == only.attrs.Size
}

func sizesDiffer(a, b *File) bool {
	return a.node.kind == unix.S_IFREG && a.described() && b.described() && a.Attrs().Size != b.Attrs().Size
}

// pairMoves makes one difference of an inode that has left one path and come to another.
func (c *comparison) pairMoves() []Difference {
	left, movedTo := map[*Node]*Difference{}, map[string]string{}
	for i, d := range c.differences {
		if d.After == nil {
			left[d.Before.node] = &c.differences[i]
		}
	}
	for i := range c.differences {
		d := &c.differences[i]
		if d.Before != nil || d.After == nil || left[d.After.node] == nil {
			continue
		}
		source := left[d.After.node]
		d.From, d.Before, source.Before = source.Path, source.Before, nil
		differs := c.examine(d)
		d.Carried = path.Join(movedTo[path.Dir(d.From)], path.Base(d.From)) == d.Path && movedTo[path.Dir(d.From)] != "" && !differs
		movedTo[d.From] = d.Path
		delete(left, d.After.node)
	}
	return slices.DeleteFunc(c.differences, func(d Difference) bool { return d.Before == nil && d.After == nil })
}

// withLapses marks the differences that history cannot vouch for, and adds those that it lacks.
func withLapses(differences []Difference, lapses []lapse) []Difference {
	if len(lapses) == 0 {
		return differences
	}
	index := map[string]int{}
	for i, d := range differences {
		index[d.Path], index[cmp.Or(d.From, d.Path)] = i, i
	}
	for _, l := range lapses {
		if i, listed := index[l.path]; listed {
			differences[i].Unknown, differences[i].Carried = l.reason, false
		} else {
			differences = append(differences, Untold(l.path, EffectOutside, l.folder, l.reason))
		}
	}
	slices.SortStableFunc(differences, func(a, b Difference) int { return ComparePaths(a.Path, b.Path) })
	return differences
}

// waysTo returns, for each directory, the names that lead to what a snapshot changed.
// With them, the cost of a comparison does not grow with the rest of history.
func (v *View) waysTo(snapshot uint64) map[*Node][]string {
	ways, seen := map[*Node][]string{}, map[*entry]bool{}
	for queue := slices.Clone(v.changedBy(snapshot)); len(queue) > 0; queue = queue[1:] {
		e := queue[0]
		if !seen[e] {
			seen[e], ways[e.dir] = true, append(ways[e.dir], e.base)
			queue = append(queue, e.dir.places...)
		}
	}
	for _, bases := range ways {
		slices.Sort(bases)
	}
	return ways
}

// changedBy returns the names that a snapshot changed, and those of the files that it did.
func (v *View) changedBy(snapshot uint64) []*entry {
	if v.changes == nil || v.indexed != v.earliest {
		v.changes, v.indexed = map[uint64][]*entry{}, v.earliest
		for _, n := range v.nodes {
			for _, c := range n.captures {
				v.changes[c.snapshot] = append(v.changes[c.snapshot], n.places...)
			}
			for _, e := range n.entries {
				for _, event := range e.events {
					v.changes[event.snapshot] = append(v.changes[event.snapshot], e)
				}
			}
		}
	}
	return v.changes[snapshot]
}
