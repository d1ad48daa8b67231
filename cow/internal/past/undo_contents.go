package past

import (
	"cmp"
	"slices"

	"parallax/cow/internal/merge"
	"parallax/cow/internal/tree"
)

const reasonUnseen = "was changed while parallax was not watching"

// undoReplacement takes back a save that put a new inode in the place of the old.
func (u *undoer) undoReplacement(r *round, run *run) {
	if run.want == run.before {
		return // it is back already
	}
	before, after := r.left(run.before), r.left(run.after)
	heir := u.heirOf(run.after, run.last)
	if heir == nil {
		if !u.same(before, after) {
			u.conflict(run.entry, "was deleted")
			u.install(run.entry, before)
		}
		return
	}
	home := run.entry
	if homes := heir.homes(want); home.want != heir {
		home = homes[0]
	} else if len(homes) > 1 && heir == run.after { // its other names keep the later work
		u.install(home, before)
		return
	}
	u.revert(home, before, after, r.touched[run.after])
}

// undoEdit takes back changes to an inode.
func (u *undoer) undoEdit(r *round, e *edit) {
	n := e.file
	if r.made(n) && !n.exists() {
		return
	}
	before, after := n.at(e.first), n.at(e.last+1)
	if heir := u.heirOf(n, e.last); heir != nil {
		u.revert(heir.homes(want)[0], before, after, e.last)
		return
	}
	i := slices.IndexFunc(n.places, (*entry).inWorkspace)
	if i < 0 || n.captures[n.capturesFrom(e.first)-1].deleted || u.same(before, after) {
		return
	}
	u.conflict(n.places[i], "was deleted")
	u.install(n.places[i], before)
}

// made reports whether n had no name before the round, as far as the round shows.
func (r *round) made(n *Node) bool {
	arrived := false
	for _, e := range n.places {
		if run := r.runAt[e]; run != nil && run.before == n {
			return false
		} else if run != nil && e.at(run.first) != n {
			arrived = true
		}
	}
	return arrived
}

// install wants s at e. A file that has another name keeps what it is to hold.
func (u *undoer) install(e *entry, s state) {
	if e.want == s.node || !s.node.exists() {
		s.node.want = s.version
	}
	if old := e.want; old != s.node {
		u.fill(e, s.node)
		if old != nil {
			u.standIns[old] = s.node
		}
	}
}

// revert takes out of the file at home the change from before to after, whose last record is at pos.
func (u *undoer) revert(home *entry, before, after state, pos int64) {
	current := home.want.wanted()
	result, clash, culprit := current, "", uint64(0)
	switch {
	case u.changedUnseen(after, pos):
		result, clash = before, reasonUnseen
	case current.node != after.node && u.sameContents(current, before):
	case u.sameContents(current, after):
		result = before
	case u.sameContents(before, after) || u.sameContents(current, before):
	default:
		text, ok := u.merge(merge.Text, after, current, before)
		if !ok {
			clash = "was changed again"
			text, ok = u.merge(merge.Override, after, current, before)
			if ok {
				culprit = u.overridden(home, pos, text)
			}
		}
		result = before
		if ok {
			result = u.withText(current, text)
			result.doubtful = before.doubtful || after.doubtful
		}
	}
	old, made, present := u.attrsOf(before), u.attrsOf(after), u.attrsOf(current)
	// A file of another type, or a lost one, has no attributes to keep.
	if shape := u.attrsOf(result); shape != nil && old != nil && made != nil && present != nil && old.Type() == present.Type() {
		attrs, ok := revertAttrs(old, made, present)
		attrs.Size = shape.Size
		if !ok {
			clash = cmp.Or(clash, "had its mode, owner or attributes changed again")
		}
		result.attrs = &attrs
	}
	if culprit != 0 {
		u.conflicts = append(u.conflicts, Conflict{Path: u.pathOf(home), Reason: clash, Snapshot: culprit})
	} else if clash != "" {
		u.conflict(home, clash, current.node)
	}
	u.install(home, result)
	if before.node != result.node {
		u.standIns[before.node] = result.node
	}
}

func (u *undoer) merge(how func(base, ours, theirs []byte) ([]byte, bool), base, ours, theirs state) ([]byte, bool) {
	var texts [3][]byte
	for i, s := range []state{base, ours, theirs} {
		var ok bool
		texts[i], ok = u.text(s, merge.MaxSize)
		if !ok {
			return nil, false
		}
	}
	return how(texts[0], texts[1], texts[2])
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
func (u *undoer) undoDirectory(dir *Node) {
	if len(dir.captures) == 0 || !u.reachable(dir, want) {
		return
	}
	after, until := u.attrsOf(state{node: dir}), int64(Now)
	result := *cmp.Or(after, dir.captures[0].attrs)
	for _, c := range dir.captures {
		switch {
		case !u.mine(c.snapshot) || after == nil:
		case u.remade(dir, c.pos, until):
			if dir.Inode == nil { // theirs has gone again, so ours comes back as it was
				result = *c.attrs
			}
		default:
			var ok bool
			result, ok = revertAttrs(c.attrs, after, &result)
			if !ok {
				u.conflict(cmp.Or(append(dir.homes(want), &entry{})...), "had its mode, owner or attributes changed again")
			}
		}
		after, until = c.attrs, c.pos
	}
	dir.want.attrs = &result
}

// remade reports whether someone else made dir anew between two positions.
func (u *undoer) remade(dir *Node, from, to int64) bool {
	return slices.ContainsFunc(dir.places, func(e *entry) bool {
		return slices.ContainsFunc(e.events[e.eventsFrom(to):e.eventsFrom(from)], func(event event) bool {
			return event.after == dir && !dir.moved && !u.mine(event.snapshot)
		})
	})
}
