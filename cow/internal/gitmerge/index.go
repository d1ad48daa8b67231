package gitmerge

import (
	"errors"
	"strings"

	"parallax/cow/internal/gitgraph"
	"parallax/cow/internal/gitindex"
)

// A restaging takes the changes from one commit to another into the index.
type restaging struct {
	*merge
	index   gitindex.Index
	changes map[string]gitindex.Staged
	clashes []string
}

// follow changes only the entries in which two commits differ.
func (m *merge) follow(from, to string) error {
	r := &restaging{merge: m, index: m.now.Index(""), changes: map[string]gitindex.Staged{}}
	old, errOld := m.graph.Top(from)
	next, errNext := m.graph.Top(to)
	if err := errors.Join(errOld, errNext, r.folder("", old, next)); err != nil {
		return err
	}
	if len(r.changes) > 0 {
		m.Writes["index"] = r.index.With(r.changes).Bytes(m.now.IDSize())
	}
	for _, name := range r.clashes {
		m.note("what is staged for %q stays, and lacks what %s has committed there; add the file again", name, m.name)
	}
	return nil
}

func (r *restaging) folder(dir string, old, next gitgraph.Leaf) error {
	return r.graph.Beside([]gitgraph.Leaf{old, next}, strings.Count(dir, "/"), func(base string, leaves []gitgraph.Leaf) error {
		name, old, next := dir+base, leaves[0], leaves[1]
		if old == next {
			return nil
		}
		r.entry(name, unless(old.IsTree(), old), unless(next.IsTree(), next))
		if len(r.index.At(name+"/")) > 0 { // a sparse index has the folder as one entry
			r.entry(name+"/", unless(!old.IsTree(), old), unless(!next.IsTree(), next))
		} else if old.IsTree() || next.IsTree() {
			return r.folder(name+"/", old, next)
		}
		return nil
	})
}

func unless(condition bool, leaf gitgraph.Leaf) gitgraph.Leaf {
	if condition {
		return gitgraph.Leaf{}
	}
	return leaf
}

// entry merges the change into what the owner has staged, as the next commit would otherwise take it back.
func (r *restaging) entry(name string, old, next gitgraph.Leaf) {
	if old == next {
		return
	}
	staged := r.index.At(name)
	mode, id, settled := staged.Leaf()
	present := gitgraph.Leaf{Mode: mode, ID: id}
	leaf, ok := pick(old, present, next)
	if settled && !ok {
		var err error
		leaf, err = mergeFiles(r.graph, old, present, next)
		ok = err == nil && r.provide(leaf.ID)
	}
	if !settled || !ok {
		r.clashes = append(r.clashes, name)
	} else if leaf != present {
		r.changes[name] = staged.Holding(name, leaf.Mode, leaf.ID)
	}
}
