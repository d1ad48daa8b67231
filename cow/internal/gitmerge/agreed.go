package gitmerge

import (
	"maps"

	"parallax/cow/internal/gitdir"
	"parallax/cow/internal/gitgraph"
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
			lostFiles := !merged.HasFiles && (name == "HEAD" || name == gitdir.Target(is["HEAD"]))
			if id := m.brought(was[name], is[name]); m.stillCounts(name, id, lostFiles) {
				agreed.refs[name] = id
			}
		}
	}
	return agreed
}

// brought returns the commit that the tip had, when a merge moved a ref from old to id.
func (m *merge) brought(old, id string) string {
	if parents := m.graph.Parents(id); len(parents) == 2 && parents[0] == old && !m.added.Has(id) {
		return parents[1]
	}
	return id
}

// stillCounts reports whether id is where a ref goes on from. It is not once the main tree has taken
// it back, so that it is to come again, or both sides have left it behind.
func (m *merge) stillCounts(name, id string, lostFiles bool) bool {
	switch present, tip := m.refs[name], m.tip.Refs()[name]; {
	case tip == "":
		return false
	case present == "" || !gitgraph.IsID(id) || m.graph.Reaches(present, id):
		return true
	default:
		return !lostFiles && !m.graph.Reaches(tip, present) && m.graph.Reaches(tip, id)
	}
}
