package planning

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"parallax/cow/internal/merge"
	"parallax/cow/internal/past"
	"parallax/cow/internal/tree"
)

// A Conflict is a path where later work stands in the way of an undo.
type Conflict struct {
	Path, Reason string
	Snapshot     uint64 // the last to touch those lines, or else the path; or 0
	Stays        bool   // the steps do not override it
	Markable     bool   // a merge could write conflict markers
}

// An undoer starts by wanting all as it is now. It then takes back one round after
// another, the newest first. At a conflict it goes on as if it were forced.
type undoer struct {
	view
	scope
	mine   func(snapshot uint64) bool
	limits Limits

	staying         map[string]bool           // paths of git directories that no force changes
	claimed         map[*past.Entry]bool      // by a unit
	standIns        map[*past.Node]*past.Node // the file that carries on for another
	filled          []*past.Entry
	clashes         []*clash
	clashOf         map[*past.Node]*clash
	sides           merge.Sides
	marked          []Problem
	conflicts       []Conflict
	notes, problems []Problem
	leftGit         []Problem // what stays in git directories as others have left it

	sparedDirs map[*past.Node]bool // in git directories, by an undo of files alone
}

// Undo finds the steps that take back some snapshots, and keep all other work. With
// conflicts, the steps override that work.
func Undo(of *past.View, mine func(snapshot uint64) bool, limits Limits) (*Plan, []Conflict, error) {
	v := view{of}
	u, units := v.wantUndone(mine, limits, nil)
	for spared := []string(nil); ; {
		more := u.excuseGenerated(spared)
		if len(more) == 0 {
			return u.plan(units, spared)
		}
		spared = append(spared, more...)
		u, units = v.wantUndone(mine, limits, spared)
	}
}

func (v view) newUndoer(mine func(snapshot uint64) bool, limits Limits) *undoer {
	v.WantAt(past.Now)
	return &undoer{
		view: v, mine: mine, limits: limits, staying: map[string]bool{}, claimed: map[*past.Entry]bool{},
		standIns: map[*past.Node]*past.Node{}, clashOf: map[*past.Node]*clash{},
		sides: merge.Sides{Kept: "with later work", Forced: "without the undone work"},
	}
}

// wantUndone sets the wants, and leaves some generated folders as they are.
func (v view) wantUndone(mine func(snapshot uint64) bool, limits Limits, spared []string) (*undoer, []*unit) {
	u := v.newUndoer(mine, limits)
	u.claimForgotten()
	for _, path := range limits.Spared {
		u.claimed[v.Find(path, past.AsNow)] = true
	}
	units := u.units()
	u.narrow(units)
	u.spareFolders(spared)
	u.undoUnits(slices.DeleteFunc(slices.Clone(units), u.passes), limits.FilesOnly)
	if limits.Choice != nil {
		u.undoHunks()
	}
	for _, r := range slices.Backward(u.rounds()) {
		u.undoRound(r)
	}
	for _, e := range u.filled {
		if e.Want != nil {
			u.connect(e, map[*past.Node]bool{})
		}
	}
	if limits.Choice != nil {
		u.dropEmptied()
	}
	for _, unit := range units {
		u.keepCommits(unit)
	}
	for _, n := range v.Nodes {
		if n.IsDir() && !n.Held && !u.sparedDirs[n] {
			u.undoDirectory(n)
		}
	}
	u.marked = u.settleClashes()
	return u, units
}

func (u *undoer) plan(units []*unit, spared []string) (*Plan, []Conflict, error) {
	p := u.newPlanner(u.limits)
	p.Marked, p.Staying, p.Rest = u.marked, spared, u.rest()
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
	return new(p.Plan), slices.CompactFunc(u.conflicts, func(a, b Conflict) bool { return a.Path == b.Path }), u.Err
}

// isSwap reports the name of an editor's swap or lock file. An undo brings back one
// that was deleted, and otherwise leaves it to its editor.
func isSwap(base string) bool {
	vim, _ := path.Match(".*.sw[k-p]", base)
	emacs, _ := path.Match("#*#", base)
	return vim || emacs || strings.HasPrefix(base, ".#")
}

// AsideName is what a restoration calls a directory that is in its way, until it has removed it.
func AsideName(snapshot uint64, count int) string {
	return fmt.Sprintf(".parallax-%d-%d", snapshot, count)
}

