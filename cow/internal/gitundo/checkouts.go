package gitundo

import (
	"maps"
	"path"
	"slices"
	"strings"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/gitindex"
)

// A checkout is the main worktree or a linked one, as it is to be.
type checkout struct {
	name      string
	base      *gitdir.Repo // the present, or the last that had a worktree which comes back
	operation *gitdir.Repo // has the wanted state of a merge or a rebase
	index     *gitindex.Index
	restaged  map[string]restaging
}

func newCheckout(name string, base *gitdir.Repo) *checkout {
	return &checkout{name: name, base: base, operation: base, restaged: map[string]restaging{}}
}

// lasts reports whether a checkout is to be there, and was at both ends of t.
func (u *undo) lasts(name string, t *turn) bool {
	return u.checkouts[name] != nil && t.before.Has(name+"HEAD") && t.after.Has(name+"HEAD")
}

func (u *undo) lasting(t *turn) (checkouts []*checkout) {
	for _, name := range slices.Sorted(maps.Keys(u.checkouts)) {
		if u.lasts(name, t) {
			checkouts = append(checkouts, u.checkouts[name])
		}
	}
	return checkouts
}

// undoWorktrees takes back the coming and going of linked worktrees, each as a whole.
func (u *undo) undoWorktrees(t *turn) {
	was, is := t.before.Checkouts(), t.after.Checkouts()
	for _, name := range slices.Concat(was, is) {
		switch existed := slices.Contains(was, name); {
		case existed == slices.Contains(is, name):
			continue
		case existed:
			u.restoreWorktree(name, t)
		default:
			u.removeWorktree(name, t)
		}
		u.Worktrees[path.Clean(name)] = u.checkouts[name] != nil
	}
}

func (u *undo) removeWorktree(name string, t *turn) {
	c := u.checkouts[name]
	if c == nil {
		return
	}
	is := t.after.Refs()
	moved := u.refs.Head(name) != is.Head(name) || slices.ContainsFunc(u.refs.Changed(is), func(ref string) bool { return strings.HasPrefix(ref, name) })
	if moved || c.busy(t) || !c.stages(t.after.Index(name)) {
		u.leave("worktree %s stays, as others have committed or worked in it since", path.Base(name))
		return
	}
	delete(u.checkouts, name)
	maps.DeleteFunc(u.refs, func(ref, _ string) bool { return strings.HasPrefix(ref, name) })
	maps.DeleteFunc(u.Rewinds, func(file string, _ int64) bool { return strings.HasPrefix(file, name) })
	u.Rewinds[path.Clean(name)] = t.From
}

func (u *undo) restoreWorktree(name string, t *turn) {
	if u.checkouts[name] != nil {
		if len(t.before.Changed(u.now.Folder, name+"gitdir")) > 0 {
			u.leave("worktree %s does not come back, as another has its name", path.Base(name))
		}
		return
	}
	refs := maps.Clone(t.before.Refs())
	maps.DeleteFunc(refs, func(ref, _ string) bool { return !strings.HasPrefix(ref, name) })
	if !u.secureWorktree(name, refs, t) {
		u.leave("worktree %s does not come back, as its objects are gone", path.Base(name))
		return
	}
	maps.Copy(u.refs, refs)
	u.checkouts[name], u.Rewinds[path.Clean(name)] = newCheckout(name, t.before), t.From
}

func (u *undo) secureWorktree(name string, refs gitdir.Refs, t *turn) bool {
	var ids []string
	for ref, value := range refs {
		ids = append(ids, value)
		for _, m := range t.before.Log(ref) {
			ids = append(ids, m.Old, m.New)
		}
	}
	index := t.before.Index(name)
	for _, file := range index.Changed(gitindex.Index{}) {
		ids = append(ids, index.At(file).Objects()...)
	}
	return u.secureAll(t, ids)
}

func (u *undo) secureAll(t *turn, ids []string) bool {
	return !slices.ContainsFunc(ids, func(id string) bool { return !u.sourceOf(t).secure(id) })
}

// operationChanges lists the files and folders in which the operations of two moments differ.
func (c *checkout) operationChanges(a, b *gitdir.Repo) (names []string) {
	dir := path.Clean(c.name)
	for _, base := range slices.Compact(slices.Sorted(slices.Values(append(a.List(dir), b.List(dir)...)))) {
		name := c.name + base
		if gitdir.PartOf(name) == gitdir.Operation && (a.Has(name) != b.Has(name) || len(a.Changed(b.Folder, name)) > 0) {
			names = append(names, name)
		}
	}
	return names
}

// busy reports whether others have begun or continued a merge or a rebase since t, which is still
// under way. They could not finish it if HEAD, its branch or the index changed beneath them.
func (c *checkout) busy(t *turn) bool {
	return c.operation.Operation(c.name) != "" && len(c.operationChanges(t.after, c.operation)) > 0
}

func (u *undo) leaveBusy(c *checkout, t *turn) {
	if len(t.changed(c.name+"index")) > 0 && len(t.before.Index(c.name).Changed(t.after.Index(c.name))) > 0 {
		u.leave("%s stays, as others are in the middle of a %s", gitdir.Title(c.name+"index"), c.operation.Operation(c.name))
	}
}

// undoOperation ends a merge or a rebase that t began, and resumes one that it ended. That makes
// sense only with HEAD where it was.
func (u *undo) undoOperation(c *checkout, t *turn) {
	changed := c.operationChanges(t.before, t.after)
	if len(changed) == 0 || c.operation.Operation(c.name) != t.after.Operation(c.name) {
		return
	}
	was := t.before.Refs()
	if u.refs[c.name+"HEAD"] != was[c.name+"HEAD"] || u.refs.Head(c.name) != was.Head(c.name) {
		return
	}
	for _, name := range changed {
		u.Rewinds[name] = t.From
	}
	c.operation = t.before
}
