package rest

import (
	"context"
	"iter"

	"parallax/ipc"
	"parallax/ipc/apijson"
)

type restoreOptions struct {
	DryRun bool `json:"dry_run,omitempty" doc:"List what would change, and change nothing."`
	Force  bool `json:"force,omitempty" doc:"Go on despite locks, conflicts or a damaged journal."`
}

type rollbackRequest struct {
	Target id             `json:"target"`
	Paths  []apijson.Path `json:"paths,omitempty" doc:"Only these. Leave it out for the whole workspace."`
	restoreOptions
}

func (s *Server) rollback(ctx context.Context, in rollbackRequest) (apijson.Outcome, error) {
	if in.Paths != nil && len(in.Paths) == 0 { // a script's search that found nothing must not mean everything
		return apijson.Outcome{}, invalid(`the field "paths" is empty; leave it out to roll back the whole workspace`)
	}
	request := &ipc.RollbackRequest{Target: uint64(in.Target), Paths: apijson.List(in.Paths, enginePath), DryRun: in.DryRun, Force: in.Force}
	return awaitOutcome(request, ipc.Messages(s.engine.Rollback(ctx, request)), apijson.RollbackOutcome)
}

type undoRequest struct {
	Target  id      `json:"target,omitempty" doc:"With neither this nor session, the latest change by a command."`
	Session *string `json:"session,omitempty"`
	restoreOptions
}

func (s *Server) undo(ctx context.Context, in undoRequest) (apijson.Outcome, error) {
	request := &ipc.UndoRequest{Target: uint64(in.Target), DryRun: in.DryRun, Force: in.Force}
	if in.Session != nil {
		request.Session = *in.Session
		if in.Target != 0 || request.Session == "" {
			return apijson.Outcome{}, invalid("give either a target or the name of a session")
		}
	}
	return awaitOutcome(request, ipc.Messages(s.engine.Undo(ctx, request)), apijson.UndoOutcome)
}

// awaitOutcome skips the progress. If a failure follows the outcome, it carries that
// outcome, which lists the conflicts.
func awaitOutcome[R any](request R, events iter.Seq2[*ipc.RollbackEvent, error], convert func(R, *ipc.Outcome) apijson.Outcome) (apijson.Outcome, error) {
	var outcome *apijson.Outcome
	for event, err := range events {
		if err != nil {
			f := failureOf(err)
			f.Outcome = outcome
			return apijson.Outcome{}, f
		}
		if o := event.GetOutcome(); o != nil {
			outcome = new(convert(request, o))
		}
	}
	return *outcome, nil
}
