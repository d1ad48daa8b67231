package rpc

import (
	"context"
	"fmt"
	"strings"

	"parallax/cow"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/history"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/session"
	"parallax/ipc"
	"parallax/shield"
)

// A chatEngine is the pipeline, for the session of one chat. It implements chat.Engine.
type chatEngine struct {
	backend  *backend
	pipeline *pipeline.Pipeline
	session  *session.Session
}

func (c chatEngine) Level() shield.Level { return c.session.Level() }

func (c chatEngine) Raises(path string) bool { return c.pipeline.Raises(c.session, path) }

func (c chatEngine) WithoutKeys(text string) string { return c.pipeline.Config().WithoutKeys(text) }

func (c chatEngine) Watch(ctx context.Context, tell func(*ipc.Approval) error) error {
	return c.backend.sendApprovals(ctx, c.session, true, tell)
}

func (c chatEngine) Flush(ctx context.Context, flush *ipc.MemoryFlush) (reply *ipc.MemoryReply, err error) {
	err = c.backend.withDaemon(func(*Daemon) (err error) {
		reply, err = remember(ctx, c.pipeline, c.session, flush)
		return err
	})
	return reply, err
}

func (c chatEngine) Turn(prompt string) error {
	return c.backend.workspace.Use(func() error { return c.pipeline.Turn(c.session, prompt) })
}

func (c chatEngine) Screen(ctx context.Context, task *ipc.Task, output string) (warning string, err error) {
	err = c.backend.workspace.Use(func() (err error) {
		warning, err = c.pipeline.Screen(ctx, c.session, task.Tool, shield.Type(task.Intent.Type), output)
		return err
	})
	return warning, err
}

func (c chatEngine) Perform(ctx context.Context, in *ipc.Intent, work func() error) (_ *ipc.ChatOutcome, warning string, err error) {
	outcome := &ipc.ChatOutcome{}
	err = c.backend.workspace.Use(func() error {
		result, err := c.pipeline.Perform(ctx, c.session, intentOf(in), func(*cow.Cause) error { return work() })
		outcome.Verdict, outcome.Error = verdictMessage(result.Ruling), fit.Error(result.Failure)
		if err != nil || result.Snapshot == 0 {
			return err
		}
		if s, err := c.backend.daemon.Store.Index.Snapshot(result.Snapshot); err == nil && s.Created+s.Modified+s.Deleted+s.Renamed > 0 {
			outcome.Snapshot = result.Snapshot
		}
		if loss := history.Loss(c.backend.daemon.Store, c.session, result.Snapshot); loss != nil {
			warning = fmt.Sprintf("This call deleted %d and overwrote %d files that the session had not created. If that was not meant, "+
				"do not rebuild them: \"/chronicle undo %d\" brings them back.", loss.Deleted, loss.Overwritten, loss.Snapshot)
		}
		return nil
	})
	return outcome, strings.TrimSpace(warning + "\n" + c.session.Refusals.Explain()), err
}
