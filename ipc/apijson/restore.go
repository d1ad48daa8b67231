package apijson

import "parallax/ipc"

// An Outcome is what a rollback, an undo or a merge did, or would do.
type Outcome struct {
	ID        uint64    `json:"id" doc:"The snapshot that takes it back, or 0 if nothing changed."`
	Target    uint64    `json:"target" doc:"The first of a range. It is 0 for a merge, and for the undo of a session, or of all since a time."`
	DryRun    bool      `json:"dry_run"`
	Restored  int64     `json:"restored"`
	Removed   int64     `json:"removed"`
	Modified  int64     `json:"modified"`
	Changes   []Change  `json:"changes"`
	Problems  []Problem `json:"problems" doc:"Paths that it cannot vouch for."`
	Notes     []Problem `json:"notes" doc:"Paths that it leaves, or reaches, for a reason."`
	Conflicts []Problem `json:"conflicts"`
	TakesBack []Work    `json:"takes_back"`
	Marked    []Problem `json:"marked" doc:"Files that get conflict markers."`
	Plan      string    `json:"plan,omitempty" doc:"A digest of what it does. A request that expects it is refused if it would do anything else."`
}

// Hunks are some of the edits in the patch of one file.
type Hunks struct {
	Path   Path     `json:"path"`
	Digest string   `json:"digest" doc:"That of the file's patch, in the diff of the same work."`
	Edits  []uint32 `json:"edits" doc:"An edit is an unbroken run of - and + lines, and the first in the patch is 0."`
}

// Message converts hunks that came with a request.
func (h Hunks) Message() *ipc.Hunks {
	return &ipc.Hunks{Path: []byte(h.Path), Digest: h.Digest, Edits: h.Edits}
}

// A Change is what happens to one path.
type Change struct {
	Path      Path   `json:"path"`
	Effect    string `json:"effect" jsonschema:"enum=restored,enum=removed,enum=modified"`
	Directory bool   `json:"directory,omitempty"`
	Entries   int64  `json:"entries,omitempty" doc:"How many lie below a directory that comes or goes."`
}

// A Problem is a path with a remark on it.
type Problem struct {
	Path     Path   `json:"path"`
	Reason   string `json:"reason"`
	Snapshot uint64 `json:"snapshot,omitempty" doc:"In a conflict, the last snapshot to touch the path."`
}

// Work is the snapshots of one session that are taken back.
type Work struct {
	Session string   `json:"session"`
	Count   int64    `json:"count"`
	Latest  []uint64 `json:"latest" doc:"Up to 20 snapshots, newest first."`
}

// RollbackOutcome converts the answer to a request. A rollback to the present has no target.
func RollbackOutcome(request *ipc.RollbackRequest, m *ipc.Outcome) Outcome {
	if request.Target == ipc.Now {
		return outcomeOf(m, 0, request.DryRun)
	}
	return outcomeOf(m, request.Target, request.DryRun)
}

// UndoOutcome converts the answer to a request, which may have left the target to the engine.
func UndoOutcome(request *ipc.UndoRequest, m *ipc.Outcome) Outcome {
	if request.Target == 0 && request.Last == 0 && request.Since == nil && request.Session == "" && len(m.TakesBack) > 0 {
		return outcomeOf(m, m.TakesBack[0].Latest[0].Id, request.DryRun)
	}
	return outcomeOf(m, request.Target, request.DryRun)
}

func outcomeOf(m *ipc.Outcome, target uint64, dryRun bool) Outcome {
	return Outcome{
		ID: m.Id, Target: target, DryRun: dryRun, Restored: m.Restored, Removed: m.Removed, Modified: m.Modified,
		Changes: List(m.Changes, changeOf), TakesBack: List(m.TakesBack, workOf),
		Problems: List(m.Problems, problemOf), Notes: List(m.Notes, problemOf), Conflicts: List(m.Conflicts, problemOf),
		Marked: List(m.Marked, problemOf), Plan: m.Plan,
	}
}

func changeOf(m *ipc.Change) Change { return Change{Path(m.Path), m.Effect, m.Directory, m.Entries} }

func problemOf(m *ipc.Problem) Problem { return Problem{Path(m.Path), m.Reason, m.Snapshot} }

func workOf(m *ipc.Work) Work { return Work{m.Session, m.Count, List(m.Latest, (*ipc.Snapshot).GetId)} }
