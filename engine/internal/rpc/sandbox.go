package rpc

import (
	"context"

	"google.golang.org/grpc"

	"parallax/engine/internal/sandbox"
	"parallax/engine/internal/session"
	"parallax/ipc"
)

// sandboxService is the gRPC service Sandbox, which "parallax run" calls.
type sandboxService struct {
	ipc.UnsafeSandboxServer
	*backend
	serve sandbox.APIServer
}

// OpenSandbox lasts as long as the session, which therefore ends if its "parallax run" is killed.
func (s *sandboxService) OpenSandbox(request *ipc.OpenSandboxRequest, stream grpc.ServerStreamingServer[ipc.SandboxSession]) error {
	var box *sandbox.Sandbox
	var reply *ipc.SandboxSession
	err := s.withDaemon(func(d *Daemon) (err error) {
		box, reply, err = d.Sandboxes.Open(request, s.serve)
		return err
	})
	if box != nil {
		defer box.Abandon()
	}
	if err != nil {
		return err
	}
	if err := stream.Send(reply); err != nil {
		return err
	}
	for {
		select {
		case notice := <-box.Notices():
			if stream.Send(&ipc.SandboxSession{Notice: notice}) == nil {
				continue
			}
		case <-box.Session.Context().Done():
		case <-s.workspace.Closing().Done():
		case <-stream.Context().Done():
		}
		return nil
	}
}

func (s *sandboxService) NameSession(_ context.Context, request *ipc.NameSessionRequest) (*ipc.NameSessionReply, error) {
	reply := &ipc.NameSessionReply{}
	return reply, s.withDaemon(func(d *Daemon) (err error) {
		reply.Name, reply.Count, err = d.Pipeline.Sessions.Names.Next(session.Options{Agent: request.Agent, OffRecord: request.Otr}, request.Least)
		return err
	})
}

// withSandbox is withDaemon, for work on an open confined session.
func (b *backend) withSandbox(name string, work func(*sandbox.Sandbox) error) error {
	return b.withDaemon(func(d *Daemon) error {
		box, err := d.Sandboxes.Get(name)
		if err != nil {
			return err
		}
		return work(box)
	})
}

func (s *sandboxService) Route(_ context.Context, request *ipc.RouteRequest) (reply *ipc.RouteReply, err error) {
	err = s.withSandbox(request.Session, func(box *sandbox.Sandbox) (err error) {
		reply, err = box.Route(request)
		return err
	})
	return reply, err
}

func (s *sandboxService) Attest(_ context.Context, request *ipc.AttestRequest) (*ipc.AttestReply, error) {
	return &ipc.AttestReply{}, s.withSandbox(request.Session, func(box *sandbox.Sandbox) error { return box.Attest(request) })
}

func (s *sandboxService) Reach(_ context.Context, request *ipc.ReachRequest) (*ipc.ReachReply, error) {
	return &ipc.ReachReply{}, s.withSandbox(request.Session, func(box *sandbox.Sandbox) error { return box.Reach(request) })
}

func (s *sandboxService) Interest(_ context.Context, request *ipc.InterestRequest) (reply *ipc.InterestReply, err error) {
	err = s.withSandbox(request.Session, func(box *sandbox.Sandbox) error {
		reply = box.Interest(request)
		return nil
	})
	return reply, err
}

func (s *sandboxService) Start(request *ipc.StartRequest, stream grpc.ServerStreamingServer[ipc.StartReply]) error {
	ctx, cancel := s.workspace.UntilClosing(stream.Context())
	defer cancel()
	var reply *ipc.StartReply
	err := s.withSandbox(request.Session, func(box *sandbox.Sandbox) (err error) {
		// A stream's first message waits for no reader, and if it fails, ctx ends.
		reply, err = box.Start(ctx, request, func(waiting *ipc.StartReply) { _ = stream.Send(waiting) })
		return err
	})
	if err != nil {
		return err
	}
	return stream.Send(reply)
}

func (s *sandboxService) GuardGit(_ context.Context, request *ipc.GuardGitRequest) (reply *ipc.GuardGitReply, err error) {
	err = s.withSandbox(request.Session, func(box *sandbox.Sandbox) (err error) {
		reply, err = box.GuardGit(request)
		return err
	})
	return reply, err
}

func (s *sandboxService) Vouch(_ context.Context, request *ipc.VouchRequest) (*ipc.VouchReply, error) {
	return &ipc.VouchReply{}, s.withSandbox(request.Session, func(box *sandbox.Sandbox) error {
		box.Vouch(request)
		return nil
	})
}

func (s *sandboxService) Consent(_ context.Context, request *ipc.ConsentRequest) (reply *ipc.ConsentReply, err error) {
	err = s.withSandbox(request.Session, func(box *sandbox.Sandbox) (err error) {
		reply, err = box.Consent(request)
		return err
	})
	return reply, err
}

func (s *sandboxService) CloseSandbox(_ context.Context, request *ipc.CloseSandboxRequest) (summary *ipc.SandboxSummary, err error) {
	err = s.withSandbox(request.Session, func(box *sandbox.Sandbox) (err error) {
		summary, err = box.Close(request)
		return err
	})
	return summary, err
}
