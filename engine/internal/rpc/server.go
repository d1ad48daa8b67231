// Package rpc owns the gRPC API: who may make which call, and the services that turn each call
// into work of the packages below, and its result into messages.
package rpc

import (
	"context"
	"crypto/subtle"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"parallax/cow"
	"parallax/engine/internal/actor"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/attach"
	"parallax/engine/internal/branches"
	"parallax/engine/internal/mount"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/sandbox"
	"parallax/engine/internal/shielding"
	"parallax/engine/internal/workspace"
	"parallax/ipc"
)

// maxRequest bounds an intent, with the contents that it would write.
const maxRequest = 16 << 20

// A Daemon is what exists only while the workspace is mounted.
type Daemon struct {
	Store      *cow.Store
	Mount      *mount.Mount
	Actors     *actor.Resolver
	Agents     *attach.Agents
	Pipeline   *pipeline.Pipeline
	Shielding  *shielding.Manager
	Sandboxes  *sandbox.Manager
	Since      time.Time
	Version    string
	AllowOther bool
}

// A backend is what every service works on.
type backend struct {
	workspace *workspace.Workspace
	daemon    *Daemon // nil unless mounted
	owner     ipc.Token
}

// mount returns nil for an unmounted workspace, which the methods that are needed there accept.
func (b *backend) mount() *mount.Mount {
	if b.daemon == nil {
		return nil
	}
	return b.daemon.Mount
}

// engineServer is the gRPC service Engine, which has to be one Go value. Its parts share no state.
type engineServer struct {
	ipc.UnsafeEngineServer // so that a call which no part has is an error of the build
	*historyService
	*restoreService
	*storeService
	*branchService
	*auditService
	*configService
	*daemonService
}

// A Server offers the API of one workspace, on any number of listeners.
type Server struct {
	backend *backend
	engine  engineServer
	main    *grpc.Server
}

// New makes the services. For an unmounted workspace, daemon is nil.
func New(w *workspace.Workspace, daemon *Daemon, owner ipc.Token) *Server {
	b := &backend{w, daemon, owner}
	return &Server{backend: b, engine: engineServer{
		historyService: &historyService{b}, restoreService: &restoreService{b}, storeService: &storeService{b},
		branchService: &branchService{b, &branches.Manager{Workspace: w}},
		auditService:  &auditService{backend: b}, configService: &configService{b},
		daemonService: &daemonService{backend: b, stopped: make(chan struct{})},
	}}
}

// HandleWeb names the handler of the call Web. A daemon needs one before Start.
func (s *Server) HandleWeb(handler func(*ipc.WebRequest) (*ipc.WebReply, error)) {
	s.engine.web = handler
}

// Start serves on the main listener until Stop.
func (s *Server) Start(listener net.Listener) { s.main = s.Serve(listener) }

// Serve serves on a further listener, until the caller stops what it returns.
func (s *Server) Serve(listener net.Listener) *grpc.Server { return s.serve(listener, s.backend.admit) }

// serveSession is Serve for the socket of a confined session, which accepts no other token.
func (s *Server) serveSession(listener net.Listener, token ipc.Token) *grpc.Server {
	return s.serve(listener, func(ctx context.Context) error {
		if !token.Admits(ctx) {
			return errNoToken
		}
		return s.backend.admit(ctx)
	})
}

func (s *Server) serve(listener net.Listener, admit func(context.Context) error) *grpc.Server {
	w := s.backend.workspace
	guarded := ipc.Intercept(func(ctx context.Context, call func() error) error {
		if err := admit(ctx); err != nil {
			return err
		}
		_ = w.Use(w.Endpoint.Repair) // a call that needs the state directory fails by itself, and Unmount must not
		return withRoomHint(w, apierror.Explain(call()))
	})
	api := grpc.NewServer(append(guarded, grpc.MaxRecvMsgSize(maxRequest))...)
	ipc.RegisterEngineServer(api, s.engine)
	ipc.RegisterShieldServer(api, &shieldService{backend: s.backend})
	ipc.RegisterSandboxServer(api, &sandboxService{backend: s.backend, serve: s.serveSession})
	ipc.RegisterChatServer(api, &chatService{backend: s.backend})
	go api.Serve(listener) //nolint:errcheck // it ends when the server stops
	return api
}

// withRoomHint improves the hint of an explained error that comes of a full disk.
func withRoomHint(w *workspace.Workspace, err error) error {
	if err == nil {
		return nil
	}
	full := ipc.AsError(err)
	if full.Code != codes.ResourceExhausted || full.Hint != apierror.FreeSomeSpace {
		return err
	}
	_ = w.UseHistory(func(*cow.Store) error { // without it, the hint stays as it is
		err = &ipc.Error{Code: full.Code, Message: full.Message, Hint: w.RoomHint(apierror.FreeSomeSpace)}
		return nil
	})
	return err
}

// KnowsToken reports whether a token is the owner's, or that of an open session.
func (s *Server) KnowsToken(token ipc.Token) bool {
	return subtle.ConstantTimeCompare([]byte(token), []byte(s.backend.owner)) == 1 || s.backend.daemon.Pipeline.Sessions.ByToken(token) != nil
}

// DropIndex frees the index of the audit log, until a call needs it again.
func (s *Server) DropIndex() { s.engine.index.Drop() }

// Stop comes after the workspace has been drained. A waiting Unmount is answered with result. The last
// replies are let out, but a caller who does not read them is not waited for.
func (s *Server) Stop(result error) {
	s.engine.result = result
	close(s.engine.stopped)
	defer time.AfterFunc(time.Second, s.main.Stop).Stop()
	s.main.GracefulStop()
}