func isAside(base string) bool {
	aside, _ := path.Match(".parallax-[0-9]*-[0-9]*", base)
	return aside
}

func (u *undoer) conflict(e *past.Entry, reason string, files ...*past.Node) {
	u.conflicts = append(u.conflicts, u.blame(e, reason, files...))
}

// blame names the last who touched e, or one of the files.
func (u *undoer) blame(e *past.Entry, reason string, files ...*past.Node) Conflict {
	var last past.Event
	consider := func(pos int64, snapshot uint64) {
		if pos > last.Pos && snapshot != 0 && !u.mine(snapshot) {
			last = past.Event{Pos: pos, Snapshot: snapshot}
		}
	}
	for _, event := range e.Events {
		consider(event.Pos, event.Snapshot)
	}
	for _, n := range files {
		if n.IsFile() {
			for _, c := range n.Captures {
				consider(c.Pos, c.Snapshot)
			}
		}
	}
	return Conflict{Path: cmp.Or(u.PathOf(e), "."), Reason: reason, Snapshot: last.Snapshot}
}

// undoRound empties names before it fills any, as a round may have swapped them.
// Contents come last, when each file is where it will be.
func (u *undoer) undoRound(r *round) {
	from, to := r.moves()
	carried := map[*run]*past.Node{}
	var emptied, replaced []*run
	existed, cancelled := map[*past.Node]bool{}, map[*past.Node]bool{}
	for _, run := range r.runs {
		if run.before != nil && run.before.Exists() {
			existed[run.before] = true
		}
	}
	for _, run := range r.runs {
		switch {
		case run.before == run.after, run.after != nil && isSwap(run.Base):
			continue
		case from[run] != nil:
			carried[run] = u.takeMoved(run, from[run])
		case run.before.IsFile() && run.after.IsFile() && to[run] == nil:
			if u.cancelsEdit(r, run) {
				cancelled[run.before] = true
			} else {
				replaced = append(replaced, run)
			}
			continue
		case run.after.IsFile():
			u.takeFile(r, run)
		}
		emptied = append(emptied, run)
	}
	made := map[*past.Entry]*run{}
	for _, run := range emptied {
		if run.after.IsDir() && from[run] == nil {
			made[run.Entry] = run
		}
	}
	for _, run := range emptied {
		u.takeDir(made, run.Entry)
	}
	for _, run := range emptied {
		switch n := run.before; {
		case n == nil:
		case carried[to[run]] != nil:
			u.putBack(run, carried[to[run]])
		case !existed[n]:
			n.Want = r.left(n).Version
			u.putBack(run, n)
		case n.IsFile() && (r.leftNamed(n, nil) || u.lostElsewhere(n)):
			u.putBack(run, n)
		} // otherwise later work has brought it back
	}
	for _, run := range slices.Backward(replaced) {
		u.undoReplacement(r, run)
	}
	for _, edit := range slices.Backward(r.edits) {
		if !cancelled[edit.file] {
			u.undoEdit(r, edit)
		}
	}
}

// takeMoved fetches what the round moved from source to run, with any later edits.
func (u *undoer) takeMoved(run, source *run) *past.Node {
	n := u.heirOf(run.after, run.last)
	switch {
	case n != nil && run.Want == n:
		run.Want = nil
		return n
	case n != nil && source.Want == n: // it is back already
		return n
	case n == nil:
		u.conflict(run.Entry, "was deleted")
		return nil
	}
	u.conflict(run.Entry, "was moved again")
	n.NamesIn(past.AsWanted)[0].Want = nil
	return n
}

// takeFile removes a name that the round made.
func (u *undoer) takeFile(r *round, run *run) {
	made, there := r.left(run.after), run.Want
	switch {
	case there == run.before && there != nil:
		return // it is back already
	case there == run.after && len(there.NamesIn(past.AsWanted)) > 1: // only a name goes
	case there == nil:
		if heir := u.heirOf(run.after, run.last); heir != nil && !r.leftNamed(run.after, run.Entry) {
			u.conflict(run.Entry, "was moved", heir)
			heir.NamesIn(past.AsWanted)[0].Want = nil
		}
	case !u.Same(there.Wanted(), made):
		u.conflict(run.Entry, reasonChanged, there)
	case u.ChangedUnseen(made, r.touched[run.after]):
		u.conflict(run.Entry, reasonUnseen)
	}
	run.Want = nil
}

