package planning

import (
	"slices"

	"parallax/cow/internal/sqlite"
	"parallax/cow/internal/tree"
)

// A plan is made for the tree as it was pinned, and changes go on meanwhile. It still
// holds if they keep clear of all that it touches: the result is then the same as if it
// had been carried out first.

// Reconcile reports whether the plan holds after these changes. Directories in which
// others have changed names are then to get a fresh mtime, in place of their old one.
func (p *Plan) Reconcile(changes *tree.Changes) bool {
	if p.selection != nil && (p.selection.Whole && len(changes.Mtimes) > 0 || slices.ContainsFunc(changes.Paths, p.selection.Overlaps)) {
		return false
	}
	names := map[tree.Name]bool{}
	for name := range changes.Names {
		names[databaseName(name)] = true
	}
	var holds func(step *Step) bool
	holds = func(step *Step) bool {
		wholly := step.Action != Keep || p.repositories[step.Inode]
		if changes.Inodes[step.Inode] || changes.Inodes[step.Was] || changes.Above[step.Was] || wholly && changes.Above[step.Inode] {
			return false
		}
		if step.Attrs != nil && changes.Mtimes[step.Inode] {
			step.Attrs.Mtime = fresh
		}
		return !slices.ContainsFunc(step.Children, func(child *Step) bool {
			return names[databaseName(tree.Name{Dir: step.Inode, Base: child.Base})] || !holds(child)
		})
	}
	return holds(p.Root)
}

// databaseName is the same for all the files of a database, which go back together.
func databaseName(name tree.Name) tree.Name {
	name.Base, _ = sqlite.Main(name.Base)
	return name
}
