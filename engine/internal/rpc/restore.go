package rpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"parallax/cow"
	"parallax/engine/internal/actor"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/beneath"
	"parallax/engine/internal/event"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/heap"
	"parallax/engine/internal/history"
	"parallax/engine/internal/proc"
	"parallax/engine/internal/session"
	"parallax/ipc"
)

// restoreService rolls back and undoes.
type restoreService struct{ *backend }

const progressPeriod = 250 * time.Millisecond

type restoreStream = grpc.ServerStreamingServer[ipc.RollbackEvent]

func (s *restoreService) Rollback(request *ipc.RollbackRequest, stream restoreStream) error {
	rollback := cow.Rollback{Target: request.Target, Since: timeOf(request.Since), Paths: strs(request.Paths)}
	words := append([]string{"rollback", strconv.FormatUint(request.Target, 10)}, fit.List(rollback.Paths)...)
	return s.restore(stream, restoreOptions(request, words), undoClash, func(store *cow.Store, options cow.RestoreOptions) (cow.Outcome, error) {
		rollback.Options = options
		return store.Rollback(rollback)
	}, func(outcome cow.Outcome, failure error) error {
		if rollback.Target == cow.Now {
			return nil
		}
		return s.workspace.Log.Record(event.Rollback(rollback, outcome, failure))
	})
}

func (s *restoreService) Undo(request *ipc.UndoRequest, stream restoreStream) error {
	undo, err := s.undoOf(request)
	if err != nil {
		return err
	}
	caller, err := s.caller(stream.Context())
	if err == nil && caller != nil {
		err = s.confineUndo(stream.Context(), caller, request, &undo)
	}
	if err == nil {
		err = history.CheckWork(stream.Context(), s.workspace, undo.Work.Session)
	}
	if err != nil {
		return err
	}
	return s.restore(stream, restoreOptions(request, undoWords(undo)), undoClash, func(store *cow.Store, options cow.RestoreOptions) (cow.Outcome, error) {
		undo.Options = options
		if caller != nil {
			undo.Cause.Session = caller.Name
		}
		if since := undo.Work.Since; !since.IsZero() && undo.Work.Session == "" {
			if _, err := store.History.SnapshotSince(since); err != nil { // it may fall in the middle of a snapshot
				return cow.Outcome{}, err
			}
		}
		return store.Undo(undo)
	}, func(outcome cow.Outcome, failure error) error {
		return s.workspace.Log.Record(event.Undo(undo, outcome, failure))
	})
}

func (s *restoreService) undoOf(request *ipc.UndoRequest) (cow.Undo, error) {
	work, err := s.selectionOf(request.Target, request.Last, request.Since, request.Session)
	undo := cow.Undo{Work: work, Paths: strs(request.Pathspecs), FilesOnly: request.FilesOnly, Merge: request.Merge, Hunks: hunksOf(request.Hunks)}
	switch {
	case !work.IsZero():
	case s.daemon != nil:
		undo.Presence = s.daemon.Actors.Presences()
	default:
		undo.Presence = actor.New().Presences()
	}
	return undo, err
}

func hunksOf(messages []*ipc.Hunks) (all []cow.Hunks) {
	for _, h := range messages {
		hunks := cow.Hunks{Path: string(h.Path), Digest: h.Digest}
		for _, edit := range h.Edits {
			hunks.Edits = append(hunks.Edits, int(edit))
		}
		all = append(all, hunks)
	}
	return all
}

// undoWords spells an undo as a command, for the log.
func undoWords(undo cow.Undo) []string {
	words, work := []string{"undo"}, undo.Work
	add := func(given bool, more ...string) {
		if given {
			words = append(words, more...)
		}
	}
	id := func(id uint64) string {
		if id == 0 || id == cow.Now {
			return ""
		}
		return strconv.FormatUint(id, 10)
	}
	add(work.First != 0 && work.First == work.Last, id(work.First))
	add(work.First != work.Last, id(work.First)+".."+id(work.Last))
	add(!work.Since.IsZero(), "--since", work.Since.Local().Format(time.DateTime))
	add(work.Session != "", "--session", work.Session)
	return append(words, partWords(undo.FilesOnly, undo.Merge, undo.Paths, undo.Hunks)...)
}

// partWords spells the options that an undo and a merge share.
func partWords(filesOnly, markers bool, paths []string, parts []cow.Hunks) (words []string) {
	if filesOnly {
		words = append(words, "--files-only")
	}
	if markers {
		words = append(words, "--merge")
	}
	if len(parts) > 0 {
		words = append(words, "-p")
	}
	paths = slices.Clone(paths)
	for _, hunks := range parts {
		paths = append(paths, hunks.Path)
	}
	if len(paths) > 0 {
		words = slices.Concat(words, []string{"--"}, fit.List(paths))
	}
	return words
}

// confineUndo keeps an undo to the commands of the session that asks for it.
func (s *restoreService) confineUndo(ctx context.Context, caller *session.Session, request *ipc.UndoRequest, undo *cow.Undo) error {
	own := !undo.Work.IsZero() && cmp.Or(undo.Work.Session, caller.Name) == caller.Name
	if id := undo.Work.First; id != 0 && id == undo.Work.Last {
		err := s.workspace.UseHistory(func(store *cow.Store) error {
			target, err := store.Index.Snapshot(id)
			own = own && target.Session == caller.Name && target.Kind == cow.KindCommand
			return err
		})
		if err != nil {
			return err
		}
	} else {
		undo.Work.Session = caller.Name
	}
	if request.Force {
		return s.deny(ctx, caller, "only the owner may force an undo")
	} else if !own {
		return s.deny(ctx, caller, "session "+caller.Name+" may undo only its own commands")
	}
	undo.Vet = func(changes []cow.Change) error { return s.daemon.Pipeline.Guard.CheckUndo(caller, changes) }
	return nil
}

