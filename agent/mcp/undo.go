package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"parallax/ipc"
)

type undoInput struct {
	selection
	Hunks     []hunksInput `json:"hunks,omitempty" jsonschema:"only these edits, besides any paths; take them from the diff of the same snapshots"`
	Merge     bool         `json:"merge,omitempty" jsonschema:"write conflict markers where lines were changed again, and do not refuse"`
	FilesOnly bool         `json:"files_only,omitempty" jsonschema:"leave git's branches, index, stash and settings alone"`
	DryRun    bool         `json:"dry_run,omitempty" jsonschema:"only say what would change"`
}

type hunksInput struct {
	Path   string   `json:"path" jsonschema:"the file"`
	Digest string   `json:"digest" jsonschema:"as on the file's first @@ line"`
	Edits  []uint32 `json:"edits" jsonschema:"numbers from its @@ lines; an edit is an unbroken run of - and + lines"`
}

// errNothingNamed keeps a list that came out empty from standing for everything.
var errNothingNamed = errors.New("a list of paths, hunks or edits is empty; to undo all paths, leave out paths and hunks")

func (in undoInput) request(conn Conn) (*ipc.UndoRequest, error) {
	switch {
	case !in.namesSnapshots():
		return nil, errNoID
	case (in.Paths != nil || in.Hunks != nil) && len(in.Paths)+len(in.Hunks) == 0,
		slices.ContainsFunc(in.Hunks, func(h hunksInput) bool { return len(h.Edits) == 0 }):
		return nil, errNothingNamed
	}
	s, err := in.read(conn)
	request := &ipc.UndoRequest{
		Target: s.first, Last: s.last, Since: s.since, Session: s.session, Pathspecs: s.pathspecs,
		Merge: in.Merge, FilesOnly: in.FilesOnly, DryRun: in.DryRun,
	}
	for _, h := range in.Hunks {
		request.Hunks = append(request.Hunks, &ipc.Hunks{Path: []byte(h.Path), Digest: h.Digest, Edits: h.Edits})
	}
	return request, err
}

func undo(ctx context.Context, conn Conn, in undoInput, out *page) error {
	request, err := in.request(conn)
	if err == nil {
		err = needCurrentDaemon(ctx, conn, !in.isOneID() || len(in.Paths)+len(in.Hunks) > 0 || in.Merge || in.FilesOnly)
	}
	if err != nil {
		return err
	}
	var o *ipc.Outcome
	events, err := ipc.Collect(ipc.NewEngineClient(conn).Undo(ctx, request))
	for _, event := range events {
		o = cmp.Or(event.GetOutcome(), o)
	}
	for _, conflict := range o.GetConflicts() {
		out.add(fmt.Sprintf("conflict %q: %s", conflict.Path, conflict.Reason))
	}
	if err != nil && len(o.GetConflicts()) > 0 {
		return &ipc.Error{Message: ipc.AsError(err).Message, Hint: "undo the later snapshot first if it is yours, leave out those paths, or else ask the user"}
	} else if err != nil {
		return err
	}
	return reportUndo(o, in, out)
}

func (in undoInput) subject() string {
	what := "the selected work"
	if in.isOneID() {
		what = fmt.Sprint(in.ID)
	}
	if len(in.Paths)+len(in.Hunks) > 0 {
		return "the named part of " + what
	}
	return what
}

func reportUndo(o *ipc.Outcome, in undoInput, out *page) error {
	counts := fmt.Sprintf("%d restored, %d removed, %d modified", o.GetRestored(), o.GetRemoved(), o.GetModified())
	switch {
	case in.DryRun:
		out.add("Nothing was changed. It would be: " + counts)
	case len(o.GetProblems()) > 0:
		out.add(fmt.Sprintf("Could not undo all of %s: %s", in.subject(), counts))
	case o.GetId() == 0:
		out.add(fmt.Sprintf("Nothing was changed: %s has left nothing to undo.", in.subject()))
	default:
		out.add(fmt.Sprintf("Undid %s: %s", in.subject(), counts))
	}
	list := func(label string, remarks []*ipc.Problem) {
		for _, remark := range remarks {
			out.add(fmt.Sprintf("%s %q: %s", label, remark.Path, remark.Reason))
		}
	}
	list("problem", o.GetProblems())
	list("markers", o.GetMarked())
	list("note", o.GetNotes())
	for _, change := range o.GetChanges() {
		out.add(fmt.Sprintf("%s %q", change.Effect, change.Path))
	}
	if n := len(o.GetProblems()); n > 0 {
		return &ipc.Error{Message: fmt.Sprintf("%d of the paths above cannot be brought back", n), Hint: "tell the user"}
	}
	if n := len(o.GetMarked()); n > 0 && !in.DryRun {
		return &ipc.Error{Message: fmt.Sprintf("%d of the files above now have conflict markers", n), Hint: "edit the lines between <<<<<<< and >>>>>>>"}
	}
	return nil
}
