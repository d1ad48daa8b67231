package gitundo

import (
	"maps"
	"slices"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/gitindex"
)

// A restaging is what was staged for a path before a turn.
type restaging struct {
	staged gitindex.Staged
	turn   *turn
}

func (c *checkout) baseIndex() gitindex.Index {
	if c.index == nil {
		c.index = new(c.base.Index(c.name))
	}
	return *c.index
}

func (c *checkout) wanted(name string) gitindex.Staged {
	if r, found := c.restaged[name]; found {
		return r.staged
	}
	return c.baseIndex().At(name)
}

// stages reports whether c is to stage just what index does.
func (c *checkout) stages(index gitindex.Index) bool {
	names := slices.AppendSeq(c.baseIndex().Changed(index), maps.Keys(c.restaged))
	return !slices.ContainsFunc(names, func(name string) bool { return !c.wanted(name).Equal(index.At(name)) })
}

// undoIndex leaves the paths that others have staged since.
func (u *undo) undoIndex(c *checkout, t *turn) {
	if len(t.changed(c.name+"index")) == 0 {
		return
	}
	was, is := t.before.Index(c.name), t.after.Index(c.name)
	for _, name := range was.Changed(is) {
		switch old := was.At(name); {
		case !c.wanted(name).Equal(is.At(name)):
		case u.secureAll(t, old.Objects()):
			c.restaged[name] = restaging{old, t}
		default:
			u.leave("some entries of %s stay, as their old objects are gone", gitdir.Title(c.name+"index"))
		}
	}
}

func (u *undo) writeIndex(c *checkout) {
	changes := map[string]gitindex.Staged{}
	for name, r := range c.restaged {
		if staged, ok := u.besideHead(c, name, r); ok && !staged.Equal(c.baseIndex().At(name)) {
			changes[name] = staged
		}
	}
	if len(changes) > 0 {
		u.Writes[c.name+"index"] = c.baseIndex().With(changes).Bytes(u.now.IDSize())
	}
}

// besideHead returns what to stage for a path. An old entry belongs with the commit that it was
// staged on. If HEAD is to have something else there, the index follows HEAD: the file then
// shows as an ordinary change, and the next commit takes nothing back by surprise.
func (u *undo) besideHead(c *checkout, name string, r restaging) (_ gitindex.Staged, ok bool) {
	oldHead, head := r.turn.before.Refs().Head(c.name), u.refs.Head(c.name)
	if oldHead == head {
		return r.staged, true
	}
	old, errOld := u.graph.Lookup(oldHead, name)
	leaf, err := u.graph.Lookup(head, name)
	if errOld == nil && old == leaf {
		return r.staged, err == nil
	}
	return c.baseIndex().At(name).Holding(name, leaf.Mode, leaf.ID), err == nil
}
