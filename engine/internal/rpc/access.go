package rpc

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/session"
	"parallax/ipc"
)

// sessionCalls are all that a session's token opens. Any other call is the owner's.
var sessionCalls = []string{
	ipc.Shield_Propose_FullMethodName, ipc.Shield_Begin_FullMethodName, ipc.Shield_Report_FullMethodName,
	ipc.Shield_Turn_FullMethodName, ipc.Shield_Judge_FullMethodName, ipc.Shield_FlushMemory_FullMethodName, ipc.Shield_Screen_FullMethodName,
	ipc.Chat_Work_FullMethodName,
	// The handlers of these keep a session to what is its own.
	ipc.Engine_Log_FullMethodName, ipc.Engine_Diff_FullMethodName, ipc.Engine_Mark_FullMethodName, ipc.Engine_Undo_FullMethodName,
}

// recordedCalls are those of them that would leave a trace.
var recordedCalls = []string{ipc.Engine_Mark_FullMethodName, ipc.Engine_Undo_FullMethodName}

var errNoToken = &ipc.Error{Code: codes.Unauthenticated, Message: "the token is missing or wrong", Hint: "a session's token ends with the session"}

// admit comes before every call of every service.
func (b *backend) admit(ctx context.Context) error {
	if b.owner.Admits(ctx) {
		return nil
	}
	call, _ := grpc.Method(ctx)
	if call == ipc.Chat_Converse_FullMethodName && b.daemon != nil && b.daemon.Sandboxes.ChatOf(ctx) != nil {
		return nil
	}
	switch s, err := b.caller(ctx); {
	case err != nil:
		return err
	case slices.Contains(recordedCalls, call) && s.OffRecord:
		return b.deny(ctx, s, "a session that is off the record cannot add to history")
	case !slices.Contains(sessionCalls, call):
		return b.deny(ctx, s, "only the owner may call "+call)
	}
	return nil
}

// caller returns the session whose token came with a call, or nil for the owner's.
func (b *backend) caller(ctx context.Context) (*session.Session, error) {
	if b.owner.Admits(ctx) {
		return nil, nil
	}
	if b.daemon != nil {
		if s := b.daemon.Pipeline.Sessions.ByToken(ipc.Presented(ctx)); s != nil {
			return s, nil
		}
	}
	return nil, errNoToken
}

type callData struct {
	Call string `json:"call"`
}

// deny refuses a session a call, and records the first time that it does.
func (b *backend) deny(ctx context.Context, s *session.Session, message string) error {
	call, _ := grpc.Method(ctx)
	_ = b.workspace.Use(func() error { return s.NoteOnce("session.refused", callData{call}) }) // it is refused either way
	return &ipc.Error{Code: codes.PermissionDenied, Message: message, Hint: "tell the user what you need, and why"}
}

// withDaemon is Workspace.Use, for work that needs the workspace mounted.
func (b *backend) withDaemon(work func(*Daemon) error) error {
	if b.daemon == nil {
		return apierror.Failure(`"parallax mount" protects it`, "%s is not mounted, so it has no sessions and no requests", b.workspace.Dir.Path())
	}
	return b.workspace.Use(func() error {
		if err := b.daemon.Shielding.FollowMove(); err != nil {
			return err
		}
		return work(b.daemon)
	})
}

// asSession is withDaemon, for the session that a call speaks for: the token's, or for the owner the one named.
func (b *backend) asSession(ctx context.Context, named string, work func(*pipeline.Pipeline, *session.Session) error) error {
	s, err := b.caller(ctx)
	switch {
	case err != nil:
		return err
	case s == nil && named == "":
		return &ipc.Error{Code: codes.InvalidArgument, Message: "the request names no session", Hint: "open one, and name it or use its token"}
	case s != nil && named != "" && named != s.Name:
		return b.deny(ctx, s, fmt.Sprintf("the token of session %s cannot speak for %.80q", s.Name, named))
	}
	return b.withDaemon(func(d *Daemon) error {
		if s == nil {
			if s, err = d.Pipeline.Sessions.Get(named); err != nil {
				return err
			}
		}
		return work(d.Pipeline, s)
	})
}
