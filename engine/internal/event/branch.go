package event

import (
	"parallax/audit"
	"parallax/cow"
)

type branchData struct {
	Name     string `json:"name"`
	Snapshot uint64 `json:"snapshot"`
}

// Branch says what has happened to one.
func Branch(what string, b cow.Branch) audit.Event {
	return audit.Event{Type: "branch." + what, Data: branchData{b.Name, b.Snapshot}}
}

type mergeData struct {
	ID   uint64 `json:"id"`
	Name string `json:"name"`
	partData
	resultData
}

// Merge says what the merge of a branch did.
func Merge(m cow.Merge, o cow.Outcome, failure error) audit.Event {
	data := mergeData{o.ID, m.Branch.Name, partOf(m.Paths, m.Hunks, m.FilesOnly, o), resultOf(m.Force, o, failure)}
	return audit.Event{Type: "branch.merged", Data: data}
}
