package event

import (
	"parallax/audit"
	"parallax/cow"
	"parallax/engine/internal/fit"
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
	ID        uint64   `json:"id"`
	Name      string   `json:"name"`
	Paths     []string `json:"paths,omitempty"`
	Hunks     []string `json:"hunks,omitempty"`
	FilesOnly bool     `json:"files_only,omitempty"`
	Conflicts int      `json:"conflicts,omitempty"`
	Marked    int      `json:"marked,omitempty"`
	resultData
}

// Merge says what the merge of a branch did.
func Merge(m cow.Merge, o cow.Outcome, failure error) audit.Event {
	data := mergeData{
		ID: o.ID, Name: m.Branch.Name, Paths: fit.List(m.Paths), FilesOnly: m.FilesOnly,
		Conflicts: len(o.Conflicts), Marked: len(o.Marked), resultData: resultOf(m.Force, o, failure),
	}
	for _, hunks := range fit.List(m.Hunks) {
		data.Hunks = append(data.Hunks, hunks.Path)
	}
	return audit.Event{Type: "branch.merged", Data: data}
}
