package planning

import (
	"cmp"
	"slices"

	"parallax/cow/internal/past"
)

// A touch is a change to a name, or else a capture of a file.
type touch struct {
	past.Event
	entry *past.Entry
	file  *past.Node
}

func oldestFirst(a, b touch) int { return cmp.Compare(a.Pos, b.Pos) }

// A run is the net change of a name within a round.
type run struct {
	*past.Entry
	before, after *past.Node
	first, last   int64
}

// An edit is the captures of a file within a round.
type edit struct {
	file        *past.Node
	first, last int64
}

// A round is a stretch of the work to undo in which nobody else came between two
// of its changes to one name or file. Only its net effect matters.
type round struct {
	newest  uint64 // of its snapshots
	runs    []*run
	edits   []*edit
	runAt   map[*past.Entry]*run
	editOf  map[*past.Node]*edit
	touched map[*past.Node]int64 // the position of the last change to it, or to a name of it
}

func newRound() *round {
	return &round{runAt: map[*past.Entry]*run{}, editOf: map[*past.Node]*edit{}, touched: map[*past.Node]int64{}}
}

// rounds cuts the work that no unit has claimed into rounds, oldest first.
func (u *undoer) rounds() []*round {
	touches := make([]touch, 0, len(u.Nodes))
	for _, n := range u.Nodes {
		for _, e := range n.Entries {
			for _, event := range e.Events {
				if u.mine(event.Snapshot) && e.InWorkspace() && !u.claimed[e] && !u.skipped[touch{Event: event, entry: e}] {
					touches = append(touches, touch{Event: event, entry: e})
				}
			}
		}
		if n.IsDir() || slices.ContainsFunc(n.Places, func(e *past.Entry) bool { return u.claimed[e] || isSwap(e.Base) }) {
			continue
		}
		for _, c := range n.Captures {
			if u.mine(c.Snapshot) && !u.skipped[captureTouch(n, c)] {
				touches = append(touches, captureTouch(n, c))
			}
		}
	}
	slices.SortFunc(touches, oldestFirst)

	var rounds []*round
	for len(touches) > 0 {
		r, size := gather(touches)
		// The cut goes before a temporary file was made, not between that and its rename.
		if size < len(touches) {
			next := touches[size]
			temporary := func(t touch) bool {
				return t.After != nil && t.After.MadeBy == next.Snapshot && t.After.NamedAt(next.Pos)
			}
			if i := slices.IndexFunc(touches[:size], temporary); i > 0 && touches[i-1].Pos != touches[i].Pos {
				r, size = gather(touches[:i])
			}
		}
		rounds, touches = append(rounds, r), touches[size:]
	}
	return rounds
}

// gather makes a round of as many touches as it can.
func gather(touches []touch) (r *round, size int) {
	for r = newRound(); size < len(touches); {
		step := touches[size : size+1]
		if size+1 < len(touches) && touches[size+1].Pos == step[0].Pos {
			step = touches[size : size+2] // the two names of a rename stay together
		}
		if slices.ContainsFunc(step, r.interrupted) {
			break
		}
		for _, t := range step {
			r.add(t)
		}
		size += len(step)
	}
	return r, size
}

// interrupted reports whether someone else may have changed what t changes, since the round did.
func (r *round) interrupted(t touch) bool {
	// Their saves and renames can hide that two names are one file.
	if r.newest != 0 && t.Snapshot > r.newest+1 {
		return true
	}
	changedSince := func(e *past.Entry, last int64) bool { return e.EventsFrom(last+1) > e.EventsFrom(t.Pos) }
	outrun := func(e *past.Entry) bool { return r.runAt[e] != nil && changedSince(e, r.runAt[e].last) }
	n := cmp.Or(t.file, t.Before)
	if n == nil || n.IsDir() {
		return outrun(t.entry)
	}
	last, known := r.touched[n]
	return known && n.CapturesFrom(last+1) > n.CapturesFrom(t.Pos) ||
		slices.ContainsFunc(n.Places, func(e *past.Entry) bool { return outrun(e) || known && e.At(last+1) == n && e.At(t.Pos) != n })
}

func (r *round) add(t touch) {
	r.newest = max(r.newest, t.Snapshot)
	for _, n := range []*past.Node{t.file, t.Before, t.After} {
		if n != nil {
			r.touched[n] = t.Pos
		}
	}
	if t.file != nil {
		if r.editOf[t.file] == nil {
			r.editOf[t.file] = &edit{file: t.file, first: t.Pos}
			r.edits = append(r.edits, r.editOf[t.file])
		}
		r.editOf[t.file].last = t.Pos
		return
	}
	if r.runAt[t.entry] == nil {
		r.runAt[t.entry] = &run{Entry: t.entry, before: t.Before, first: t.Pos}
		r.runs = append(r.runs, r.runAt[t.entry])
	}
	r.runAt[t.entry].after, r.runAt[t.entry].last = t.After, t.Pos
}

// left returns n as the round left it.
func (r *round) left(n *past.Node) past.State { return n.At(r.touched[n] + 1) }

// leftNamed reports whether the round left n with a name besides the given one.
func (r *round) leftNamed(n *past.Node, besides *past.Entry) bool {
	return slices.ContainsFunc(n.Places, func(e *past.Entry) bool {
		return e != besides && e.InWorkspace() && e.At(r.touched[n]+1) == n
	})
}

// moves pairs each name that lost an inode with one that gained it.
func (r *round) moves() (from, to map[*run]*run) {
	from, to = map[*run]*run{}, map[*run]*run{}
	left := map[*past.Node][]*run{}
	for _, run := range r.runs {
		if run.before != nil && run.before != run.after && len(run.before.Places) > 1 {
			left[run.before] = append(left[run.before], run)
		}
	}
	for _, run := range r.runs {
		if sources := left[run.after]; len(sources) > 0 && run.before != run.after {
			from[run], to[sources[0]], left[run.after] = sources[0], run, sources[1:]
		}
	}
	return from, to
}
