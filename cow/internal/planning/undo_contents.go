package planning

import (
	"cmp"
	"slices"

	"parallax/cow/internal/past"
	"parallax/cow/internal/tree"
)

const (
	reasonChanged = "was changed"
	reasonTaken   = "is taken by something else"
	reasonAttrs   = "had its mode, owner or attributes changed again"
	reasonUnseen  = "was changed while parallax was not watching"
)

// undoReplacement takes back a save that put a new inode in the place of the old.
func (u *undoer) undoReplacement(r *round, run *run) {
	if run.Want == run.before {
		return // it is back already
	}
	before, after := r.left(run.before), r.left(run.after)
	heir := u.heirOf(run.after, run.last)
	if heir == nil {
		if !u.Same(before, after) {
			u.conflict(run.Entry, "was deleted")
			u.install(run.Entry, before)
		}
		return
	}
	home := run.Entry
	if homes := heir.NamesIn(past.AsWanted); home.Want != heir {
		home = homes[0]
	} else if len(homes) > 1 && heir == run.after { // its other names keep the later work
		u.install(home, before)
		return
	}
	u.revert(home, before, after, r.touched[run.after])
}

// cancelsEdit reports a save that put back what the round had edited, as git does when it leaves
// a branch, in a file that later work has changed. Step by step, the same edit of theirs would go.
func (u *undoer) cancelsEdit(r *round, run *run) bool {
	old, e := run.before, r.editOf[run.before]
	elsewhere := func(place *past.Entry) bool { return place != run.Entry && place.InWorkspace() }
	if e == nil || !run.Want.IsFile() || run.Want == old || slices.ContainsFunc(old.Places, elsewhere) {
		return false
	}
	saved := r.left(run.after)
	return !u.SameContents(run.Want.Wanted(), saved) && u.Same(old.At(e.first), saved)
}

// undoEdit takes back changes to an inode.
func (u *undoer) undoEdit(r *round, e *edit) {
	n := e.file
	namedBefore := func(home *past.Entry) bool {
		return r.runAt[home] == nil && home.InWorkspace() && home.At(e.first) == n
	}
	if r.made(n) && (!n.Exists() || !slices.ContainsFunc(n.Places, namedBefore)) {
		return // its contents have gone back with its name
	}
	before, after := n.At(e.first), n.At(e.last+1)
	if heir := u.heirOf(n, e.last); heir != nil {
		u.revert(heir.NamesIn(past.AsWanted)[0], before, after, e.last)
		return
	}
	i := slices.IndexFunc(n.Places, (*past.Entry).InWorkspace)
	if i < 0 || n.Captures[n.CapturesFrom(e.first)-1].Deleted || u.Same(before, after) {
		return
	}
	u.conflict(n.Places[i], "was deleted")
	u.install(n.Places[i], before)
}

// made reports whether n had no name before the round, as far as the round shows.
func (r *round) made(n *past.Node) bool {
	arrived := false
	for _, e := range n.Places {
		if run := r.runAt[e]; run != nil && run.before == n {
			return false
		} else if run != nil && e.At(run.first) != n {
			arrived = true
		}
	}
	return arrived
}

// install wants s at e. A file that has another name keeps what it is to hold.
func (u *undoer) install(e *past.Entry, s past.State) {
	if e.Want == s.Node || !s.Node.Exists() {
		s.Node.Want = s.Version
	}
	if old := e.Want; old != s.Node {
		u.fill(e, s.Node)
		if old != nil {
			u.standIns[old] = s.Node
		}
	}
}

