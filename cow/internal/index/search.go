package index

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"parallax/cow/internal/wire"
)

// ErrUnavailable reports that the index cannot answer, and that the journal has to.
var ErrUnavailable = errors.New("the index does not cover that")

// A search scans at most this much journal that the lists lack.
const maxTail = 4 * busyBacklog

// A Search finds the records between two positions that mention some names. It belongs to
// one goroutine, which takes no other lock of the store's between Find and Close.
type Search struct {
	reading
	index    *Index
	from, to int64
	listed   int64                // the index has the records before this position
	tail     map[string][]Mention // and these are the rest
	names    []string             // of tail, in order
}

// Search needs a record to begin at from, and history to stay as it is until Close.
// After any error of a search, the caller reads the journal.
func (x *Index) Search(from, to int64) (*Search, error) {
	last := x.db.covered().Listed
	s := &Search{reading: reading{database: x.db}, index: x, from: from, to: to, listed: last.end()}
	unlisted := max(from, s.listed)
	if to-unlisted > maxTail {
		return nil, ErrUnavailable
	}
	l := x.newLister(last)
	if unlisted < to {
		if err := x.journal.Scan(unlisted, to, l.add); err != nil {
			return nil, err
		}
	}
	l.noteGap()
	s.tail, s.names = l.lists, slices.Sorted(maps.Keys(l.lists))
	return s, nil
}

// Find returns the lists of some names, and those of all paths below some directories.
// Each is in the order of the journal, and none is empty.
func (s *Search) Find(names, dirs []string) (map[string][]Mention, error) {
	if slices.ContainsFunc(slices.Concat(names, dirs), mayBeClipped) {
		return nil, ErrUnavailable
	}
	var q question
	names = append(slices.Clip(names), damage)
	for _, name := range names {
		q = append(q, listSince(name, s.from))
	}
	for _, dir := range dirs {
		q = append(q, listsBelow(dir))
		first, _ := slices.BinarySearch(s.names, dir+"/")
		for i := first; i < len(s.names) && strings.HasPrefix(s.names[i], dir+"/"); i++ {
			names = append(names, s.names[i])
		}
	}
	found, err := s.lists(q, names)
	if found[damage] != nil {
		return nil, ErrUnavailable
	}
	return found, err
}

func mayBeClipped(name string) bool { return len(Listings(name)) >= maxName }

// Next returns the position of the first record after each of some moments, in each of some lists.
// The moments ascend. For a few of them, the cost does not grow with the lists.
func (s *Search) Next(names []string, moments []int64) (positions []int64, _ error) {
	const few = 32
	var q question
	for _, name := range names {
		if mayBeClipped(name) {
			return nil, ErrUnavailable
		}
		if len(moments) > few {
			q = append(q, listSince(name, moments[0]))
			continue
		}
		for _, moment := range moments {
			next := listSince(name, moment+1)
			next.First = true
			q = append(q, next)
		}
	}
	lists, err := s.lists(q, names)
	for _, list := range lists {
		for rest := moments; len(rest) > 0; {
			next, _ := slices.BinarySearchFunc(list, Mention{Pos: rest[0] + 1}, ByPosition)
			if next == len(list) {
				break
			}
			later, _ := slices.BinarySearch(rest, list[next].Pos)
			positions, rest = append(positions, list[next].Pos), rest[later:]
		}
	}
	return positions, err
}

// Ends returns the positions of the End records of some snapshots, whose ids descend.
func (s *Search) Ends(ids []uint64) (positions []int64, _ error) {
	found, err := s.index.fetch(&s.reading, ids)
	if len(found) < len(ids) { // one has been pruned, and has left some records
		return nil, cmp.Or(err, ErrUnavailable)
	}
	for _, snapshot := range found {
		if snapshot.End != 0 && snapshot.End < s.to {
			positions = append(positions, snapshot.End)
		}
	}
	return positions, err
}

// lists joins the answer to a question with the tails of some lists.
func (s *Search) lists(q question, names []string) (map[string][]Mention, error) {
	found, err := s.stored(q)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		found[name] = append(found[name], s.tail[name]...)
	}
	for name, list := range found {
		list = slices.DeleteFunc(list, func(m Mention) bool { return m.Pos < s.from || m.Pos >= s.to })
		slices.SortFunc(list, ByPosition)
		found[name] = slices.Compact(list) // spans may overlap, and an update that was cut short is made again
	}
	maps.DeleteFunc(found, func(_ string, list []Mention) bool { return len(list) == 0 })
	return found, nil
}

func (s *Search) stored(q question) (map[string][]Mention, error) {
	found := map[string][]Mention{}
	if s.from >= s.listed {
		return found, nil
	}
	answer, err := s.ask(s.listed, q)
	parts := map[string][]part{}
	for i, stored := range answer {
		if i > 0 && stored.Key == answer[i-1].Key {
			continue
		}
		var p part
		if err := wire.Decode([]byte(stored.Value), &p); err != nil {
			return nil, s.fail(err)
		}
		name := listName(stored.Key)
		parts[name] = append(parts[name], p)
	}
	for name := range parts {
		found[name] = slices.Concat(parts[name]...)
	}
	return found, err
}
