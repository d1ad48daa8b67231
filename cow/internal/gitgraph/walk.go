package gitgraph

import (
	"cmp"
	"math"
	"slices"
)

// A walk goes back through commits, the newest first, and paints those that the excluded ones lead to.
type walk struct {
	*Graph
	queue    []*commit       // the oldest first
	excluded map[string]bool // has every commit that the walk has met
	open     map[string]bool // those in the queue that are not excluded
}

func (w *walk) meet(id string, excluded bool) {
	c := w.commit(id)
	if c == nil {
		return
	}
	if was, met := w.excluded[c.id]; met && (was || !excluded) {
		return
	}
	w.excluded[c.id], w.open[c.id] = excluded, true
	if excluded {
		delete(w.open, c.id)
	}
	i, _ := slices.BinarySearchFunc(w.queue, c, func(a, b *commit) int { return cmp.Compare(a.time, b.time) })
	w.queue = slices.Insert(w.queue, i, c)
}

// Only lists the commits that include leads to and exclude does not, as "git rev-list" would.
// Like git it goes by dates, so that a commit that is older than its parent may make it list too many.
func (g *Graph) Only(include, exclude []string) (ids []string) {
	if len(include) == 0 {
		return nil
	}
	w := &walk{Graph: g, excluded: map[string]bool{}, open: map[string]bool{}}
	for _, id := range exclude {
		w.meet(id, true)
	}
	for _, id := range include {
		w.meet(id, false)
	}
	const skew = 24 * 60 * 60 // between the clocks of committers
	oldest := int64(math.MaxInt64)
	for len(w.queue) > 0 {
		c := w.queue[len(w.queue)-1]
		if len(w.open) == 0 && c.time < oldest-skew {
			break
		}
		w.queue = w.queue[:len(w.queue)-1]
		if w.open[c.id] {
			delete(w.open, c.id)
			ids, oldest = append(ids, c.id), min(oldest, c.time)
		}
		for _, parent := range c.parents {
			w.meet(parent, w.excluded[c.id])
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return w.excluded[id] })
}

// Reaches reports whether the commit id is from, or one of its ancestors. Every commit reaches "".
func (g *Graph) Reaches(from, id string) bool {
	isChild := func(c string) bool { return slices.Contains(g.Parents(c), id) }
	return id == "" || from == id || slices.ContainsFunc(g.Only([]string{from}, []string{id}), isChild)
}

// Fork returns the commit at which two histories part, or "" unless there is just one.
func (g *Graph) Fork(a, b string) string {
	own, parents := map[string]bool{}, []string(nil)
	for _, id := range g.Only([]string{a}, []string{b}) {
		own[id], parents = true, append(parents, g.Parents(id)...)
	}
	slices.Sort(parents)
	shared := slices.DeleteFunc(slices.Compact(parents), func(id string) bool { return own[id] })
	for _, fork := range shared {
		if !slices.ContainsFunc(shared, func(id string) bool { return !g.Reaches(fork, id) }) {
			return fork
		}
	}
	return ""
}

// Trees returns those of a commit, as Needs takes the objects that are done.
func (g *Graph) Trees(id string) map[string]bool {
	n := needs{g, map[string]bool{}, func(string) bool { return true }}
	if c := g.commit(id); c != nil {
		n.below(c.tree, 0)
	}
	return n.done
}

// Needs calls visit for each object that id leads to, until it says no, and reports whether it never
// did. It leaves out the commits that whole leads to, and the objects in done, to which it adds.
func (g *Graph) Needs(id string, whole []string, done map[string]bool, visit func(id string) bool) bool {
	n := needs{g, done, visit}
	ids, o, _ := g.peel(id) // visit hears of one that is missing
	if !n.all(ids) {
		return false
	}
	if o.kind == kindTree {
		return n.below(ids[len(ids)-1], 0)
	}
	for _, id := range g.Only([]string{id}, whole) {
		c := g.commit(id)
		if !n.all(c.parents) || !n.below(c.tree, 0) {
			return false
		}
	}
	return true
}

type needs struct {
	*Graph
	done  map[string]bool // trees, with all below them
	visit func(id string) bool
}

func (n needs) all(ids []string) bool {
	return !slices.ContainsFunc(ids, func(id string) bool { return !n.visit(id) })
}

func (n needs) below(tree string, depth int) bool {
	if n.done[tree] {
		return true
	}
	if depth > maxDepth || !n.visit(tree) {
		return false
	}
	leaves, _ := n.tree(tree) // visit has let it pass, so it lies in another repository
	for _, leaf := range leaves {
		switch leaf.Mode {
		case modeSubmodule:
		case modeTree:
			if !n.below(leaf.ID, depth+1) {
				return false
			}
		default:
			if !n.visit(leaf.ID) {
				return false
			}
		}
	}
	n.done[tree] = true
	return true
}
