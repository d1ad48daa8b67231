package planning

import (
	"maps"
	"slices"

	"parallax/cow/internal/past"
	"parallax/internal/pathspec"
)

// A Choice is the part of some work that an undo takes back.
type Choice struct {
	Paths *pathspec.Set // or nil for none
	Files []string      // as if Paths had them, and whatever it excludes
	Hunks []Hunk
}

// A Hunk asks for some edits of a file to be taken back.
type Hunk struct {
	Path          string
	Before, After past.State // the file without and with the work
	Text          []byte     // After, less those edits
	All           bool       // they are all of its edits
	Other         bool       // its name or its attributes differ too
}

// A Taking is an earlier undo that has left a rest of the work. What it took back is not
// taken back again, so that nothing which has happened there since is a conflict.
type Taking struct {
	ID     uint64
	Of     []uint64 // snapshots of the work, or older takings
	Hunked []string // the files of which it took only some edits
	Own    bool     // those edits were all the work's, so that the two together leave the rest
}

// A Rest says how a plan divides the work.
type Rest struct {
	Taken, Left map[uint64]bool // the snapshots of which it takes back something, and those of which it leaves something
	Hunked      []string        // as in Taking
	Unmatched   []pathspec.Term // the pathspecs that match none of the work
}

// A scope knows which changes of the work an undo passes over.
type scope struct {
	namer
	work    *web // nil if it takes all
	seeds   []seed
	skipped map[touch]bool
	left    map[touch]bool // those of skipped that a later undo could take back
	Rest
}

// narrow sets the scope, before anything is wanted.
func (u *undoer) narrow(units []*unit) {
	u.scope = scope{namer: namer{u.Root, map[dirAt]string{}}, skipped: map[touch]bool{}, left: map[touch]bool{}}
	u.Taken, u.Left = map[uint64]bool{}, map[uint64]bool{}
	if u.limits.Choice == nil && len(u.limits.Takings) == 0 && !u.limits.FilesOnly {
		return
	}
	u.passOverTaken(units)
	u.work = newWeb(u.touchesOf(u.mine))
	u.seeds = u.findSeeds()
	all := u.lasting(func(string) bool { return true })
	chosen := all
	if u.limits.Choice != nil {
		chosen = u.chosen(u.limits.Choice)
		chosen.addUnits(units)
	}
	inGit := map[touch]bool{}
	for _, g := range units {
		if g.git != nil && u.limits.FilesOnly {
			for _, t := range u.work.touchesIn(g) {
				inGit[t] = true
			}
		}
	}
	for _, t := range u.work.touches {
		switch {
		case u.skipped[t]:
		case inGit[t] || chosen != all && !chosen.has(t):
			u.skipped[t], u.left[t] = true, all.has(t)
		case all.has(t):
			u.Taken[t.Snapshot] = true
		}
	}
}

// passes reports whether the scope has nothing of a unit, which is then kept from all other changes too.
func (u *undoer) passes(g *unit) bool {
	taken := func(t touch) bool { return !u.skipped[t] }
	g = g.core()
	if u.work == nil || g.git != nil && u.limits.FilesOnly || slices.ContainsFunc(u.work.touchesIn(g), taken) {
		return false
	}
	for e := range g.members {
		u.claimed[e] = true
	}
	return true
}

// A seed is a name or a file whose change outlasted the work, with its paths: as the work
// found it, as the work left it, and as it is now.
type seed struct {
	entry *past.Entry
	file  *past.Node
	paths []string
}

func (u *undoer) findSeeds() (seeds []seed) {
	w := u.work
	if len(w.touches) == 0 {
		return nil
	}
	moments := []int64{w.touches[0].Pos, w.touches[len(w.touches)-1].Pos + 1, past.Now}
	for e := range w.events {
		if before, after := w.ends(e); before != after {
			seeds = append(seeds, seed{entry: e, paths: u.pathsOfEntry(e, moments)})
		}
	}
	for n, captures := range w.captures {
		paths := u.pathsAt(n, moments...)
		if len(paths) == 0 && !u.mine(n.MadeBy) {
			paths = u.pathsAt(n, captures[0].Pos)
		}
		if len(paths) > 0 {
			seeds = append(seeds, seed{file: n, paths: slices.Compact(paths)})
		}
	}
	return seeds
}

