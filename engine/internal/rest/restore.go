package rest

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"parallax/ipc"
	"parallax/ipc/apijson"
)

type restoreOptions struct {
	DryRun bool    `json:"dry_run,omitempty" doc:"List what would change, and change nothing."`
	Force  bool    `json:"force,omitempty" doc:"Go on despite locks, conflicts or a damaged journal."`
	Expect *string `json:"expect,omitempty" doc:"The plan of a dry run. If it would now do anything else, nothing changes, and the answer is a 409 with the new outcome."`
}

// plan refuses an empty one, with which the engine would check nothing.
func (o restoreOptions) plan() (string, error) {
	switch {
	case o.Expect == nil:
		return "", nil
	case *o.Expect == "":
		return "", invalid(`the field "expect" is empty; give the plan of a dry run, or leave it out`)
	}
	return *o.Expect, nil
}

// notEmpty keeps a script's search that found nothing from meaning everything.
func notEmpty[T any](name string, list []T) error {
	if list != nil && len(list) == 0 {
		return invalid("the field %q is empty; leave it out to mean everything", name)
	}
	return nil
}

type rollbackRequest struct {
	Target id             `json:"target"`
	Paths  []apijson.Path `json:"paths,omitempty" doc:"Only these. Leave it out for the whole workspace."`
	restoreOptions
}

func (s *Server) rollback(ctx context.Context, in rollbackRequest) (apijson.Outcome, error) {
	plan, err := in.plan()
	if err = cmp.Or(err, notEmpty("paths", in.Paths)); err != nil {
		return apijson.Outcome{}, err
	}
	request := &ipc.RollbackRequest{Target: uint64(in.Target), Paths: apijson.List(in.Paths, enginePath), DryRun: in.DryRun, Force: in.Force, Expect: plan}
	return awaitOutcome(request, ipc.Messages(s.engine.Rollback(ctx, request)), apijson.RollbackOutcome)
}

// parts are the options that an undo and a merge share.
type parts struct {
	Paths     []apijson.Path  `json:"paths,omitempty" doc:"Only these files and folders, besides any pathspecs and hunks."`
	Pathspecs []apijson.Path  `json:"pathspecs,omitempty" doc:"Only the paths that these match, as in git."`
	Hunks     []apijson.Hunks `json:"hunks,omitempty" doc:"Only these parts of files."`
	Merge     bool            `json:"merge,omitempty" doc:"Write conflict markers where lines were changed again."`
	FilesOnly bool            `json:"files_only,omitempty" doc:"Leave git directories alone."`
}

func (p parts) check() error {
	switch {
	case slices.Contains(p.Paths, ""):
		return invalid(`the field "paths" has the empty path ""`)
	case slices.ContainsFunc(p.Hunks, func(h apijson.Hunks) bool { return len(h.Edits) == 0 }):
		return invalid(`the field "hunks.edits" is empty`)
	}
	return cmp.Or(notEmpty("paths", p.Paths), notEmpty("pathspecs", p.Pathspecs), notEmpty("hunks", p.Hunks))
}

func (p parts) pathspecs() [][]byte { return append(literally(p.Paths...), asGiven(p.Pathspecs)...) }

type undoRequest struct {
	Target  id      `json:"target,omitempty" doc:"With none of target, session and since, the latest change by a command."`
	Last    id      `json:"last,omitempty" doc:"All from target up to this one."`
	Session *string `json:"session,omitempty" doc:"\"last\" is the newest."`
	Since   instant `json:"since,omitempty" doc:"Those that began since this time."`
	parts
	restoreOptions
}

// check refuses whatever would take back more than the caller meant.
func (in undoRequest) check() error {
	switch {
	case in.Session != nil && (*in.Session == "" || in.Target != 0 && in.Last == 0):
		return invalid("give either a target or the name of a session")
	case in.Last != 0 && in.Target == 0:
		return invalid(`the field "last" needs a "target", at which the range begins`)
	case in.Last != 0 && in.Last < in.Target:
		return invalid(`the range ends before it begins; "target" is its older end`)
	}
	return in.parts.check()
}

func (s *Server) undo(ctx context.Context, in undoRequest) (apijson.Outcome, error) {
	plan, err := in.plan()
	if err = cmp.Or(err, in.check()); err != nil {
		return apijson.Outcome{}, err
	}
	request := &ipc.UndoRequest{
		Target: uint64(in.Target), Last: uint64(in.Last), Since: in.Since.at,
		Pathspecs: in.pathspecs(), Hunks: apijson.List(in.Hunks, apijson.Hunks.Message),
		DryRun: in.DryRun, Force: in.Force, Merge: in.Merge, FilesOnly: in.FilesOnly, Expect: plan,
	}
	if in.Session != nil {
		request.Session = *in.Session
	}
	return awaitOutcome(request, ipc.Messages(s.engine.Undo(ctx, request)), apijson.UndoOutcome)
}

// awaitOutcome skips the progress. If a failure follows the outcome, it carries that
// outcome, which lists the conflicts or has the new plan.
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
