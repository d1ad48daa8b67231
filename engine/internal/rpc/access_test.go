package rpc

import (
	"slices"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/proto"

	"parallax/engine/internal/mount"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/sandbox"
	"parallax/engine/internal/session"
	"parallax/engine/internal/shielding"
	"parallax/engine/internal/workspace"
	"parallax/engine/internal/workspace/workspacetest"
	"parallax/ipc"
)

// A testServer is a daemon without its mount.
type testServer struct {
	*Daemon
	t         *testing.T
	workspace *workspace.Workspace
	api       *Server
}

func newTestServer(t *testing.T) testServer {
	w, store := workspacetest.Open(t)
	d := &Daemon{Store: store, Mount: mount.New(w, nil), Sandboxes: &sandbox.Manager{}}
	d.Pipeline = pipeline.New(pipeline.Options{Log: w.Log, History: store, Digest: w.State.Digest})
	var err error
	d.Shielding, err = shielding.Start(shielding.Options{Workspace: w, Mount: d.Mount, Pipeline: d.Pipeline})
	workspacetest.Must(t, err)
	t.Cleanup(func() {
		w.Drain()
		d.Shielding.Close()
		workspacetest.Must(t, d.Pipeline.Close())
	})
	return testServer{d, t, w, New(w, d, ipc.NewToken())}
}

func (s testServer) open(name string, options session.Options) *session.Session {
	opened, err := s.Pipeline.Sessions.Open(name, options)
	workspacetest.Must(s.t, err)
	return opened
}

// dial connects with a token, to the main socket or to that of a session.
func (s testServer) dial(token ipc.Token, socketOf *session.Session) *grpc.ClientConn {
	listener := bufconn.Listen(64 << 10)
	if socketOf == nil {
		s.t.Cleanup(s.api.Serve(listener).Stop)
	} else {
		s.t.Cleanup(s.api.serveSession(listener, socketOf.Token).Stop)
	}
	conn, err := ipc.DialWith(token, listener.DialContext)
	workspacetest.Must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// expect makes a call of any kind, and checks the code of its first reply.
func (s testServer) expect(want codes.Code, conn *grpc.ClientConn, method string, request proto.Message) {
	s.t.Helper()
	stream, err := conn.NewStream(s.t.Context(), &grpc.StreamDesc{ServerStreams: true}, method)
	workspacetest.Must(s.t, err)
	_ = stream.SendMsg(request) // a refusal shows in the reply
	if err := stream.RecvMsg(&ipc.TurnReply{}); status.Code(err) != want {
		s.t.Errorf("%s with %v gave %v, want %s", method, request, err, want)
	}
}

func TestATokenOpensOnlyItsOwnCalls(t *testing.T) {
	s := newTestServer(t)
	agent, stranger := s.dial(s.open("agent", session.Options{}).Token, nil), s.dial(ipc.NewToken(), nil)
	denied := 0
	services := s.api.Serve(bufconn.Listen(1))
	defer services.Stop()
	for service, info := range services.GetServiceInfo() {
		for _, m := range info.Methods {
			method := "/" + service + "/" + m.Name
			s.expect(codes.Unauthenticated, stranger, method, &ipc.TurnRequest{})
			if !slices.Contains(sessionCalls, method) {
				denied++
				s.expect(codes.PermissionDenied, agent, method, &ipc.TurnRequest{})
				s.expect(codes.PermissionDenied, agent, method, &ipc.TurnRequest{})
			}
		}
	}
	if entries := workspacetest.Entries(t, s.workspace, "session.refused"); denied == 0 || len(entries) != denied {
		t.Errorf("%d calls were denied, and the log has %q", denied, entries)
	}
}

func TestWhoMaySpeakForASession(t *testing.T) {
	const turn = ipc.Shield_Turn_FullMethodName
	s := newTestServer(t)
	a, hidden := s.open("a", session.Options{}), s.open("hidden", session.Options{OffRecord: true})
	owner, agent := s.dial(s.api.backend.owner, nil), s.dial(a.Token, nil)
	s.expect(codes.OK, owner, turn, &ipc.TurnRequest{Session: "a"})
	s.expect(codes.InvalidArgument, owner, turn, &ipc.TurnRequest{})
	s.expect(codes.NotFound, owner, turn, &ipc.TurnRequest{Session: "unknown"})
	s.expect(codes.OK, agent, turn, &ipc.TurnRequest{})
	s.expect(codes.PermissionDenied, agent, turn, &ipc.TurnRequest{Session: "hidden"})
	s.expect(codes.PermissionDenied, agent, ipc.Engine_Undo_FullMethodName, &ipc.UndoRequest{Session: "hidden"})
	s.expect(codes.PermissionDenied, agent, ipc.Engine_Undo_FullMethodName, &ipc.UndoRequest{Session: "a", Force: true})
	s.expect(codes.PermissionDenied, s.dial(hidden.Token, nil), ipc.Engine_Mark_FullMethodName, &ipc.MarkRequest{})

	s.expect(codes.OK, s.dial(a.Token, a), turn, &ipc.TurnRequest{})
	s.expect(codes.Unauthenticated, s.dial(s.api.backend.owner, a), turn, &ipc.TurnRequest{Session: "a"})
	workspacetest.Must(t, s.Pipeline.EndSession(a, "done"))
	s.expect(codes.Unauthenticated, agent, turn, &ipc.TurnRequest{})
}
