package gitmerge

import (
	"maps"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/past"
)

// An agreement is what the tip has no need to bring: the base, and what earlier merges have brought.
type agreement struct {
	refs    gitdir.Refs
	stashed gitdir.Log
}

// lastAgreement leaves out a merge that cannot be read, whose work then comes again.
func (m *merge) lastAgreement() agreement {
	agreed := agreement{refs: maps.Clone(m.base.Refs())}
	for _, merged := range m.earlier {
		before, after := gitdir.Open(m.now.At(past.At(merged.Start))), gitdir.Open(m.now.At(past.At(merged.End)))
		was, is, stashed := before.Refs(), after.Refs(), after.Stash()
		if before.Err != nil || after.Err != nil {
			continue
		}
		agreed.stashed = append(agreed.stashed, stashed...)
		for _, name := range was.Changed(is) {
			// The commits of HEAD come again with their files.
			isHead := name == "HEAD" || name == gitdir.Target(is["HEAD"])
			if m.tip.Refs()[name] != "" && (merged.HasFiles || !isHead) {
				agreed.refs[name] = m.broughtTo(name, was[name], is[name])
			}
		}
	}
	return agreed
}

// broughtTo returns the commit that the tip had, when a merge moved a ref from old to id.
func (m *merge) broughtTo(name, old, id string) string {
	tip := m.tip.Refs()
	if parents := m.graph.Parents(id); len(parents) == 2 && parents[0] == old && !m.graph.Reaches(tip.Resolve(tip[name]), id) {
		return parents[1]
	}
	return id
}
