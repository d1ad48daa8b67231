package past

import (
	"maps"
	"path"
	"slices"
	"strings"
)

const noteOverridden = "what was done to it beneath the mount, or while it was not mounted, is taken back too"

// strays reports whether a file is in the workspace, under names that the plan covers.
func (p *planner) strays(n *Node) bool {
	homes := n.homes(now)
	return len(homes) > 0 && !slices.ContainsFunc(homes, func(e *entry) bool { return !p.selection.covers(p.pathOf(e)) })
}

// noteUnseen names the paths that do not come back as they were, since history lacks
// a change to them, and those at which the plan overrides such a change.
func (p *planner) noteUnseen() {
	named := map[string]bool{}
	for _, problem := range p.Problems {
		named[problem.Path] = true
	}
	name := func(path string, reason error) {
		if p.selection.covers(path) && !named[path] {
			named[path] = true
			p.problem(path, reason.Error())
		}
	}
	for _, m := range p.doubtful {
		name(m.path, ErrDoubtful)
		if m.node != nil {
			for _, e := range m.node.homes(want) {
				name(p.wantedPath(e), ErrDoubtful)
			}
		}
	}
	for _, lapse := range p.lapses {
		name(lapse.path, lapse.reason)
	}
	for _, path := range p.overridden() {
		if !named[path] {
			p.Notes = append(p.Notes, Problem{path, noteOverridden})
		}
	}
	slices.SortStableFunc(p.Problems, func(a, b Problem) int { return strings.Compare(a.Path, b.Path) })
}

// overrides reports whether a rollback that changes n may take back more than history has.
func (p *planner) overrides(n *Node) bool {
	return !p.undoing && len(n.homes(now)) > 0 && (len(n.breaks)+len(n.heard) > 0 || n.unseenAt(max(p.earliest, n.madeAt+1)))
}

// overridden lists the files that lose contents which did not come through the mount.
func (p *planner) overridden() []string {
	paths := map[string]bool{}
	for n, path := range p.unrecorded {
		if f := p.files[n]; f == nil || f.contents != nil {
			paths[path] = true
		}
	}
	return slices.Sorted(maps.Keys(paths))
}

// wantedPath names e by the names that its directories are to have, if they are to have any.
func (v *View) wantedPath(e *entry) string {
	if !v.reachable(e.dir, want) {
		return v.pathOf(e)
	}
	if homes := e.dir.homes(want); e.dir != v.root && len(homes) > 0 {
		return path.Join(v.wantedPath(homes[0]), e.base)
	}
	return e.base
}
