package past

import (
	"slices"

	"golang.org/x/sys/unix"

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
		for _, event := range e.events {
			touches = append(touches, touch{event: event, entry: e})
		}
		for _, n := range e.occupants() {
			for _, c := range n.captures {
				if !c.deleted && e.at(c.pos) == n {
					touches = append(touches, touch{event: event{pos: c.pos, snapshot: c.snapshot}, entry: e})
				}
			}
		}
	}
	slices.SortFunc(touches, oldestFirst)
	for _, t := range touches {
		if n := len(turns); n == 0 || turns[n-1].mine != u.mine(t.snapshot) {
			if n > 0 {
				turns[n-1].to = t.pos
			}
			turns = append(turns, turn{mine: u.mine(t.snapshot), from: t.pos, to: Now})
		}
		turns[len(turns)-1].touches = append(turns[len(turns)-1].touches, t)
	}
	return turns
}

// matters returns one of the touches of t that changed what g means.
func (u *undoer) matters(g *unit, t turn) (touch, bool) {
	seen := map[*entry]bool{}
	for _, touch := range slices.Backward(t.touches) {
		if seen[touch.entry] {
			continue
		}
		seen[touch.entry] = true
		before, after := touch.entry.at(t.from).at(t.from), touch.entry.at(t.to).at(t.to)
		differs := !u.same(before, after) || before.node != after.node && before.node.isDir()
		if differs && !g.trivial(g.members[touch.entry], before, after) {
			return touch, true
		}
	}
	return touch{}, false
}

// undoUnit leaves g alone unless the work has changed what it means, and that still stands.
func (u *undoer) undoUnit(g *unit) {
	for e := range g.members {
		u.claimed[e] = true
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
	since := turn{from: turns[first].from, to: Now}
	for _, t := range turns[first:] {
		since.touches = append(since.touches, t.touches...)
	}
	if _, stands := u.matters(g, since); !stands {
		return
	}

	refuse := func(why string, snapshot uint64) {
		u.conflicts = append(u.conflicts, Conflict{Path: u.pathOf(g.home), Reason: "is a " + g.what + ", which is undone whole, and " + why, Snapshot: snapshot})
	}
	written := u.unseenIn(g, since.from)
	shared := slices.ContainsFunc(written, isObject) // others have added objects, which may refer to ours
	unseen := slices.ContainsFunc(written, func(member string) bool { return !isObject(member) })
	if unseen {
		refuse(reasonUnseen, 0)
	}
	for _, t := range turns[first:] {
		if t.mine {
			continue
		}
		shared = shared || slices.ContainsFunc(t.touches, func(t touch) bool { return isObject(g.members[t.entry]) })
		if later, matters := u.matters(g, t); matters {
			refuse("was changed again", later.snapshot)
		}
	}
	if g.git != nil && u.committedIn(g, turns[first:], since.from) {
		u.leaveGit(g)
		return
	}
	keepObjects := (shared || unseen) && g.home.at(since.from) == g.git
	if err := u.rewindUnit(g, since.from, keepObjects); err != nil {
		refuse("a part of it cannot come back: "+err.Error(), 0)
		u.problems = append(u.problems, Problem{u.pathOf(g.home), "it is left as it is, as a part of it cannot come back"})
	}
}

// unseenIn lists the members of g that others have written since pos without passing the door.
func (u *undoer) unseenIn(g *unit, pos int64) (members []string) {
	found := func(member string, unseen bool) {
		if unseen && member != sqlite.SharedMemory {
			members = append(members, member)
		}
	}
	for e, member := range g.members {
		if n := e.now; n.isFile() {
			found(member, n.outside > pos || u.inGap(n.stat().Mtime, pos))
		}
	}
	if g.git != nil && slices.ContainsFunc(u.gaps, func(gap gap) bool { return gap.pos > pos }) {
		u.eachMtime(selectPaths(nil), "", g.git, func(member string, mtime int64) { found(member, u.inGap(mtime, pos)) })
	}
	return members
}

// rewindUnit wants all of g as it was at pos, or if it fails none.
func (u *undoer) rewindUnit(g *unit, pos int64, keepObjects bool) error {
	for e := range g.members {
		if was := e.at(pos); was != nil && was.kind == unix.S_IFREG {
			if _, err := u.layoutOf(was.at(pos)); err != nil {
				return err
			}
		}
	}
	for e, member := range g.members {
		was := e.at(pos)
		// Git gives an object a new mtime whenever it would have written it again.
		if isObject(member) && (was == nil && keepObjects || was == e.now && u.same(was.at(pos), was.at(Now))) {
			continue
		}
		e.want = was
		if was != nil && was != e.now {
			u.filled = append(u.filled, e)
			u.fetch(g, was, pos)
		}
		if was.isFile() {
			was.want = was.at(pos).version
		}
	}
	return nil
}

// fetch takes n from where it has been moved to outside g since pos.
func (u *undoer) fetch(g *unit, n *Node, pos int64) {
	for _, e := range n.places {
		if _, member := g.members[e]; member || e.want != n || e.at(pos) == n || !e.inWorkspace() {
			continue
		}
		if !u.mine(e.events[0].snapshot) {
			u.conflict(e, "was moved out of a "+g.what)
		}
		e.want, u.claimed[e] = e.at(pos), true
	}
}