// takeDir removes a directory that the round made at e, unless later work is in it.
func (u *undoer) takeDir(made map[*past.Entry]*run, e *past.Entry) {
	run := made[e]
	delete(made, e)
	if run == nil {
		return
	}
	dir := run.after
	if e.Want != dir {
		homes := dir.NamesIn(past.AsWanted)
		if len(homes) == 0 {
			return
		}
		u.conflict(e, "was moved")
		e = homes[0]
	}
	for _, base := range u.Bases(dir, true) {
		u.takeDir(made, dir.Entries[base])
	}
	switch {
	case u.holdsOnlyGenerated(dir) || dir.Opaque && !u.othersWorkedIn(dir):
		e.Want = nil
	case run.before == nil && (u.limits.Choice == nil || u.othersWorkedIn(dir)):
		u.notes = append(u.notes, Problem{u.PathOf(e), "it stays, as later work is in it"})
	}
}

// othersWorkedIn reports whether a record of later work is about anything below dir.
func (u *undoer) othersWorkedIn(dir *past.Node) bool {
	later := func(c past.Capture) bool { return c.Snapshot != 0 && !u.mine(c.Snapshot) }
	if slices.ContainsFunc(dir.Captures, later) {
		return true
	}
	for _, e := range dir.Entries {
		if e.Now.IsDir() && u.othersWorkedIn(e.Now) || e.Now != nil && slices.ContainsFunc(e.Now.Captures, later) {
			return true
		}
	}
	return false
}

// putBack gives a name what it had, or the file that carries on for that.
func (u *undoer) putBack(run *run, n *past.Node) {
	there := run.Want
	switch {
	case there == n:
	case there.IsFile() && !n.Exists() && u.Same(there.Wanted(), n.Wanted()):
		n = there
	case there != nil:
		u.conflict(run.Entry, reasonTaken, there)
		fallthrough
	default:
		u.fill(run.Entry, n)
	}
	if n != run.before {
		u.standIns[run.before] = n
	}
}

func (u *undoer) fill(e *past.Entry, n *past.Node) {
	e.Want = n
	n.AddPlace(e)
	delete(u.standIns, n)
	u.filled = append(u.filled, e)
}

// connect brings back the directories above e, if later work has removed them.
func (u *undoer) connect(e *past.Entry, seen map[*past.Node]bool) {
	dir := e.Dir
	if u.Reachable(dir, past.AsWanted) {
		return
	}
	if seen[dir] {
		u.tangled(e)
		return
	}
	seen[dir] = true
	i := slices.IndexFunc(dir.Places, func(e *past.Entry) bool { return e.Want == dir })
	last := slices.IndexFunc(dir.Places, func(e *past.Entry) bool { return !isAside(e.Base) })
	home := dir.Places[max(last, 0)]
	if i >= 0 {
		home = dir.Places[i]
	}
	if i < 0 && home.Want != nil {
		u.conflict(home, reasonTaken, home.Want)
	}
	home.Want = dir
	u.connect(home, seen)
}

// tangled gives up a move that would put a directory inside itself.
func (u *undoer) tangled(e *past.Entry) {
	u.conflict(e, "would end up inside itself")
	for _, filled := range u.filled {
		if n := filled.Want; n.IsDir() && !u.Reachable(n, past.AsWanted) {
			if homes := n.NamesIn(past.AsNow); len(homes) > 0 && homes[0].Want == nil {
				filled.Want, homes[0].Want = nil, n
			}
		}
	}
}

// heirOf returns the file that carries on for n since pos: n itself, or what was
// saved in its place. It is nil if there is none.
func (u *undoer) heirOf(n *past.Node, pos int64) *past.Node {
	if n.Exists() {
		return n
	}
	for standIn, hops := u.standIns[n], 0; standIn != nil && hops < len(u.standIns); standIn, hops = u.standIns[standIn], hops+1 {
		if standIn.Exists() {
			return standIn
		}
	}
	for _, e := range slices.Backward(n.Places) {
		if !e.InWorkspace() || n.IsDir() {
			continue
		}
		gone := false
		for _, event := range slices.Backward(e.Events[:e.EventsFrom(pos+1)]) {
			gone = gone || event.Before == n
			if gone && event.After.IsFile() && event.After != n {
				return u.heirOf(event.After, event.Pos)
			}
		}
	}
	return nil
}