func (u *undoer) pathsOfEntry(e *past.Entry, moments []int64) (paths []string) {
	for _, pos := range moments {
		if at := u.pathAt(e, pos); at != "" {
			paths = append(paths, at)
		}
	}
	if _, after := u.work.ends(e); after != nil && after != e.Now {
		paths = append(paths, u.pathsAt(after, past.Now)...)
	}
	if len(paths) == 0 {
		return []string{u.PathOf(e)}
	}
	return slices.Compact(paths)
}

// lasting returns the families of the seeds that have a path which picks accepts. It is asked about each.
func (u *undoer) lasting(picks func(path string) bool) *family {
	f := u.work.newFamily()
	for _, s := range u.seeds {
		picked := false
		for _, at := range s.paths {
			picked = picks(at) || picked
		}
		if picked && s.entry != nil {
			f.addEntry(s.entry)
		} else if picked {
			f.addNode(s.file)
		}
	}
	return f
}

// chosen returns the families of some paths, with the changes to the deleted folders that they need.
func (u *undoer) chosen(c *Choice) *family {
	if c.Paths != nil {
		u.Unmatched = slices.Clone(c.Paths.Wanted)
	}
	f := u.lasting(func(at string) bool {
		if c.Paths == nil || !c.Paths.Has(at) {
			return slices.Contains(c.Files, at)
		}
		u.Unmatched = slices.DeleteFunc(u.Unmatched, func(t pathspec.Term) bool { return t.Matches(at) })
		return true
	})
	for _, e := range slices.Collect(maps.Keys(f.entries)) {
		if before, _ := f.ends(e); before != nil {
			u.addNeeded(f, e.Dir)
		}
	}
	return f
}

func (u *undoer) addNeeded(f *family, dir *past.Node) {
	for seen := map[*past.Node]bool{}; !seen[dir] && len(f.naming[dir]) > 0 && !u.Reachable(dir, past.AsNow); dir = f.naming[dir][0].entry.Dir {
		seen[dir] = true
		f.addNode(dir)
		if _, after := f.ends(f.naming[dir][0].entry); after == nil { // what has taken its place is a conflict
			f.addEntry(f.naming[dir][0].entry)
		}
	}
}

// passOverTaken skips the families that earlier undos have changed. Takings come newest first.
func (u *undoer) passOverTaken(units []*unit) {
	own, work := map[uint64]bool{}, u.mine
	for _, t := range u.limits.Takings {
		own[t.ID] = t.Own
	}
	for _, taking := range u.limits.Takings {
		of := map[uint64]bool{}
		for _, id := range taking.Of {
			of[id] = true
		}
		done := u.touchesOf(func(id uint64) bool { return id == taking.ID })
		f := newWeb(u.touchesOf(func(id uint64) bool { return of[id] || own[id] && id < taking.ID })).newFamily()
		done = slices.DeleteFunc(done, func(t touch) bool { return u.skipped[t] || u.isAmong(taking.Hunked, t, done[0].Pos) })
		u.addChanged(f, newWeb(done))
		f.addUnits(units)
		for _, t := range slices.Concat(done, slices.DeleteFunc(slices.Clone(f.touches), func(t touch) bool { return !f.has(t) })) {
			u.skipped[t] = true
		}
	}
	u.mine = func(id uint64) bool { return work(id) || own[id] }
}

// lostElsewhere reports whether the work took from n a name that this undo passes over.
// If n is in the workspace, it may be only because an earlier undo has given that name back.
func (u *undoer) lostElsewhere(n *past.Node) bool {
	return u.work != nil && slices.ContainsFunc(u.work.naming[n], func(t touch) bool { return t.Before == n && u.skipped[t] })
}

// isAmong reports whether t is a change to one of some paths, as they were at pos or just after t.
func (u *undoer) isAmong(paths []string, t touch, pos int64) bool {
	if len(paths) == 0 {
		return false
	}
	if t.file == nil {
		return slices.Contains(paths, u.pathAt(t.entry, pos))
	}
	return slices.ContainsFunc(u.pathsAt(t.file, pos, t.Pos+1), func(at string) bool { return slices.Contains(paths, at) })
}

