package planning

import (
	"maps"
	"path"
	"slices"
	"strings"

	"parallax/cow/internal/past"
)

const noteOverridden = "what was done to it beneath the mount, or while it was not mounted, is taken back too"

// isSelected reports whether a file is in the workspace, under names that the plan covers.
func (p *planner) isSelected(n *past.Node) bool {
	homes := n.NamesIn(past.AsNow)
	return len(homes) > 0 && !slices.ContainsFunc(homes, func(e *past.Entry) bool { return !p.selection.Covers(p.PathOf(e)) })
}

// noteUnseen names the paths that do not come back as they were, since history lacks
// a change to them, and those at which the plan overrides such a change.
func (p *planner) noteUnseen() {
	named := map[string]bool{}
	for _, problem := range p.Problems {
		named[problem.Path] = true
	}
	name := func(path string, reason error) {
		if p.selection.Covers(path) && !named[path] {
			named[path] = true
			p.problem(path, reason.Error())
		}
	}
	for _, m := range p.Doubtful {
		name(m.Path, past.ErrDoubtful)
		if m.Node != nil {
			for _, e := range m.Node.NamesIn(past.AsWanted) {
				name(p.wantedPath(e), past.ErrDoubtful)
			}
		}
	}
	for _, u := range p.unknown {
		name(u.Path, u.Reason)
	}
	for _, path := range p.overridden() {
		if !named[path] {
			p.Notes = append(p.Notes, Problem{path, noteOverridden})
		}
	}
	slices.SortStableFunc(p.Problems, func(a, b Problem) int { return strings.Compare(a.Path, b.Path) })
}

// overrides reports whether a rollback that changes n may take back more than history has.
func (p *planner) overrides(n *past.Node) bool {
	return !p.undoing && len(n.NamesIn(past.AsNow)) > 0 && p.HasUnseenChanges(n)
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
func (v view) wantedPath(e *past.Entry) string {
	if !v.Reachable(e.Dir, past.AsWanted) {
		return v.PathOf(e)
	}
	if homes := e.Dir.NamesIn(past.AsWanted); e.Dir != v.Root && len(homes) > 0 {
		return path.Join(v.wantedPath(homes[0]), e.Base)
	}
	return e.Base
}

// wantsVanished reports whether a file that went without a record is wanted, and cannot be made again.
func (p *planner) wantsVanished() bool {
	return slices.ContainsFunc(p.Nodes, func(n *past.Node) bool {
		return n.MadeUp && n.IsFile() && p.Fault(n.Wanted()) != nil &&
			slices.ContainsFunc(n.NamesIn(past.AsWanted), func(e *past.Entry) bool { return p.selection.Covers(p.wantedPath(e)) })
	})
}
