// Package spans owns sets of byte ranges.
package spans

import (
	"slices"
	"sort"
)

// A Span is the bytes from Start up to, but not including, End.
type Span struct{ Start, End int64 }

// Len is the number of bytes in s.
func (s Span) Len() int64 { return s.End - s.Start }

// A Set holds spans in order; none is empty and no two touch.
type Set []Span

// Add puts s into the set.
func (set *Set) Add(s Span) {
	if s.Len() <= 0 {
		return
	}
	all := *set
	from := sort.Search(len(all), func(i int) bool { return all[i].End >= s.Start })
	to := sort.Search(len(all), func(i int) bool { return all[i].Start > s.End })
	if from < to {
		s = Span{min(s.Start, all[from].Start), max(s.End, all[to-1].End)}
	}
	*set = slices.Replace(all, from, to, s)
}

// Missing returns the parts of s that are not in the set.
func (set Set) Missing(s Span) []Span {
	var gaps []Span
	from := sort.Search(len(set), func(i int) bool { return set[i].End > s.Start })
	for _, have := range set[from:] {
		if have.Start >= s.End {
			break
		}
		if have.Start > s.Start {
			gaps = append(gaps, Span{s.Start, have.Start})
		}
		s.Start = have.End
	}
	if s.Len() > 0 {
		gaps = append(gaps, s)
	}
	return gaps
}
