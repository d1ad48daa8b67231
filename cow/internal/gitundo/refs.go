package gitundo

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/gitgraph"
)

// Kept is where a commit of others gets a ref, if only refs of the work led to it.
const Kept = "refs/parallax/kept/"

// undoRefs leaves those that are held by an operation of others.
func (u *undo) undoRefs(t *turn, held map[string]bool) {
	was, is := t.before.Refs(), t.after.Refs()
	changed := slices.DeleteFunc(was.Changed(is), func(name string) bool {
		checkout, _ := gitdir.CheckoutOf(name)
		return name == gitdir.Stash || u.refs[name] == was[name] || !u.lasts(checkout, t)
	})
	if len(changed) == 0 {
		return
	}
	// New refs go first, as they may be in the way of old ones. A HEAD needs to know where its branch ends up.
	order := func(name string) int {
		if gitdir.IsHead(name) {
			return 2
		}
		return min(len(was[name]), 1)
	}
	slices.SortStableFunc(changed, func(a, b string) int { return order(a) - order(b) })
	present := maps.Clone(u.refs)
	for _, name := range changed {
		why := u.obstacle(name, t, present)
		if held[name] {
			why = "others are in the middle of a merge or a rebase there"
		}
		if why == "" {
			u.refs.Set(name, was[name])
		} else {
			u.leaveRef(name, was[name], why)
		}
	}
	u.keepCheckedOut(t, present)
	u.noteInherited(t, changed)
}

// obstacle says why a ref cannot go back to before t, if it cannot. Present has the refs that later turns leave.
func (u *undo) obstacle(name string, t *turn, present gitdir.Refs) string {
	was, is := t.before.Refs(), t.after.Refs()
	old := was[name]
	switch {
	case present[name] == "" && is[name] != "":
		return "others have deleted it since"
	case present[name] != is[name], gitdir.IsHead(name) && present.Resolve(is[name]) != is.Resolve(is[name]):
		return "others have committed there or moved it since"
	case gitdir.IsHead(name) && u.refs.Resolve(old) != was.Resolve(old):
		return gitdir.Short(gitdir.Target(old)) + " has moved since"
	case gitdir.IsHead(name) && u.takenElsewhere(name, t):
		return "another worktree has " + gitdir.Short(gitdir.Target(old)) + " checked out"
	case old != "" && present[name] != "" && u.checkedOutSince(name, t, present):
		return "others have checked it out since"
	case old != "" && present[name] == "" && u.refs.Obstacle(name) != "":
		return gitdir.Short(u.refs.Obstacle(name)) + " is in its way"
	case !u.sourceOf(t).secure(old):
		return "its objects are gone"
	}
	return ""
}

// checkedOutSince reports whether others have switched to a branch, and so brought out files that
// are no part of the work. If the branch went back beneath them, they would be staged for the next commit.
func (u *undo) checkedOutSince(branch string, t *turn, present gitdir.Refs) bool {
	was, is := t.before.Refs(), t.after.Refs()
	for checkout := range u.checkouts {
		head := checkout + "HEAD"
		if gitdir.Target(present[head]) != branch || is[head] == present[head] || !u.now.Has(head) {
			continue
		}
		left := is.Head(checkout)
		if left == was.Head(checkout) || len(u.graph.Only([]string{is[branch]}, []string{left})) > 0 {
			return true
		}
	}
	return false
}

// takenElsewhere reports whether others have checked out the branch that a HEAD is to go back to.
func (u *undo) takenElsewhere(head string, t *turn) bool {
	old := t.before.Refs()[head]
	for checkout := range u.checkouts {
		other := checkout + "HEAD"
		if other != head && gitdir.Target(old) != "" && u.refs[other] == old && t.after.Refs()[other] != old {
			return true
		}
	}
	return false
}

func (u *undo) leaveRef(name, old, why string) {
	told := u.left[name]
	u.left[name] = true
	if told || strings.HasPrefix(name, gitdir.Remotes) { // a later fetch knows better
		return
	}
	verb := "stays"
	switch value := u.refs[name]; {
	case value == "":
		verb = "does not come back"
	case value != u.now.Refs()[name]: // a later turn has gone back
		verb = "goes back only to " + gitdir.Short(cmp.Or(gitdir.Target(value), value))
	}
	if old = cmp.Or(gitdir.Target(old), old); old != "" {
		why += "; it was at " + gitdir.Short(old)
	}
	u.leave("%s %s, as %s", gitdir.Title(name), verb, why)
}

