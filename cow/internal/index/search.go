package index

import (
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
	from, to int64
	listed   int64                // the index has the records before this position
	tail     map[string][]Mention // and these are the rest
	names    []string             // of tail, in order
}

// Search needs a record to begin at from, and history to stay as it is until Close.
// After any error of a search, the caller reads the journal.
func (x *Index) Search(from, to int64) (*Search, error) {
	last := x.db.covered().Listed
	s := &Search{reading: reading{database: x.db}, from: from, to: to, listed: last.end()}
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
	if slices.ContainsFunc(slices.Concat(names, dirs), func(name string) bool { return len(name) >= maxName-1 }) {
		return nil, ErrUnavailable
	}
	names = append(slices.Clip(names), damage)
	found, err := s.stored(names, dirs)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		found[name] = append(found[name], s.tail[name]...)
	}
	for _, dir := range dirs {
		first, _ := slices.BinarySearch(s.names, dir+"/")
		for i := first; i < len(s.names) && strings.HasPrefix(s.names[i], dir+"/"); i++ {
			found[s.names[i]] = append(found[s.names[i]], s.tail[s.names[i]]...)
		}
	}
	for name, list := range found {
		list = slices.DeleteFunc(list, func(m Mention) bool { return m.Pos < s.from || m.Pos >= s.to })
		slices.SortFunc(list, ByPosition)
		found[name] = slices.Compact(list) // an update that was cut short is made again
	}
	maps.DeleteFunc(found, func(_ string, list []Mention) bool { return len(list) == 0 })
	if found[damage] != nil {
		return nil, ErrUnavailable
	}
	return found, nil
}

func (s *Search) stored(names, dirs []string) (map[string][]Mention, error) {
	found := map[string][]Mention{}
	if s.from >= s.listed {
		return found, nil
	}
	var q question
	for _, name := range names {
		q = append(q, span{listKey(name, s.from), listPrefix + name + "\x01"})
	}
	for _, dir := range dirs {
		q = append(q, span{listPrefix + dir + "/", listPrefix + dir + string(rune('/'+1))})
	}
	parts, err := s.ask(s.listed, q)
	for _, stored := range parts {
		var p part
		if err := wire.Decode([]byte(stored.Value), &p); err != nil {
			return nil, s.fail(err)
		}
		name := listName(stored.Key)
		found[name] = append(found[name], p...)
	}
	return found, err
}
