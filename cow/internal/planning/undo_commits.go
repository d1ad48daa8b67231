package planning

import (
	"path"
	"slices"
	"strings"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/past"
)

// Not even a forced undo takes a commit of others out of every ref and reflog.

const (
	reasonCommitted = "it stays as it is, as others have committed or moved a ref since"
	reasonOccupied  = "it cannot come back, as a repository with the commits of others is in its place"
)

// isRef reports a member of a git directory that keeps commits reachable, also in a submodule or a worktree.
func isRef(member string) bool {
	if base := path.Base(member); base == "HEAD" || base == "packed-refs" {
		return true
	}
	folders := strings.Split(path.Dir(member), "/")
	return slices.ContainsFunc(folders, func(folder string) bool { return folder == "refs" || folder == "logs" || folder == "reftable" })
}

// committedIn reports whether others have changed a ref of g in these turns, or unseen since pos.
func (u *undoer) committedIn(g *unit, turns []turn, pos int64) bool {
	return u.othersChanged(g, turns, isRef) || slices.ContainsFunc(u.unseenIn(g, pos), isRef)
}

// othersChanged reports whether others have done more than housekeeping to some members of g.
func (u *undoer) othersChanged(g *unit, turns []turn, counts func(member string) bool) bool {
	for _, t := range turns {
		if t.mine {
			continue
		}
		t.touches = slices.DeleteFunc(slices.Clone(t.touches), func(t touch) bool { return !counts(g.members[t.entry]) })
		if _, matters := u.matters(g, t); matters {
			return true
		}
	}
	return false
}

// adopted reports whether the work made the repository g, and others have worked on its branches
// since. It then stays, as a branch would, and that is no conflict.
func (u *undoer) adopted(g *unit, turns []turn) bool {
	head := u.Entry(g.git, "HEAD")
	isBranch := func(member string) bool { return strings.HasPrefix(member, "logs/"+gitdir.Branches) }
	return head.At(u.Earliest) == nil && head.Now != nil && u.othersChanged(g, turns, isBranch)
}

// unrecordedRefs lists the refs and logs of g with changes that history lacks. Such a change
// may lie between two of the work, where it would pass for a part of them.
func (u *undoer) unrecordedRefs(g *unit) (members []string) {
	unrecorded := func(n *past.Node) bool { return n.IsFile() && u.HasUnseenChanges(n) }
	for e, member := range g.members {
		if g.git != nil && isRef(member) && gitdir.PartOf(member) != gitdir.Lock && slices.ContainsFunc(e.Occupants(), unrecorded) {
			members = append(members, member)
		}
	}
	return members
}

// leaveGit says that g stays as it is. If the work deleted a repository there, that stays lost.
func (u *undoer) leaveGit(g *unit) {
	at := u.pathOfUnit(g)
	u.staying[at] = true
	if slices.ContainsFunc(g.home.Events, func(e past.Event) bool { return e.Before == g.git && u.mine(e.Snapshot) }) {
		u.problems = append(u.problems, Problem{at, reasonOccupied})
	} else {
		u.leftGit = append(u.leftGit, Problem{at, reasonCommitted})
	}
}

// keepCommits keeps a git directory that others have committed in from making way for what is to come back.
func (u *undoer) keepCommits(g *unit) {
	if g.git == nil || u.Reachable(g.git, past.AsWanted) || !u.Reachable(g.git, past.AsNow) || !u.committedIn(g, u.turns(g), u.Earliest) {
		return
	}
	for dir := g.git; !u.Reachable(dir, past.AsWanted); {
		home := dir.NamesIn(past.AsNow)[0]
		if home.Want != nil && home.Want != dir {
			u.staying[u.PathOf(home)] = true
			u.problems = append(u.problems, Problem{u.PathOf(home), reasonOccupied})
		}
		home.Want, dir = dir, home.Dir
	}
}
