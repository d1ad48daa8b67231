package past

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"parallax/cow/internal/tree"
)

// A Conflict is a path where later work stands in the way of an undo.
type Conflict struct {
	Path, Reason string
	Snapshot     uint64 // the last to touch those lines, or else the path; or 0
	Stays        bool   // the steps do not override it
}

// An undoer starts by wanting all as it is now. It then takes back one round after
// another, the newest first. At a conflict it goes on as if it were forced.
type undoer struct {
	*View
	mine func(snapshot uint64) bool

	staying         map[string]bool // paths of git directories that no force changes
	claimed         map[*entry]bool // by a unit
	standIns        map[*Node]*Node // the file that carries on for another
	filled          []*entry
	conflicts       []Conflict
	notes, problems []Problem
	leftGit         []Problem // git directories that stay as others have left them
}

// Undo finds the steps that take back some snapshots, and keep all other work. With
// conflicts, the steps override that work.
func (v *View) Undo(mine func(snapshot uint64) bool, limits Limits) (*Plan, []Conflict, error) {
	v.aim(Now)
	u := &undoer{View: v, mine: mine, staying: map[string]bool{}, claimed: map[*entry]bool{}, standIns: map[*Node]*Node{}}
	u.claimForgotten()
	for _, path := range limits.Spared {
		u.claimed[v.find(path, now)] = true
	}
	units := u.units()
	for _, unit := range units {
		u.undoUnit(unit)
	}
	for _, r := range slices.Backward(u.rounds()) {
		u.undoRound(r)
	}
	for _, e := range u.filled {
		if e.want != nil {
			u.connect(e, map[*Node]bool{})
		}
	}
	for _, unit := range units {
		u.keepCommits(unit)
	}
	for _, n := range v.nodes {
		if n.isDir() && !n.held {
			u.undoDirectory(n)
		}
	}
	p := v.newPlanner(limits)
	p.undoing, p.Notes, p.Problems = true, u.notes, u.problems
	p.repositories = map[*tree.Inode]bool{}
	for _, unit := range units {
		if unit.git != nil {
			p.repositories[unit.git.Inode] = true
		}
	}
	if err := p.plan(); err != nil {
		return nil, nil, err
	}
	if len(p.Changes) == 0 {
		p.Root = nil                                  // the mtimes of directories are not worth it
		p.Problems = append(p.Problems, u.leftGit...) // and they were all there was to undo
	} else {
		p.Notes = append(p.Notes, u.leftGit...)
	}
	for i, c := range u.conflicts {
		u.conflicts[i].Stays = u.staying[c.Path]
	}
	slices.SortStableFunc(u.conflicts, func(a, b Conflict) int { return strings.Compare(a.Path, b.Path) })
	return new(p.Plan), slices.CompactFunc(u.conflicts, func(a, b Conflict) bool { return a.Path == b.Path }), v.err
}

// isSwap reports the name of an editor's swap or lock file. An undo brings back one
// that was deleted, and otherwise leaves it to its editor.
func isSwap(base string) bool {
	vim, _ := path.Match(".*.sw[k-p]", base)
	emacs, _ := path.Match("#*#", base)
	return vim || emacs || strings.HasPrefix(base, ".#")
}

// conflict blames the last who touched e, or one of the files.
func (u *undoer) conflict(e *entry, reason string, files ...*Node) {
	var last event
	consider := func(pos int64, snapshot uint64) {
		if pos > last.pos && snapshot != 0 && !u.mine(snapshot) {
			last = event{pos: pos, snapshot: snapshot}
		}
	}
	for _, event := range e.events {
		consider(event.pos, event.snapshot)
	}
	for _, n := range files {
		if n.isFile() {
			for _, c := range n.captures {
				consider(c.pos, c.snapshot)
			}
		}
	}
	u.conflicts = append(u.conflicts, Conflict{Path: cmp.Or(u.pathOf(e), "."), Reason: reason, Snapshot: last.snapshot})
}

// exists reports whether n is to have a name.
func (n *Node) exists() bool { return len(n.homes(want)) > 0 }

// undoRound empties names before it fills any, as a round may have swapped them.
// Contents come last, when each file is where it will be.
func (u *undoer) undoRound(r *round) {
	from, to := r.moves()
	carried := map[*run]*Node{}
	var emptied, replaced []*run
	existed := map[*Node]bool{}
	for _, run := range r.runs {
		if run.before != nil && run.before.exists() {
			existed[run.before] = true
		}
	}
	for _, run := range r.runs {
		switch {
		case run.before == run.after, run.after != nil && isSwap(run.base):
			continue
		case from[run] != nil:
			carried[run] = u.takeMoved(run, from[run])
		case run.before.isFile() && run.after.isFile() && to[run] == nil:
			replaced = append(replaced, run)
			continue
		case run.after.isFile():
			u.takeFile(r, run)
		}
		emptied = append(emptied, run)
	}
	made := map[*entry]*run{}
	for _, run := range emptied {
		if run.after.isDir() && from[run] == nil {
			made[run.entry] = run
		}
	}
	for _, run := range emptied {
		u.takeDir(made, run.entry)
	}
	for _, run := range emptied {
		switch n := run.before; {
		case n == nil:
		case carried[to[run]] != nil:
			u.putBack(run, carried[to[run]])
		case !existed[n]:
			n.want = r.left(n).version
			u.putBack(run, n)
		case r.leftNamed(n, nil) && n.isFile():
			u.putBack(run, n)
		} // otherwise later work has brought it back
	}
	for _, run := range slices.Backward(replaced) {
		u.undoReplacement(r, run)
	}
	for _, edit := range slices.Backward(r.edits) {
		u.undoEdit(r, edit)
	}
}