// A restoreRequest is for a rollback or an undo.
type restoreRequest interface {
	GetDryRun() bool
	GetForce() bool
	GetExpect() string
}

func restoreOptions(r restoreRequest, words []string) cow.RestoreOptions {
	return cow.RestoreOptions{DryRun: r.GetDryRun(), Force: r.GetForce(), Expect: r.GetExpect(), Cause: cow.Cause{Command: "parallax " + proc.Quote(words...)}}
}

// restore goes in this order: flush, plan, stop writers, restore, let them go on, and only
// then drop the kernel's caches, which waits for those writers.
func (s *restoreService) restore(stream restoreStream, options cow.RestoreOptions, words clash,
	work func(*cow.Store, cow.RestoreOptions) (cow.Outcome, error), record func(cow.Outcome, error) error,
) error {
	defer heap.Tighten()()
	var done, total atomic.Int64
	options.Progress = func(d, t int) {
		done.Store(int64(d))
		total.Store(int64(t))
	}
	// The work has a goroutine of its own, so that a slow caller cannot hold it up.
	var outcome cow.Outcome
	finished := make(chan error, 1)
	go func() {
		finished <- s.workspace.UseHistory(func(store *cow.Store) error {
			return s.mount().Flushed(func() (err error) {
				options.InUse = func() (map[uint64]string, map[uint64]bool) { return s.filesInUse(store) }
				outcome, err = work(store, options)
				if options.DryRun || err != nil && outcome.ID == 0 {
					return err
				}
				err = errors.Join(err, s.mount().Refresh(outcome.Stale))
				return errors.Join(err, record(outcome, err))
			})
		})
	}()
	for tick := time.Tick(progressPeriod); ; {
		select {
		case <-tick:
			_ = stream.Send(&ipc.RollbackEvent{Event: &ipc.RollbackEvent_Progress{Progress: &ipc.Progress{Done: done.Load(), Total: total.Load()}}})
		case err := <-finished:
			if err != nil && !errors.Is(err, cow.ErrConflict) && !errors.Is(err, cow.ErrUnexpected) {
				return err
			}
			if err := stream.Send(&ipc.RollbackEvent{Event: &ipc.RollbackEvent_Outcome{Outcome: outcomeMessage(outcome)}}); err != nil {
				return err
			}
			return conflictError(err, outcome.Conflicts, words)
		}
	}
}

// filesInUse says which files processes rely on, through the mount or beneath it.
func (s *restoreService) filesInUse(store *cow.Store) (busy map[uint64]string, running map[uint64]bool) {
	backing, _ := store.Files.Root().Identity()
	return beneath.InUse(s.mount().Device(), backing)
}

// A clash says what a conflict is, and what to do about the snapshot that it names.
type clash struct{ cause, hint string }

var (
	undoClash  = clash{cow.ErrConflict.Error(), `see "parallax diff %d", and undo that first`}
	mergeClash = clash{"the project and the branch are in conflict", `"parallax diff %d" shows the project's side`}
)

func conflictError(err error, conflicts []cow.Conflict, words clash) error {
	if err == nil {
		return nil
	}
	refusal := ipc.AsError(apierror.Explain(fmt.Errorf("nothing was changed: %w", err)))
	if !errors.Is(err, cow.ErrConflict) {
		return refusal
	}
	refusal.Message = strings.Replace(refusal.Message, cow.ErrConflict.Error(), words.cause, 1)
	if !slices.ContainsFunc(conflicts, func(c cow.Conflict) bool { return !c.Markable }) {
		refusal.Hint = "--merge writes conflict markers; " + refusal.Hint
	}
	if i := slices.IndexFunc(conflicts, func(c cow.Conflict) bool { return c.Snapshot != 0 }); i >= 0 {
		refusal.Hint = fmt.Sprintf(words.hint, conflicts[i].Snapshot) + "; " + refusal.Hint
	}
	return refusal
}

var effectNames = map[cow.Effect]string{cow.Restored: "restored", cow.Removed: "removed", cow.Modified: "modified"}

func outcomeMessage(o cow.Outcome) *ipc.Outcome {
	message := &ipc.Outcome{
		Id: o.ID, Restored: int64(o.Restored), Removed: int64(o.Removed), Modified: int64(o.Modified),
		Problems: problemMessages(o.Problems), Notes: problemMessages(o.Notes), Marked: problemMessages(o.Marked), Plan: o.Plan,
	}
	for _, c := range o.Changes {
		message.Changes = append(message.Changes, &ipc.Change{Path: []byte(c.Path), Effect: effectNames[c.Effect], Directory: c.IsDir, Entries: int64(c.Entries)})
	}
	for _, c := range o.Conflicts {
		message.Conflicts = append(message.Conflicts, &ipc.Problem{Path: []byte(c.Path), Reason: fit.Text(c.Reason), Snapshot: c.Snapshot})
	}
	authors := map[string]*ipc.Work{}
	for _, snapshot := range o.TakesBack {
		work := authors[snapshot.Session]
		if work == nil {
			work = &ipc.Work{Session: fit.Text(snapshot.Session)}
			authors[snapshot.Session], message.TakesBack = work, append(message.TakesBack, work)
		}
		work.Count++
		if len(work.Latest) < fit.MaxListed {
			work.Latest = append(work.Latest, snapshotMessage(snapshot))
		}
	}
	return message
}

func problemMessages(problems []cow.Problem) (messages []*ipc.Problem) {
	for _, p := range problems {
		messages = append(messages, &ipc.Problem{Path: []byte(p.Path), Reason: fit.Text(p.Reason)})
	}
	return messages
}
