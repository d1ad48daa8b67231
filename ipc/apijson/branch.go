package apijson

import (
	"time"

	"parallax/ipc"
)

// A Branch is a private copy of the workspace.
type Branch struct {
	Name     string    `json:"name"`
	Path     Path      `json:"path" doc:"It is a workspace of its own, and shows the files while it is mounted."`
	Snapshot uint64    `json:"snapshot" doc:"The mark at which it was made."`
	Created  time.Time `json:"created"`
	Dropped  time.Time `json:"dropped,omitzero" doc:"A live one has none."`
	Mounted  bool      `json:"mounted"`
}

// BranchOf converts a branch.
func BranchOf(m *ipc.Branch) Branch {
	b := Branch{Name: m.Name, Path: Path(m.Dir), Snapshot: m.Snapshot, Created: m.Created.AsTime(), Mounted: m.Mounted}
	if m.Dropped != nil {
		b.Dropped = m.Dropped.AsTime()
	}
	return b
}

// MergeOutcome converts the answer to a request. What a merge creates counts as restored, and what it deletes as removed.
func MergeOutcome(request *ipc.MergeRequest, m *ipc.Outcome) Outcome {
	return outcomeOf(m, 0, request.DryRun)
}
