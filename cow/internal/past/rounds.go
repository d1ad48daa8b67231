package past

import (
	"cmp"
	"slices"
)

// A touch is a change to a name, or else a capture of a file.
type touch struct {
	event
	entry *entry
	file  *Node
}

func oldestFirst(a, b touch) int { return cmp.Compare(a.pos, b.pos) }

// A run is the net change of a name within a round.
type run struct {
	*entry
	before, after *Node
	first, last   int64
}

// An edit is the captures of a file within a round.
type edit struct {
	file        *Node
	first, last int64
}

// A round is a stretch of the work to undo in which nobody else came between two
// of its changes to one name or file. Only its net effect matters.
type round struct {
	newest  uint64 // of its snapshots
	runs    []*run
	edits   []*edit
	runAt   map[*entry]*run
	editOf  map[*Node]*edit
	touched map[*Node]int64 // the position of the last change to it, or to a name of it
}

func newRound() *round {
	return &round{runAt: map[*entry]*run{}, editOf: map[*Node]*edit{}, touched: map[*Node]int64{}}
}

// rounds cuts the work that no unit has claimed into rounds, oldest first.
func (u *undoer) rounds() []*round {
	var touches []touch
	for _, n := range u.nodes {
		for _, e := range n.entries {
			for _, event := range e.events {
				if u.mine(event.snapshot) && e.inWorkspace() && !u.claimed[e] {
					touches = append(touches, touch{event: event, entry: e})
				}
			}
		}
		if n.isDir() || slices.ContainsFunc(n.places, func(e *entry) bool { return u.claimed[e] || isSwap(e.base) }) {
			continue
		}
		for _, c := range n.captures {
			if u.mine(c.snapshot) {
				touches = append(touches, touch{event: event{pos: c.pos, snapshot: c.snapshot}, file: n})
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
				return t.after != nil && t.after.madeBy == next.snapshot && t.after.namedAt(next.pos)
			}
			if i := slices.IndexFunc(touches[:size], temporary); i > 0 && touches[i-1].pos != touches[i].pos {
				r, size = gather(touches[:i])
			}
		}
		rounds, touches = append(rounds, r), touches[size:]
	}
	return rounds
}

// namedAt reports whether the record at pos gave n a name.
func (n *Node) namedAt(pos int64) bool {
	return slices.ContainsFunc(n.places, func(e *entry) bool { return e.at(pos) != n && e.at(pos+1) == n })
}

// gather makes a round of as many touches as it can.
func gather(touches []touch) (r *round, size int) {
	for r = newRound(); size < len(touches); {
		step := touches[size : size+1]
		if size+1 < len(touches) && touches[size+1].pos == step[0].pos {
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
	if r.newest != 0 && t.snapshot > r.newest+1 {
		return true
	}
	changedSince := func(e *entry, last int64) bool { return e.eventsFrom(last+1) > e.eventsFrom(t.pos) }
	outrun := func(e *entry) bool { return r.runAt[e] != nil && changedSince(e, r.runAt[e].last) }
	n := cmp.Or(t.file, t.before)
	if n == nil || n.isDir() {
		return outrun(t.entry)
	}
	last, known := r.touched[n]
	return known && n.capturesFrom(last+1) > n.capturesFrom(t.pos) ||
		slices.ContainsFunc(n.places, func(e *entry) bool { return outrun(e) || known && e.at(last+1) == n && e.at(t.pos) != n })
}

func (r *round) add(t touch) {
	r.newest = max(r.newest, t.snapshot)
	for _, n := range []*Node{t.file, t.before, t.after} {
		if n != nil {
			r.touched[n] = t.pos
		}
	}
	if t.file != nil {
		if r.editOf[t.file] == nil {
			r.editOf[t.file] = &edit{file: t.file, first: t.pos}
			r.edits = append(r.edits, r.editOf[t.file])
		}
		r.editOf[t.file].last = t.pos
		return
	}
	if r.runAt[t.entry] == nil {
		r.runAt[t.entry] = &run{entry: t.entry, before: t.before, first: t.pos}
		r.runs = append(r.runs, r.runAt[t.entry])
	}
	r.runAt[t.entry].after, r.runAt[t.entry].last = t.after, t.pos
}

// left returns n as the round left it.
func (r *round) left(n *Node) state { return n.at(r.touched[n] + 1) }

// leftNamed reports whether the round left n with a name besides the given one.
func (r *round) leftNamed(n *Node, besides *entry) bool {
	return slices.ContainsFunc(n.places, func(e *entry) bool {
		return e != besides && e.inWorkspace() && e.at(r.touched[n]+1) == n
	})
}

// moves pairs each name that lost an inode with one that gained it.
func (r *round) moves() (from, to map[*run]*run) {
	from, to = map[*run]*run{}, map[*run]*run{}
	left := map[*Node][]*run{}
	for _, run := range r.runs {
		if run.before != nil && run.before != run.after && len(run.before.places) > 1 {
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
