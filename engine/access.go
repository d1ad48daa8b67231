package engine

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"parallax/ipc"
)

// sessionCalls are all that a session's token opens. Any other call is the owner's.
var sessionCalls = []string{
	ipc.Shield_Propose_FullMethodName, ipc.Shield_Begin_FullMethodName, ipc.Shield_Report_FullMethodName,
	ipc.Shield_Turn_FullMethodName, ipc.Shield_Judge_FullMethodName, ipc.Shield_FlushMemory_FullMethodName, ipc.Shield_Screen_FullMethodName,
	ipc.Chat_Work_FullMethodName,
	// session_history.go narrows these.
	ipc.Engine_Log_FullMethodName, ipc.Engine_Diff_FullMethodName, ipc.Engine_Mark_FullMethodName, ipc.Engine_Undo_FullMethodName,
}

// recordedCalls are those of them that would leave a trace.
var recordedCalls = []string{ipc.Engine_Mark_FullMethodName, ipc.Engine_Undo_FullMethodName}

var errNoToken = &ipc.Error{Code: codes.Unauthenticated, Message: "the token is missing or wrong", Hint: "a session's token ends with the session"}

// admit comes before every call of every service.
func (s *server) admit(ctx context.Context) error {
	if s.owner.Admits(ctx) {
		return nil
	}
	call, _ := grpc.Method(ctx)
	switch session := s.sessionOf(ctx); {
	case call == ipc.Chat_Converse_FullMethodName && s.chatOf(ctx) != nil:
		return nil
	case session == "":
		return errNoToken
	case slices.Contains(recordedCalls, call) && s.daemon.pipeline.OffRecord(session):
		return s.overreach(ctx, session, "a session that is off the record cannot add to history")
	case slices.Contains(sessionCalls, call):
		return nil
	default:
		return s.overreach(ctx, session, "only the owner may call "+call)
	}
}

func (s *server) sessionOf(ctx context.Context) string {
	if s.daemon == nil {
		return ""
	}
	return s.daemon.pipeline.SessionOf(ipc.Presented(ctx))
}

// actingAs returns the session that a call speaks for: the token's, or for the owner the one named.
func (s *server) actingAs(ctx context.Context, named string) (string, error) {
	switch own := s.sessionOf(ctx); {
	case s.owner.Admits(ctx) && named == "":
		return "", &ipc.Error{Code: codes.InvalidArgument, Message: "the request names no session", Hint: "open one, and name it or use its token"}
	case s.owner.Admits(ctx):
		return named, nil
	case own == "":
		return "", errNoToken
	case named == "" || named == own:
		return own, nil
	default:
		return "", s.overreach(ctx, own, fmt.Sprintf("the token of session %s cannot speak for %.80q", own, named))
	}
}

func (s *server) overreach(ctx context.Context, session, message string) error {
	call, _ := grpc.Method(ctx)
	_ = s.use(func() error { // a closing engine records nothing more
		s.daemon.pipeline.Overreached(session, call)
		return nil
	})
	return &ipc.Error{Code: codes.PermissionDenied, Message: message, Hint: "tell the user what you need, and why"}
}
