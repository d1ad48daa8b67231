package planning

import (
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/past"
	"parallax/cow/internal/sqlite"
)

// A turn is the changes to a unit from one side, with none from the other between them.
type turn struct {
	mine     bool
	from, to int64
	touches  []touch
}

func (u *undoer) turns(g *unit) (turns []turn) {
	var touches []touch
	for e := range g.members {
		for _, event := range e.Events {
			touches = append(touches, touch{Event: event, entry: e})
		}
		for _, n := range e.Occupants() {
			for _, c := range n.Captures {
				if !c.Deleted && e.At(c.Pos) == n {
					touches = append(touches, touch{Event: past.Event{Pos: c.Pos, Snapshot: c.Snapshot}, entry: e})
				}
			}
		}
	}
	slices.SortFunc(touches, oldestFirst)
	for _, t := range touches {
		if n := len(turns); n == 0 || turns[n-1].mine != u.mine(t.Snapshot) {
			if n > 0 {
				turns[n-1].to = t.Pos
			}
			turns = append(turns, turn{mine: u.mine(t.Snapshot), from: t.Pos, to: past.Now})
		}
		turns[len(turns)-1].touches = append(turns[len(turns)-1].touches, t)
	}
	return turns
}

// matters returns one of the touches of t that changed what g means.
func (u *undoer) matters(g *unit, t turn) (touch, bool) {
	seen := map[*past.Entry]bool{}
	for _, touch := range slices.Backward(t.touches) {
		if seen[touch.entry] {
			continue
		}
		seen[touch.entry] = true
		before, after := touch.entry.At(t.from).At(t.from), touch.entry.At(t.to).At(t.to)
		differs := !u.Same(before, after) || before.Node != after.Node && before.Node.IsDir()
		if differs && !g.trivial(g.members[touch.entry], before, after) {
			return touch, true
		}
	}
	return touch{}, false
}

// undoUnits takes back the work in each, but with filesOnly in no git directory.
func (u *undoer) undoUnits(units []*unit, filesOnly bool) {
	u.sparedDirs = map[*past.Node]bool{}
	for _, g := range units {
		if filesOnly && g.git != nil {
			u.spareGit(g)
		} else {
			u.undoUnit(g)
		}
	}
}

// undoUnit leaves g alone unless the work has changed what it means, and that still stands.
func (u *undoer) undoUnit(g *unit) {
	g.spared = map[*past.Entry]bool{}
	for e := range g.members {
		g.spared[e], u.claimed[e] = u.claimed[e], true
	}
	turns := u.turns(g)
	first := slices.IndexFunc(turns, func(t turn) bool {
		if !t.mine {
			return false
		}
		_, matters := u.matters(g, t)
		return matters
	})
	if first < 0 {
		return
	}
	since := turn{from: turns[first].from, to: past.Now}
	for _, t := range turns[first:] {
		since.touches = append(since.touches, t.touches...)
	}
	if _, stands := u.matters(g, since); !stands {
		return
	}

	if g.git == nil {
		u.undoWhole(g, turns[first:])
	} else {
		u.undoGit(g, turns[first:])
	}
}

func isNoObject(member string) bool { return !past.IsGitObject(member) }

// undoWhole takes g back to before the first of these turns.
func (u *undoer) undoWhole(g *unit, turns []turn) {
	since := turns[0].from
	refuse := func(why string, snapshot uint64) {
		u.conflicts = append(u.conflicts, Conflict{Path: u.pathOfUnit(g), Reason: "is a " + g.what + ", which is undone whole, and " + why, Snapshot: snapshot})
	}
	written := u.unseenIn(g, since)
	shared := len(written) > 0 // others have added objects, which may refer to ours
	if slices.ContainsFunc(written, isNoObject) {
		refuse(reasonUnseen, 0)
	}
	for _, t := range turns {
		if t.mine {
			continue
		}
		shared = shared || slices.ContainsFunc(t.touches, func(t touch) bool { return past.IsGitObject(g.members[t.entry]) })
		t.touches = slices.DeleteFunc(slices.Clone(t.touches), func(t touch) bool {
			return g.git != nil && gitdir.PartOf(g.members[t.entry]) == gitdir.Scratch
		})
		if later, matters := u.matters(g, t); matters {
			refuse("was changed again", later.Snapshot)
		}
	}
	if g.git != nil && u.committedIn(g, turns, since) {
		u.leaveGit(g)
		return
	}
	keepObjects := g.git != nil && g.home.At(since) == g.git && (shared || u.lasted(g, since))
	if err := u.rewindUnit(g, since, keepObjects); err != nil {
		refuse("a part of it cannot come back: "+err.Error(), 0)
		u.problems = append(u.problems, Problem{u.pathOfUnit(g), "it is left as it is, as a part of it cannot come back; a rollback to an earlier snapshot may restore it"})
	}
}

// unseenIn lists the members of g that others have written since pos without passing the mount.
func (u *undoer) unseenIn(g *unit, pos int64) (members []string) {
	found := func(member string, unseen bool) {
		if unseen && member != sqlite.SharedMemory {
			members = append(members, member)
		}
	}
	for e, member := range g.members {
		if n := e.Now; n.IsFile() {
			found(member, n.Outside > pos || u.InGap(n.Present().Mtime, pos))
		}
	}
	if g.git != nil && u.HasGapAfter(pos) {
		u.EachMtime(past.SelectPaths(nil), "", g.git, func(member string, mtime int64) { found(member, u.InGap(mtime, pos)) })
	}
	return append(members, u.unrecordedRefs(g)...)
}

// rewindUnit wants all of g as it was at pos, or if it fails none.
func (u *undoer) rewindUnit(g *unit, pos int64, keepObjects bool) error {
	for e := range g.members {
		if was := e.At(pos); was != nil && was.Kind == unix.S_IFREG {
			if _, err := u.LayoutOf(was.At(pos)); err != nil {
				return err
			}
		}
	}
	for e, member := range g.members {
		was := e.At(pos)
		// Git gives an object a new mtime whenever it would have written it again.
		if past.IsGitObject(member) && (was == nil && keepObjects || was == e.Now && u.Same(was.At(pos), was.At(past.Now))) {
			continue
		}
		e.Want = was
		if was != nil && was != e.Now {
			u.filled = append(u.filled, e)
			u.fetch(g, was, pos)
		}
		if was.IsFile() {
			was.Want = was.At(pos).Version
		}
	}
	return nil
}

// fetch takes n from where it has been moved to outside g since pos.
func (u *undoer) fetch(g *unit, n *past.Node, pos int64) {
	for _, e := range n.Places {
		if _, member := g.members[e]; member || e.Want != n || e.At(pos) == n || !e.InWorkspace() {
			continue
		}
		if !u.mine(e.Events[0].Snapshot) {
			u.conflict(e, "was moved out of a "+g.what)
		}
		e.Want, u.claimed[e] = e.At(pos), true
	}
}
