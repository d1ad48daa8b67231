package past

import (
	"cmp"
	"slices"

	"parallax/cow/internal/merge"
)

// Changes lists the net changes of some snapshots under the given paths, or all, in the order of
// their paths. What others did to a file between two of their changes to it is left out where
// a merge can tell it apart: it is then on both sides.
func (v *View) Changes(snapshots []uint64, paths []string) ([]Difference, error) {
	turns := v.turns(snapshots)
	sum := &sum{View: v, open: map[spot]*chain{}}
	for _, t := range turns {
		before, after := t.around()
		c := &comparison{View: v, before: before, after: after, entered: map[[2]*Node]bool{}}
		c.walk(SelectPaths(paths), ".", v.Root, v.Root)
		if len(turns) == 1 {
			return c.pairMoves(), v.Err
		}
		for _, d := range c.pairMoves() {
			sum.add(d)
		}
	}
	return sum.differences(), v.Err
}

// A chain is the differences of one file in successive turns.
type chain []Difference

// A spot is where a chain has got to.
type spot struct {
	path  string
	isDir bool
}

// A sum adds up the differences of turns.
type sum struct {
	*View
	all  []*chain
	open map[spot]*chain
}

func (s *sum) add(d Difference) {
	from := spot{cmp.Or(d.From, d.Path), d.IsDir()}
	c := s.open[from]
	if c == nil {
		c = &chain{}
		s.all = append(s.all, c)
	}
	*c = append(*c, d)
	delete(s.open, from)
	s.open[spot{d.Path, d.IsDir()}] = c
}

func (s *sum) differences() (all []Difference) {
	for _, c := range s.all {
		if d, differs := s.net(*c); differs {
			all = append(all, d)
		}
	}
	slices.SortStableFunc(all, func(a, b Difference) int { return ComparePaths(a.Path, b.Path) })
	return all
}

func (s *sum) net(c chain) (d Difference, differs bool) {
	first, last := c[0], c[len(c)-1]
	if len(c) == 1 {
		return first, true
	}
	from := cmp.Or(first.From, first.Path)
	switch {
	case first.Before == nil:
		return Difference{Path: last.Path, After: last.After}, last.After != nil
	case last.After == nil:
		return Difference{Path: from, Before: first.Before}, true
	}
	d = Difference{Path: last.Path, Before: s.without(c), After: last.After}
	differs = (&comparison{View: s.View}).examine(&d)
	if from != d.Path {
		d.From = from
		d.Carried = !differs && !slices.ContainsFunc(c, func(step Difference) bool { return step.From != "" && !step.Carried })
	}
	return d, differs || d.From != ""
}

// without returns the file as the chain left it, less the edits of the chain.
// Where that cannot be told, it is the file as the chain found it.
func (s *sum) without(c chain) *File {
	found := c[0].Before
	text, ok := c[len(c)-1].After.Text()
	for _, step := range slices.Backward(c) {
		before, knownBefore := step.Before.Text()
		after, knownAfter := step.After.Text()
		if !ok || !knownBefore || !knownAfter {
			return found
		}
		text, ok = merge.Text(after, text, before)
	}
	if !ok {
		return found
	}
	return &File{s.View, s.WithText(found.State, text)}
}
