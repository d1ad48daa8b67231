// Package merge owns the three-way merge of text by lines.
package merge

import (
	"bytes"
	"slices"

	"parallax/cow/lines"
)

// MaxSize is the length of the longest text that is merged.
const MaxSize = 8 << 20

// IsText reports whether data is neither binary nor too long to merge.
func IsText(data []byte) bool { return len(data) <= MaxSize && bytes.IndexByte(data, 0) < 0 }

// Text applies to base both the changes that led to ours and those that led to theirs.
// It is not ok if a text is binary or too long, or if the result would be a guess.
func Text(base, ours, theirs []byte) (merged []byte, ok bool) {
	return text(base, ours, theirs, combine)
}

// Override is Text, but gives up those of our changes that meet one of theirs.
func Override(base, ours, theirs []byte) (merged []byte, ok bool) {
	return text(base, ours, theirs, func(ours, theirs *side) (changes []change, ok bool) {
		for len(ours.edits)+len(theirs.edits) > 0 {
			s := theirs
			if len(theirs.edits) == 0 || len(ours.edits) > 0 && ours.next().start < theirs.next().start {
				s = ours
			}
			c := s.take(s.next().end)
			metBefore := len(changes) > 0 && changes[len(changes)-1].end >= c.start
			if s == theirs || !metBefore && (len(theirs.edits) == 0 || c.end < theirs.next().start) {
				changes = append(changes, c)
			}
		}
		return changes, true
	})
}

func text(base, ours, theirs []byte, combine func(ours, theirs *side) ([]change, bool)) (merged []byte, ok bool) {
	for _, text := range [][]byte{base, ours, theirs} {
		if !IsText(text) {
			return nil, false
		}
	}
	old := lines.Split(base)
	changes, ok := combine(newSide(old, ours), newSide(old, theirs))
	if !ok {
		return nil, false
	}
	var result []string
	at := 0
	for _, c := range changes {
		result = append(append(result, old[at:c.start]...), c.text...)
		at = c.end
	}
	merged = make([]byte, 0, len(ours))
	for _, line := range append(result, old[at:]...) {
		if n := len(merged); n > 0 && merged[n-1] != '\n' {
			return nil, false // one side took the last newline away, and the other went on after it
		}
		merged = append(merged, line...)
	}
	return merged, true
}

// A change puts text in place of the base's lines from start up to end.
type change struct {
	start, end int
	text       []string
}

func (c change) growth() int { return len(c.text) - (c.end - c.start) }

// A side is one of the two later texts, with its edits that are yet to be merged.
type side struct {
	base, text []string
	edits      []lines.Edit
	done       int // where in the base the last merged edit ended
}

func newSide(base []string, text []byte) *side {
	s := &side{base: base, text: lines.Split(text)}
	s.edits = lines.Diff(base, s.text)
	return s
}

func (s *side) next() change {
	e := s.edits[0]
	return change{e.Start, e.End, s.text[e.NewStart:e.NewEnd]}
}

// take consumes the next edit up to the base's line end. Only one that removes
// lines, or replaces them one for one, can be taken in part.
func (s *side) take(end int) change {
	c, e := s.next(), &s.edits[0]
	s.done = end
	if end == c.end {
		s.edits = s.edits[1:]
		return c
	}
	c.end, c.text = end, c.text[:min(end-c.start, len(c.text))]
	e.Start, e.NewStart = end, e.NewStart+len(c.text)
	return c
}

// combine puts the changes of both sides in order, those that they share once.
func combine(a, b *side) (changes []change, ok bool) {
	for len(a.edits) > 0 && len(b.edits) > 0 {
		x, y := a.next(), b.next()
		if y.start < x.start || y.start == x.start && y.end < x.end {
			a, b, x, y = b, a, y, x
		}
		switch {
		case agree(x, y):
			end := min(x.end, y.end)
			changes = append(changes, a.take(end))
			b.take(end)
		case x.end > y.start || b.entangled(x):
			return nil, false
		default:
			changes = append(changes, a.take(x.end))
		}
	}
	for _, s := range []*side{a, b} {
		for len(s.edits) > 0 {
			changes = append(changes, s.take(s.next().end))
		}
	}
	return changes, true
}

// agree reports whether x and y, which starts no earlier, overlap and do the same where they do.
func agree(x, y change) bool {
	if x.start == y.start && x.end == y.end {
		return slices.Equal(x.text, y.text)
	}
	shared := min(x.end, y.end) - y.start
	switch {
	case shared <= 0:
		return false
	case x.growth() == 0 && y.growth() == 0:
		return slices.Equal(x.text[y.start-x.start:][:shared], y.text[:shared])
	}
	return len(x.text) == 0 && len(y.text) == 0
}

// entangled reports whether the side's next edit cannot be told apart from x, the
// other side's change before it, although they share no line.
func (s *side) entangled(x change) bool {
	y := s.next()
	bothAdd, bothRemove := x.growth() > 0 && y.growth() > 0, x.growth() < 0 && y.growth() < 0
	if x.end < y.start {
		// Among repeated lines, y may as well lie next to x, and be a part of it.
		return (bothAdd || bothRemove) && s.done <= x.end && s.edits[0].Reaches(x.end, s.base, s.text)
	}
	switch {
	case bothAdd:
		return true // either one's new lines could come first
	case x.start < x.end && s.done < y.start && s.edits[0].Reaches(y.start-1, s.base, s.text):
		return true // y may as well be about the last line of x
	}
	// What one side added, the other may have put in place of a line. It must not come twice.
	return (x.growth() > 0 || y.growth() > 0) && len(x.text) > 0 && len(y.text) > 0 && x.text[len(x.text)-1] == y.text[0]
}
