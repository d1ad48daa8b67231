package gitmerge

import (
	"path"
	"slices"
	"strings"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/gitgraph"
)

// Objects only come. No file that the main tree has is replaced.

type objects struct {
	present, added, old *gitgraph.Store // of now, the tip and the base
	tips                []string        // of now, which has all that they lead to
	borrows             bool
	done                map[string]bool
}

func (m *merge) openObjects() {
	m.objects = objects{
		present: m.now.Objects(), added: m.tip.Objects(), old: m.base.Objects(),
		tips: gitdir.Tips(m.now.Refs(), m.now.Stash()), borrows: m.now.Borrows(),
	}
	m.graph = m.now.Graph(m.present, m.added, m.old)
}

// bringAdded brings what no ref needs too, such as what was only staged.
func (m *merge) bringAdded(changed []string) {
	for _, name := range changed {
		if !m.tip.Has(name) || m.now.Has(name) {
			continue
		}
		member, isObject := strings.CutPrefix(name, "objects/")
		isLoose := gitgraph.IsID(strings.Replace(member, "/", "", 1)) && len(path.Dir(member)) == 2
		isPack := path.Dir(member) == "pack" && path.Ext(member) == ".pack" && gitdir.PartOf(name) == gitdir.Stored && m.tip.Has(strings.TrimSuffix(name, "pack")+"idx")
		isLarge := strings.HasPrefix(name, "lfs/objects/") && gitgraph.IsID(path.Base(name))
		if isObject && (isLoose || isPack) && !m.present.Covers(m.added, member) {
			m.bring(m.tip, name) // a ref that misses it says so
		} else if isLarge && !m.bring(m.tip, name) {
			m.Problems = append(m.Problems, name+" does not arrive, as it cannot be read or has no place")
		}
	}
}

func (m *merge) bring(from *gitdir.Repo, name string) (ok bool) {
	if _, wanted := m.Copies[name]; wanted {
		return true
	}
	names, ok := from.Companions(name)
	if !ok || !m.hasRoom(name) {
		return false
	}
	for _, name := range names {
		if !m.now.Has(name) {
			m.Copies[name] = from.State(name)
		}
	}
	return true
}

// hasRoom reports whether a file can be put at name without replacing a symlink or a file on the way.
func (m *merge) hasRoom(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if m.now.Has(dir) && !m.now.IsDir(dir) {
			return false
		}
	}
	return true
}

// secure reports whether the main tree is to have an object and all that it leads to. It brings
// what is missing of that, also what was pruned here after the tip had parted.
func (m *merge) secure(id string) bool {
	if m.done == nil {
		m.done = m.graph.Trees(m.now.Refs().Head(""))
	}
	return gitgraph.IsID(id) && m.graph.Needs(id, m.tips, m.done, m.provide)
}

func (m *merge) provide(id string) bool {
	if m.present.Has(id) {
		return true
	}
	if name, file := m.graph.Made(id); file != nil && !m.added.Has(id) {
		m.Writes["objects/"+name] = file
		return m.hasRoom("objects/" + name)
	}
	if holders := m.added.Holders(id); holders != nil && m.bring(m.tip, "objects/"+holders[0]) {
		return true
	}
	if holders := m.old.Holders(id); holders != nil {
		return m.bring(m.base, "objects/"+holders[0])
	}
	return m.borrows
}

// isKept reports whether a ref of the main tree, other than one, is to lead to a commit.
func (m *merge) isKept(id, except string) bool {
	var tips []string
	for name, value := range m.refs {
		if name != except && gitgraph.IsID(value) {
			tips = append(tips, value)
		}
	}
	slices.Sort(tips)
	return m.graph.IsCommit(id) && len(m.graph.Only([]string{id}, tips)) == 0
}
