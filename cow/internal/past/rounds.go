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
		if n.isDir() || slices.ContainsFunc(n.places, func(e *entry) bool { return u.claimed[e] }) {
			continue
		}
		for _, c := range n.captures {
			if u.mine(c.snapshot) {
				touches = append(touches, touch{event: event{pos: c.pos}, file: n})
			}
		}
	}
	slices.SortFunc(touches, oldestFirst)

	rounds := []*round{newRound()}
	for len(touches) > 0 {
		size := 1 // the two names of a rename stay together
		if len(touches) > 1 && touches[1].pos == touches[0].pos {
			size = 2
		}
		if slices.ContainsFunc(touches[:size], rounds[len(rounds)-1].interrupted) {
			rounds = append(rounds, newRound())
		}
		for _, t := range touches[:size] {
			rounds[len(rounds)-1].add(t)
		}
		touches = touches[size:]
	}
	return rounds
}

// interrupted reports whether someone else has changed what t changes, since the round last did.
func (r *round) interrupted(t touch) bool {
	if run := r.runAt[t.entry]; run != nil && t.entry.eventsFrom(run.last+1) > t.entry.eventsFrom(t.pos) {
		return true
	}
	n := cmp.Or(t.file, t.before)
	last, known := r.touched[n]
	return known && n.isFile() && n.capturesFrom(last+1) > n.capturesFrom(t.pos)
}

func (r *round) add(t touch) {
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

// moves pairs each name that lost an inode with one that gained it.
func (r *round) moves() (from, to map[*run]*run) {
	from, to = map[*run]*run{}, map[*run]*run{}
	left := map[*Node][]*run{}
	for _, run := range r.runs {
		if run.before != nil && run.before != run.after {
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