// takeMoved fetches what the round moved from source to run, with any later edits.
func (u *undoer) takeMoved(run, source *run) *Node {
	n := u.heirOf(run.after, run.last)
	switch {
	case n != nil && run.want == n:
		run.want = nil
		return n
	case n != nil && source.want == n: // it is back already
		return n
	case n == nil:
		u.conflict(run.entry, "was deleted")
		return nil
	}
	u.conflict(run.entry, "was moved again")
	n.homes(want)[0].want = nil
	return n
}

// takeFile removes a name that the round made.
func (u *undoer) takeFile(r *round, run *run) {
	made, there := r.left(run.after), run.want
	switch {
	case there == run.before && there != nil:
		return // it is back already
	case there == run.after && len(there.homes(want)) > 1: // only a name goes
	case there == nil:
		if heir := u.heirOf(run.after, run.last); heir != nil && !r.leftNamed(run.after, run.entry) {
			u.conflict(run.entry, "was moved", heir)
			heir.homes(want)[0].want = nil
		}
	case !u.same(there.wanted(), made):
		u.conflict(run.entry, "was changed", there)
	case u.changedUnseen(made, r.touched[run.after]):
		u.conflict(run.entry, reasonUnseen)
	}
	run.want = nil
}

// takeDir removes a directory that the round made at e, unless later work is in it.
func (u *undoer) takeDir(made map[*entry]*run, e *entry) {
	run := made[e]
	delete(made, e)
	if run == nil {
		return
	}
	dir := run.after
	if e.want != dir {
		homes := dir.homes(want)
		if len(homes) == 0 {
			return
		}
		u.conflict(e, "was moved")
		e = homes[0]
	}
	empty := true
	for _, base := range u.bases(dir, true) {
		child := dir.entries[base]
		u.takeDir(made, child)
		empty = empty && child.want == nil
	}
	if empty {
		e.want = nil
	} else if run.before == nil {
		u.notes = append(u.notes, Problem{u.pathOf(e), "it stays, as later work is in it"})
	}
}

// putBack gives a name what it had, or the file that carries on for that.
func (u *undoer) putBack(run *run, n *Node) {
	there := run.want
	switch {
	case there == n:
	case there.isFile() && !n.exists() && u.same(there.wanted(), n.wanted()):
		n = there
	case there != nil:
		u.conflict(run.entry, "is taken by something else", there)
		fallthrough
	default:
		u.fill(run.entry, n)
	}
	if n != run.before {
		u.standIns[run.before] = n
	}
}

func (u *undoer) fill(e *entry, n *Node) {
	e.want = n
	n.settle(e)
	delete(u.standIns, n)
	u.filled = append(u.filled, e)
}

// connect brings back the directories above e, if later work has removed them.
func (u *undoer) connect(e *entry, seen map[*Node]bool) {
	dir := e.dir
	if u.reachable(dir, want) {
		return
	}
	if seen[dir] {
		u.tangled(e)
		return
	}
	seen[dir] = true
	i := slices.IndexFunc(dir.places, func(e *entry) bool { return e.want == dir })
	home := dir.places[max(i, 0)]
	if i < 0 && home.want != nil {
		u.conflict(home, "is taken by something else", home.want)
	}
	home.want = dir
	u.connect(home, seen)
}

// tangled gives up a move that would put a directory inside itself.
func (u *undoer) tangled(e *entry) {
	u.conflict(e, "would end up inside itself")
	for _, filled := range u.filled {
		if n := filled.want; n.isDir() && !u.reachable(n, want) {
			if homes := n.homes(now); len(homes) > 0 && homes[0].want == nil {
				filled.want, homes[0].want = nil, n
			}
		}
	}
}

// heirOf returns the file that carries on for n since pos: n itself, or what was
// saved in its place. It is nil if there is none.
func (u *undoer) heirOf(n *Node, pos int64) *Node {
	if n.exists() {
		return n
	}
	for standIn, hops := u.standIns[n], 0; standIn != nil && hops < len(u.standIns); standIn, hops = u.standIns[standIn], hops+1 {
		if standIn.exists() {
			return standIn
		}
	}
	for _, e := range slices.Backward(n.places) {
		if !e.inWorkspace() || n.isDir() {
			continue
		}
		gone := false
		for _, event := range slices.Backward(e.events[:e.eventsFrom(pos+1)]) {
			gone = gone || event.before == n
			if gone && event.after.isFile() && event.after != n {
				return u.heirOf(event.after, event.pos)
			}
		}
	}
	return nil
}