// keepCheckedOut brings back a branch that t made and that a HEAD is to stay on. One that was
// there before its first commit may be so again.
func (u *undo) keepCheckedOut(t *turn, present gitdir.Refs) {
	for _, checkout := range slices.Sorted(maps.Keys(u.checkouts)) {
		head := u.refs[checkout+"HEAD"]
		branch := gitdir.Target(head)
		if u.refs[branch] != "" || present[branch] == "" || t.before.Refs()[checkout+"HEAD"] == head {
			continue
		}
		for other := u.refs.Obstacle(branch); other != ""; other = u.refs.Obstacle(branch) {
			old := u.refs[other]
			delete(u.refs, other)
			u.leaveRef(other, old, gitdir.Short(branch)+" is in its way")
		}
		u.refs[branch] = present[branch]
		u.leaveRef(branch, "", "it is checked out")
	}
}

// noteInherited explains why files show as changed when others have gone on from the work's commit on another branch.
func (u *undo) noteInherited(t *turn, changed []string) {
	head := u.refs.Head("")
	branch := cmp.Or(gitdir.Target(u.refs["HEAD"]), "HEAD")
	if head == "" || u.left[branch] || t.before.Refs().Head("") == head {
		return
	}
	made := t.after.Refs().Head("")
	moved := slices.ContainsFunc(changed, func(name string) bool { return t.after.Refs()[name] == made })
	if moved && u.brought(t)[made] && len(u.graph.Only([]string{made}, []string{head})) == 0 {
		u.Notes = append(u.Notes, fmt.Sprintf("%s keeps commit %s, as others have gone on from it", gitdir.Title(branch), gitdir.Short(made)))
	}
}

// brought returns the commits that refs led to after t, and not before.
func (u *undo) brought(t *turn) map[string]bool {
	was := gitdir.Tips(t.before.Refs(), t.before.Stash())
	commits := map[string]bool{}
	for _, id := range u.graph.Only(except(gitdir.Tips(t.after.Refs(), t.after.Stash()), was), was) {
		commits[id] = true
	}
	return commits
}

// except takes sorted others.
func except(ids, others []string) []string {
	return slices.DeleteFunc(ids, func(id string) bool {
		_, found := slices.BinarySearch(others, id)
		return found
	})
}

// keepCommits gives refs to the commits that would lose their last, and that the work did not bring.
// That happens when others delete or rewrite their branch after the work has built on it.
func (u *undo) keepCommits() {
	wanted := gitdir.Tips(u.refs, u.stash)
	lost := u.graph.Only(except(append(gitdir.Tips(u.now.Refs(), u.now.Stash()), u.onlyInLostLogs()...), wanted), wanted)
	for i := 0; i < len(u.turns) && len(lost) > 0; i++ {
		own := u.brought(u.turns[i])
		lost = slices.DeleteFunc(lost, func(id string) bool { return own[id] })
	}
	covered := map[string]bool{}
	for _, id := range lost {
		for _, parent := range u.graph.Parents(id) {
			covered[parent] = true
		}
	}
	for _, id := range lost {
		if !covered[id] {
			name := Kept + id[:12]
			u.refs[name] = id
			u.Notes = append(u.Notes, fmt.Sprintf("commit %s of others would be on no branch, so it is kept as %s", gitdir.Short(id), name))
		}
	}
}

// baseOf returns the repository that has a file as it will be before any write, or nil if its worktree goes.
func (u *undo) baseOf(name string) *gitdir.Repo {
	checkout, _ := gitdir.CheckoutOf(name)
	if c := u.checkouts[checkout]; c != nil {
		return c.base
	}
	return nil
}

// writeRefs writes each as a loose file, which hides any packed value. A deleted one must go from both places.
func (u *undo) writeRefs() {
	for _, name := range u.refNames() {
		value := u.refs[name]
		switch base := u.baseOf(name); {
		case base == nil || base.Refs()[name] == value:
		case value == "":
			u.Writes[name] = nil
		default:
			u.Writes[name] = []byte(value + "\n")
		}
	}
	packed := u.now.Text(gitdir.PackedRefs)
	if rest := gitdir.Unpack(packed, func(name string) bool { return u.refs[name] == "" }); len(rest) < len(packed) {
		u.Writes[gitdir.PackedRefs] = rest
	}
}

// refNames lists the refs that there are or are to be.
func (u *undo) refNames() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(u.refs)), maps.Keys(u.now.Refs())))))
}

func (u *undo) stashTop() string {
	if len(u.stash) > 0 {
		return u.stash[len(u.stash)-1].New
	}
	if present := u.now.Refs()[gitdir.Stash]; !gitgraph.IsID(present) {
		return present
	}
	return ""
}
