// Package lines owns the comparison of texts by lines, for merges and patches alike.
//
// Its time is close to linear on any input. The price is that, among hundreds of
// changes to lines that all repeat, an edit may cover more than it has to.
package lines

import (
	"slices"
	"sort"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// Split cuts text after each newline. Only the last line can lack one.
func Split(text []byte) []string {
	all := strings.SplitAfter(string(text), "\n")
	if last := len(all) - 1; all[last] == "" {
		return all[:last]
	}
	return all
}

// An Edit replaces the old lines from Start up to End by the new ones from NewStart up to NewEnd.
type Edit struct{ Start, End, NewStart, NewEnd int }

// Diff returns the edits that turn a into b, in order; no two touch. As in git, an
// edit that could lie in several places joins a neighbour, or else takes the last.
func Diff(a, b []string) []Edit {
	x, y := shared(a, b)
	var edits []Edit
	var next pair
	keep := func(at pair) {
		if at != next {
			edits = append(edits, Edit{next.x, at.x, next.y, at.y})
		}
		next = pair{at.x + 1, at.y + 1}
	}
	align(x.ids, y.ids, func(at pair) { keep(pair{x.places[at.x], y.places[at.y]}) })
	keep(pair{len(a), len(b)})
	return slideDown(joinUp(edits, a, b), a, b)
}

// A pair is a place in each of two texts.
type pair struct{ x, y int }

// A digest is some of a text's lines, with one number for all that are equal.
type digest struct {
	ids    []rune
	places []int
}

// shared leaves out the lines that one side lacks: they cannot match, and would use up the search.
func shared(a, b []string) (x, y digest) {
	ids := map[string]rune{}
	for _, line := range a {
		if _, ok := ids[line]; !ok {
			ids[line] = rune(len(ids))
		}
	}
	inBoth := make([]bool, len(ids))
	for i, line := range b {
		if id, ok := ids[line]; ok {
			inBoth[id] = true
			y.ids, y.places = append(y.ids, id), append(y.places, i)
		}
	}
	for i, line := range a {
		if id := ids[line]; inBoth[id] {
			x.ids, x.places = append(x.ids, id), append(x.places, i)
		}
	}
	return x, y
}

// searchDepth is the number of differences at which lcs gives up on the rest.
const searchDepth = 100

// align reports matching places in order. What is too much for one search is cut at anchors.
func align(x, y []rune, match func(pair)) {
	var at pair
	matchUpTo := func(end int) {
		for ; at.x < end; at.x, at.y = at.x+1, at.y+1 {
			match(at)
		}
	}
	follow := func(diffs []lcs.Diff, end int) {
		origin := at
		for _, d := range diffs {
			matchUpTo(origin.x + d.Start)
			at = pair{origin.x + d.End, origin.y + d.ReplEnd}
		}
		matchUpTo(end)
	}

	diffs, differences := lcs.DiffRunes(x, y), 0
	for _, d := range diffs {
		differences += d.End - d.Start + d.ReplEnd - d.ReplStart
	}
	if differences >= searchDepth {
		for _, anchor := range anchors(x, y) {
			if at.x < anchor.x && at.y < anchor.y {
				follow(lcs.DiffRunes(x[at.x:anchor.x], y[at.y:anchor.y]), anchor.x)
			}
			at = anchor
			matchUpTo(anchor.x + 1)
		}
		if at.x > 0 {
			diffs = lcs.DiffRunes(x[at.x:], y[at.y:])
		}
	}
	follow(diffs, len(x))
}

// anchors returns the longest series of lines that occur once in each text, in the same order.
func anchors(x, y []rune) []pair {
	type tally struct{ inX, inY, placeInY int }
	tallies := make([]tally, slices.Max(x)+1)
	for _, id := range x {
		tallies[id].inX++
	}
	for i, id := range y {
		tallies[id].inY++
		tallies[id].placeInY = i
	}

	type link struct {
		pair
		previous *link
	}
	ends := []*link{nil} // for each length, the series that ends earliest in y
	for i, id := range x {
		t := tallies[id]
		if t.inX != 1 || t.inY != 1 {
			continue
		}
		length := sort.Search(len(ends), func(n int) bool { return n > 0 && ends[n].y > t.placeInY })
		if length == len(ends) {
			ends = append(ends, nil)
		}
		ends[length] = &link{pair{i, t.placeInY}, ends[length-1]}
	}
	var series []pair
	for l := ends[len(ends)-1]; l != nil; l = l.previous {
		series = append(series, l.pair)
	}
	slices.Reverse(series)
	return series
}