// addChanged adds to f the names and the files that an undo has changed.
func (u *undoer) addChanged(f *family, undo *web) {
	for e := range undo.events {
		if before, after := undo.ends(e); before != after {
			f.addOccupied(e)
		}
	}
	for n, captures := range undo.captures {
		first, last := captures[0].Pos, captures[len(captures)-1].Pos
		if n.IsDir() {
			f.files[n] = f.files[n] || u.altered(n, first, last+1) // and not only widened for a while
			continue
		}
		f.addNode(n)
		if homes := n.NamesIn(func(e *past.Entry) *past.Node { return e.At(first) }); len(homes) == 1 {
			f.addOccupied(homes[0]) // later saves may have put n in the place of the file that the work changed
		}
	}
}

// undoHunks takes back the chosen edits, in the files of which the paths have not chosen all.
func (u *undoer) undoHunks() {
	for _, h := range u.limits.Choice.Hunks {
		f := u.lasting(func(at string) bool { return at == h.Path })
		touches := slices.DeleteFunc(slices.Clone(f.touches), func(t touch) bool { return !f.has(t) || !u.left[t] })
		if len(touches) == 0 {
			continue
		}
		pos := h.After.Pos() - 1
		heir := u.heirOf(h.After.Node, pos)
		if heir == nil {
			u.reviveHunk(h)
			heir = h.After.Node
		}
		home := heir.NamesIn(past.AsWanted)[0]
		u.revert(home, u.WithText(h.After, h.Text), h.After, pos)
		whole := !h.Other && (h.All || u.SameContents(home.Want.Wanted(), h.Before))
		if !whole {
			u.Hunked = append(u.Hunked, u.PathOf(home))
		}
		for _, t := range touches {
			u.Taken[t.Snapshot], u.left[t] = true, !whole
		}
	}
}

// reviveHunk brings back a file that later work has deleted, as the work left it.
func (u *undoer) reviveHunk(h Hunk) {
	places := h.After.Node.Places
	home := places[slices.IndexFunc(places, (*past.Entry).InWorkspace)]
	u.conflict(home, "was deleted")
	u.install(home, h.After)
}

// dropEmptied removes the folders that the work made, and that the chosen part leaves empty.
func (u *undoer) dropEmptied() {
	var emptied []*past.Node
	for _, t := range u.work.touches {
		if t.file == nil && t.entry.Now != nil && t.entry.Want == nil {
			emptied = append(emptied, t.entry.Dir)
		}
	}
	for len(emptied) > 0 {
		seen, dirs := map[*past.Node]bool{}, emptied
		emptied = nil
		for _, dir := range dirs {
			if !seen[dir] && u.madeByWork(dir) && u.holdsOnlyGenerated(dir) {
				home := dir.NamesIn(past.AsNow)[0]
				home.Want, emptied = nil, append(emptied, home.Dir)
			}
			seen[dir] = true
		}
	}
}

// madeByWork reports whether the work made dir, under names that it used for nothing else, and dir is to stay there.
func (u *undoer) madeByWork(dir *past.Node) bool {
	homes, naming := dir.NamesIn(past.AsNow), u.work.naming[dir]
	if len(homes) != 1 || homes[0].Want != dir || len(naming) == 0 || naming[0].After != dir || !u.mine(dir.MadeBy) {
		return false
	}
	other := func(t touch) bool { return t.Before != nil && t.Before != dir || t.After != nil && t.After != dir }
	shared := func(t touch) bool { return slices.ContainsFunc(u.work.events[t.entry], other) }
	return !slices.ContainsFunc(naming, shared) && len(u.pathsAt(dir, u.work.touches[0].Pos)) == 0
}

// rest comes when all is wanted. A folder that has come or gone along with a file is not left.
func (u *undoer) rest() Rest {
	for t, left := range u.left {
		switch {
		case !left:
		case t.file == nil && (t.Before.IsDir() || t.After.IsDir()) && t.entry.Want != t.entry.Now,
			t.file.IsDir() && !u.Reachable(t.file, past.AsWanted) && u.Reachable(t.file, past.AsNow):
			u.Taken[t.Snapshot] = true
		default:
			u.Left[t.Snapshot] = true
		}
	}
	for _, t := range u.limits.Takings {
		delete(u.Left, t.ID)
	}
	return u.Rest
}
