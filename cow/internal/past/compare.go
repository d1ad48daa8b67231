package past

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

type comparison struct {
	*View
	before, after Moment
	differences   []Difference
	entered       map[[2]*Node]bool
}

// Compare lists the differences between two moments under the given paths, or all, in the order of their paths.
func (v *View) Compare(before, after Moment, paths []string) ([]Difference, error) {
	c := &comparison{View: v, before: before, after: after, entered: map[[2]*Node]bool{}}
	var unknownPaths []UnknownPath
	if !c.around() && !after.grafted {
		unknownPaths = v.unknownPaths(min(before.pos, after.pos), max(before.pos, after.pos), paths, true)
	}
	c.walk(SelectPaths(paths), ".", v.Root, v.Root)
	return withUnknownPaths(c.pairMoves(), unknownPaths), v.Err
}

func (c *comparison) around() bool { return c.before.only != nil }

// Knows reports whether there has been anything at path, at one of the moments or since.
func (v *View) Knows(path string, before, after Moment) bool {
	return slices.ContainsFunc([]side{before.name, after.name, AsNow}, func(pick side) bool {
		e := v.Find(path, pick)
		return pick(e) != nil || len(e.Events)+len(e.outsideEvents) > 0
	})
}

func (c *comparison) walk(s *Selection, at string, was, is *Node) {
	if c.interrupted() {
		return
	}
	if s.Whole {
		c.note(at, c.fileAt(c.before, was), c.fileAt(c.after, is))
	}
	// Where others moved directories meanwhile, a moment may have one inside itself.
	if pair := [2]*Node{was, is}; !was.IsDir() && !is.IsDir() || c.entered[pair] || c.Skipped[at] {
		return
	}
	c.entered[[2]*Node{was, is}] = true
	if !was.IsDir() && c.around() && c.before.made(is) {
		was = is // so that what others put in it is on both sides
	}
	bases := slices.Sorted(maps.Keys(s.Children))
	if s.Whole && was == is && c.around() {
		bases = c.before.only[was]
	} else if s.Whole {
		bases = c.BasesOfBoth(was, is)
	}
	for _, base := range bases {
		c.walk(s.below(base), path.Join(at, base), c.before.name(c.Entry(was, base)), c.after.name(c.Entry(is, base)))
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
	case was.IsDir() || was.Node == is.Node && c.unwritten(was.State, is.State):
	case was.Node.Kind != is.Node.Kind || sizesDiffer(was, is):
		d.Edited = true
	default:
		d.Unknown = cmp.Or(c.Fault(was.State), c.Fault(is.State))
		d.Edited = d.Unknown != nil || !c.SameContents(was.State, is.State)
	}
	return d.Edited || len(d.Aspects()) > 0
}

// unwritten reports whether no record between two versions of a file changed its bytes.
func (c *comparison) unwritten(a, b State) bool {
	n := a.Node
	if n.Kind != unix.S_IFREG || c.sameRecipe(a, b) {
		return true
	}
	// Within a snapshot, it does not matter what became of the file afterwards.
	first, last := n.CapturesFrom(a.pos), n.CapturesFrom(b.pos)
	if !c.around() || first != last+1 {
		return false
	}
	only, newer := n.Captures[last], 0
	if last > 0 {
		newer = n.Captures[last-1].patches
	}
	left, _ := n.observationAt(only.Pos + 1)
	grown := !b.unseen && b.size() != only.Attrs.Size // beneath the mount, a capture may have several seals
	return only.sealed && only.patches == newer && left.Size == only.Attrs.Size && !grown
}

func sizesDiffer(a, b *File) bool {
	return a.Node.Kind == unix.S_IFREG && a.described() && b.described() && a.Attrs().Size != b.Attrs().Size
}

// pairMoves makes one difference of an inode that has left one path and come to another.
func (c *comparison) pairMoves() []Difference {
	left, movedTo := map[*Node][]*Difference{}, map[string]string{}
	for i, d := range c.differences {
		if d.After == nil {
			left[d.Before.Node] = append(left[d.Before.Node], &c.differences[i])
		}
	}
	for i := range c.differences {
		d := &c.differences[i]
		if d.Before != nil || d.After == nil || len(left[d.After.Node]) == 0 {
			continue
		}
		source := left[d.After.Node][0]
		d.From, d.Before, source.Before = source.Path, source.Before, nil
		differs := c.examine(d)
		d.Carried = path.Join(movedTo[path.Dir(d.From)], path.Base(d.From)) == d.Path && movedTo[path.Dir(d.From)] != "" && !differs
		movedTo[d.From] = d.Path
		left[d.After.Node] = left[d.After.Node][1:]
	}
	return slices.DeleteFunc(c.differences, func(d Difference) bool { return d.Before == nil && d.After == nil })
}

// withUnknownPaths marks the differences that history cannot vouch for, and adds those that it lacks.
func withUnknownPaths(differences []Difference, unknownPaths []UnknownPath) []Difference {
	if len(unknownPaths) == 0 {
		return differences
	}
	index := map[string]int{}
	for i, d := range differences {
		index[d.Path], index[cmp.Or(d.From, d.Path)] = i, i
	}
	for _, l := range unknownPaths {
		if i, listed := index[l.Path]; listed {
			differences[i].Unknown, differences[i].Carried = l.Reason, false
		} else {
			differences = append(differences, Untold(l.Path, EffectOutside, l.folder, l.Reason))
		}
	}
	slices.SortStableFunc(differences, func(a, b Difference) int { return ComparePaths(a.Path, b.Path) })
	return differences
}
