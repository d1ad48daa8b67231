package lines

import "slices"

// Reaches reports whether e, an edit from a to b, would do the same if it began at
// the earlier line start. No other edit from a to b may lie between.
func (e Edit) Reaches(start int, a, b []string) bool {
	by := e.Start - start
	return e.movable() && slices.Equal(a[e.End-by:e.End], b[e.NewEnd-by:e.NewEnd])
}

// movable is true of an edit that only adds or only removes.
func (e Edit) movable() bool { return e.Start == e.End || e.NewStart == e.NewEnd }

func (e Edit) moved(by int) Edit {
	return Edit{e.Start + by, e.End + by, e.NewStart + by, e.NewEnd + by}
}

// joinUp makes each edit that can reach the one before it a part of that.
func joinUp(edits []Edit, a, b []string) []Edit {
	joined := edits[:0]
	for _, e := range edits {
		if n := len(joined); n > 0 && e.Reaches(joined[n-1].End, a, b) {
			last := &joined[n-1]
			e = e.moved(last.End - e.Start)
			last.End, last.NewEnd = e.End, e.NewEnd
		} else {
			joined = append(joined, e)
		}
	}
	return joined
}

// slideDown moves each edit as far as it can go, and joins those that meet.
func slideDown(edits []Edit, a, b []string) []Edit {
	slid := edits[:0]
	for i, e := range edits {
		limit := len(a)
		if i+1 < len(edits) {
			limit = edits[i+1].Start
		}
		for e.movable() && e.End < limit && a[e.Start] == b[e.NewStart] {
			e = e.moved(1)
		}
		if i+1 < len(edits) && e.End == limit {
			edits[i+1].Start, edits[i+1].NewStart = e.Start, e.NewStart
		} else {
			slid = append(slid, e)
		}
	}
	return slid
}
