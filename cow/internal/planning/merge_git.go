package planning

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/gitmerge"
	"parallax/cow/internal/past"
	"parallax/cow/internal/tree"
)

// mergeGit merges a git directory by its meaning, which package gitmerge works out.
func (m *merger) mergeGit(dir string) {
	base, tip := m.FolderAt(past.At(m.Pos), dir), m.FolderAt(m.Tip, dir)
	present := base.State(".").Node // wherever it has moved since
	switch {
	case !base.IsDir(".") && tip.IsDir("."):
		present = m.nameFor(dir).Want
	case !present.IsDir() || !m.Reachable(present, past.AsWanted):
		present = m.baseName(dir).Want
	}
	request := gitmerge.Request{Name: m.Name, Path: dir, Base: base, Tip: tip, Now: m.Folder(past.At(past.Now), present), Merges: m.Merges}
	for _, result := range gitmerge.Plan(request) {
		at := path.Join(dir, result.Module)
		for _, note := range result.Notes {
			m.notes = append(m.notes, Problem{at, note})
		}
		for _, problem := range result.Problems {
			m.problems = append(m.problems, Problem{at, problem})
		}
		if len(result.Copies)+len(result.Writes) > 0 {
			if present == nil {
				present = m.dirFor(dir)
			}
			m.addMembers(&unit{git: present}, result, m.attrsLike(tip.State("HEAD")))
		}
	}
}

// addMembers gives new files the attributes of model.
func (m *merger) addMembers(g *unit, result gitmerge.Result, model *tree.Attrs) {
	for _, name := range result.Folders {
		m.reach(g, path.Join(result.Module, name, "any"))
	}
	for _, name := range slices.Sorted(maps.Keys(result.Copies)) {
		file, err := m.Spool(result.Copies[name])
		if m.Err = cmp.Or(m.Err, err); err != nil {
			return
		}
		m.install(m.reach(g, path.Join(result.Module, name)), file)
	}
	for _, name := range slices.Sorted(maps.Keys(result.Writes)) {
		attrs := *model
		if gitdir.PartOf(name) == gitdir.Stored {
			attrs.Mode &^= 0o222
		}
		m.writeMember(m.reach(g, path.Join(result.Module, name)), result.Writes[name], &attrs)
	}
}
