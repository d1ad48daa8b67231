package gitundo

import (
	"path"
	"slices"
	"strings"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/gitgraph"
)

// A source has the objects that there were before a turn.
type source struct {
	*undo
	before *gitdir.Repo
	store  *gitgraph.Store

	pruned   bool     // some may have gone since; if not, the rest is unset
	tips     []string // of the present, which has all that they lead to
	borrows  bool
	verdicts map[string]bool
	done     map[string]bool
}

func (u *undo) sourceOf(t *turn) *source {
	if t.source != nil {
		return t.source
	}
	s := &source{undo: u, before: t.before, store: t.before.Objects()}
	gone := func(name string) bool { return gitdir.PartOf(name) == gitdir.Stored && t.before.Has(name) }
	s.pruned = u.unseen || slices.ContainsFunc(t.before.Changed(u.now.Folder, "objects"), gone)
	if s.pruned {
		s.tips, s.borrows = gitdir.Tips(u.now.Refs(), u.now.Stash()), u.now.Borrows()
		s.verdicts, s.done = map[string]bool{}, map[string]bool{}
	}
	t.source = s
	return s
}

// secure reports whether the repository is to have an object and all that it leads to. It brings
// back what has gone of that, whoever removed it. What is no id needs nothing.
func (s *source) secure(id string) bool {
	if !s.pruned || !gitgraph.IsID(id) {
		return true
	}
	whole, known := s.verdicts[id]
	if !known {
		whole = s.graph.Needs(id, s.tips, s.done, s.provide)
		s.verdicts[id] = whole
	}
	return whole
}

func (s *source) provide(id string) bool {
	if s.present.Has(id) {
		return true
	}
	holders := s.store.Holders(id)
	if holders == nil {
		return s.borrows
	}
	return s.bringBack(s.before, "objects/"+holders[0])
}

// bringBack wants a file as it was in from, if history has it. A pack brings the files that go with it.
func (u *undo) bringBack(from *gitdir.Repo, name string) (ok bool) {
	if _, wanted := u.Objects[name]; wanted {
		return true
	}
	names, ok := from.Companions(name)
	if !ok {
		return false
	}
	for _, name := range names {
		u.Objects[name] = from.State(name)
	}
	return true
}

// undoStored brings back the objects that t deleted or damaged, unless they are in another file now.
// Those that it added stay.
func (u *undo) undoStored(t *turn) {
	for _, name := range slices.Concat(t.changed("objects"), t.changed("lfs")) {
		if gitdir.PartOf(name) == gitdir.Stored && u.lacks(t, name) && !u.bringBack(t.before, name) {
			u.leave("some objects do not come back, as history no longer has them")
		}
	}
}

func (u *undo) lacks(t *turn, name string) bool {
	member, isObject := strings.CutPrefix(name, "objects/")
	switch {
	case !t.before.Has(name):
		return false
	case u.now.Has(name):
		return t.after.Has(name) && len(t.after.Changed(u.now.Folder, name)) == 0
	case !isObject || path.Dir(member) == "info":
		return true
	case path.Dir(member) == "pack" && path.Ext(member) != ".pack":
		return u.now.Has(strings.TrimSuffix(name, path.Ext(name)) + ".pack")
	}
	return !u.present.Covers(u.sourceOf(t).store, member)
}