// revert takes out of the file at home the change from before to after, whose last record is at pos.
func (u *undoer) revert(home *past.Entry, before, after past.State, pos int64) {
	current := home.Want.Wanted()
	result := u.revertContents(home, before, after, pos)
	u.passOnClash(current.Node, result.Node)
	old, made, present := u.AttrsOf(before), u.AttrsOf(after), u.AttrsOf(current)
	// A file of another type, or a lost one, has no attributes to keep.
	if shape := u.AttrsOf(result); shape != nil && old != nil && made != nil && present != nil && old.Type() == present.Type() {
		attrs, ok := revertAttrs(old, made, present)
		attrs.Size = shape.Size
		if !ok {
			u.conflict(home, reasonAttrs, current.Node)
		}
		result.Attrs = old // which is shared, and usually the same
		if !attrs.Equal(old) {
			result.Attrs = new(attrs)
		}
	}
	u.install(home, result)
	if before.Node != result.Node {
		u.standIns[before.Node] = result.Node
	}
}

func (u *undoer) revertContents(home *past.Entry, before, after past.State, pos int64) past.State {
	current := home.Want.Wanted()
	if u.ChangedUnseen(after, pos) {
		u.conflict(home, reasonUnseen, current.Node)
		return before
	}
	if result, ok := u.resolve(current, before, after); ok {
		return result
	}
	switch {
	case current.Node != after.Node && u.SameContents(current, before):
		return current
	case u.SameContents(current, after):
		return before
	case u.SameContents(before, after) || u.SameContents(current, before):
		return current
	}
	return u.revertLines(home, before, after, pos)
}

// revertAttrs takes out of current the changes from before to after, one by one.
// It is not ok if one of them has been changed again. Mtimes never clash.
func revertAttrs(before, after, current *tree.Attrs) (result tree.Attrs, ok bool) {
	result, ok = *current, true
	ok = revertValue(&result.Mode, before.Mode, after.Mode) && ok
	ok = revertValue(&result.UID, before.UID, after.UID) && ok
	ok = revertValue(&result.GID, before.GID, after.GID) && ok
	if current.Mtime == after.Mtime {
		result.Mtime = before.Mtime
	}
	var names []string
	for _, x := range slices.Concat(before.Xattrs, after.Xattrs, current.Xattrs) {
		names = append(names, x.Name)
	}
	result.Xattrs = nil
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		x := current.Xattr(name)
		ok = revertValue(&x, before.Xattr(name), after.Xattr(name)) && ok
		if x.Name != "" {
			result.Xattrs = append(result.Xattrs, x)
		}
	}
	return result, ok
}

func revertValue[T comparable](current *T, before, after T) (ok bool) {
	if before == after {
		return true
	}
	ok = *current == after || *current == before
	*current = before
	return ok
}

// undoDirectory takes back changes to the attributes of dir.
func (u *undoer) undoDirectory(dir *past.Node) {
	if len(dir.Captures) == 0 || !u.Reachable(dir, past.AsWanted) {
		return
	}
	after, until := u.AttrsOf(past.State{Node: dir}), int64(past.Now)
	result := *cmp.Or(after, dir.Captures[0].Attrs)
	for _, c := range dir.Captures {
		switch {
		case !u.mine(c.Snapshot) || after == nil || u.skipped[captureTouch(dir, c)]:
		case u.remade(dir, c.Pos, until):
			if dir.Inode == nil { // theirs has gone again, so ours comes back as it was
				result = *c.Attrs
			}
		default:
			var ok bool
			result, ok = revertAttrs(c.Attrs, after, &result)
			if !ok {
				u.conflict(cmp.Or(append(dir.NamesIn(past.AsWanted), &past.Entry{})...), reasonAttrs)
			}
		}
		after, until = c.Attrs, c.Pos
	}
	if len(u.skipped) > 0 && dir.Inode != nil { // what stays of the work may be why it moved
		result.Mtime = u.AttrsOf(past.State{Node: dir}).Mtime
	}
	dir.Want.Attrs = &result
}

// remade reports whether someone else made dir anew between two positions.
func (u *undoer) remade(dir *past.Node, from, to int64) bool {
	return slices.ContainsFunc(dir.Places, func(e *past.Entry) bool {
		return slices.ContainsFunc(e.Events[e.EventsFrom(to):e.EventsFrom(from)], func(event past.Event) bool {
			return event.After == dir && !dir.Moved && !u.mine(event.Snapshot)
		})
	})
}
