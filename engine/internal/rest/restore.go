package rest

import (
	"context"

	"parallax/ipc"
)

type manner struct {
	DryRun bool `json:"dry_run,omitempty" doc:"List what would change, and change nothing."`
	Force  bool `json:"force,omitempty" doc:"Go on despite locks, conflicts or a damaged journal."`
}

type rollbackRequest struct {
	Target id     `json:"target"`
	Paths  []path `json:"paths,omitempty" doc:"Only these. Leave it out for the whole workspace."`
	manner
}

type undoRequest struct {
	Target  id      `json:"target,omitempty" doc:"With neither this nor session, the latest change by a command."`
	Session *string `json:"session,omitempty"`
	manner
}

type outcome struct {
	ID        uint64    `json:"id" doc:"The snapshot that takes it back, or 0 if nothing changed."`
	Target    uint64    `json:"target" doc:"0 for the undo of a session."`
	DryRun    bool      `json:"dry_run"`
	Restored  int64     `json:"restored"`
	Removed   int64     `json:"removed"`
	Modified  int64     `json:"modified"`
	Changes   []change  `json:"changes"`
	Problems  []problem `json:"problems" doc:"Paths that it cannot vouch for."`
	Notes     []problem `json:"notes" doc:"Paths that it leaves, or reaches, for a reason."`
	Conflicts []problem `json:"conflicts"`
	TakesBack []work    `json:"takes_back"`
}

type change struct {
	Path      path   `json:"path"`
	Effect    string `json:"effect" enum:"restored removed modified"`
	Directory bool   `json:"directory,omitempty"`
	Entries   int64  `json:"entries,omitempty" doc:"Below a directory that comes or goes."`
}

type problem struct {
	Path     path   `json:"path"`
	Reason   string `json:"reason"`
	Snapshot uint64 `json:"snapshot,omitempty" doc:"Of a conflict: the last to touch the path."`
}

type work struct {
	Session string   `json:"session"`
	Count   int64    `json:"count"`
	Latest  []uint64 `json:"latest" doc:"Up to 20 snapshots, newest first."`
}

func (s *Server) rollback(ctx context.Context, in rollbackRequest) (outcome, error) {
	if in.Paths != nil && len(in.Paths) == 0 { // a script's search that found nothing must not mean everything
		return outcome{}, invalid(`the field "paths" is empty; leave it out to roll back the whole workspace`)
	}
	o, err := lastOf(collect(s.engine.Rollback(ctx, &ipc.RollbackRequest{
		Target: uint64(in.Target), Paths: convert(in.Paths, path.bytes), DryRun: in.DryRun, Force: in.Force,
	})))
	return conclude(o, uint64(in.Target), in.manner, err)
}

func (s *Server) undo(ctx context.Context, in undoRequest) (outcome, error) {
	request := &ipc.UndoRequest{Target: uint64(in.Target), DryRun: in.DryRun, Force: in.Force}
	if in.Session != nil {
		request.Session = *in.Session
		if in.Target != 0 || request.Session == "" {
			return outcome{}, invalid("give either a target or the name of a session")
		}
	}
	o, err := lastOf(collect(s.engine.Undo(ctx, request)))
	target := request.Target
	if in.Session == nil && len(o.GetTakesBack()) > 0 {
		target = o.TakesBack[0].Latest[0].Id
	}
	return conclude(o, target, in.manner, err)
}

func lastOf(events []*ipc.RollbackEvent, err error) (*ipc.Outcome, error) {
	if len(events) == 0 {
		return nil, err
	}
	return events[len(events)-1].GetOutcome(), err
}

// conclude keeps the outcome of a refusal, which lists the conflicts.
func conclude(o *ipc.Outcome, target uint64, how manner, err error) (outcome, error) {
	if o == nil {
		return outcome{}, err
	}
	problemOf := func(p *ipc.Problem) problem { return problem{path(p.Path), p.Reason, p.Snapshot} }
	result := outcome{
		o.Id, target, how.DryRun, o.Restored, o.Removed, o.Modified,
		convert(o.Changes, func(c *ipc.Change) change { return change{path(c.Path), c.Effect, c.Directory, c.Entries} }),
		convert(o.Problems, problemOf), convert(o.Notes, problemOf), convert(o.Conflicts, problemOf),
		convert(o.TakesBack, func(w *ipc.Work) work { return work{w.Session, w.Count, convert(w.Latest, (*ipc.Snapshot).GetId)} }),
	}
	if err == nil {
		return result, nil
	}
	refusal := failureOf(err)
	refusal.Outcome = &result
	return outcome{}, refusal
}
