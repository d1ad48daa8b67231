package rpc

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/engine/internal/fit"
	"parallax/engine/internal/history"
	"parallax/engine/internal/pipeline"
	"parallax/engine/internal/session"
	"parallax/ipc"
	"parallax/shield"
)

// shieldService is the gRPC service Shield: sessions, their intents, and approvals.
type shieldService struct {
	ipc.UnsafeShieldServer
	*backend
}

func (s *shieldService) OpenSession(_ context.Context, request *ipc.OpenSessionRequest) (reply *ipc.Session, err error) {
	err = s.withDaemon(func(d *Daemon) error {
		opened, err := d.Pipeline.Sessions.Open(request.Name, session.Options{OffRecord: request.Otr})
		if err == nil {
			reply = sessionMessage(opened)
			reply.Token = string(opened.Token)
		}
		return err
	})
	return reply, err
}

func (s *shieldService) Attach(_ context.Context, request *ipc.AttachRequest) (reply *ipc.Session, err error) {
	err = s.withDaemon(func(d *Daemon) error {
		attached, err := d.Agents.Attach(int(request.Pid), request.Agent)
		if err == nil {
			reply = &ipc.Session{Name: attached.Name, Token: string(attached.Token)}
		}
		return err
	})
	return reply, err
}

func (s *shieldService) Sessions(_ *ipc.SessionsRequest, stream grpc.ServerStreamingServer[ipc.Session]) error {
	var all []*session.Session
	err := s.withDaemon(func(d *Daemon) error {
		all = d.Pipeline.Sessions.All()
		return nil
	})
	for i := 0; err == nil && i < len(all); i++ {
		err = stream.Send(sessionMessage(all[i]))
	}
	return err
}

func sessionMessage(s *session.Session) *ipc.Session {
	return &ipc.Session{Name: s.Name, Otr: s.OffRecord, Opened: timestamppb.New(s.Opened)}
}

func (s *shieldService) EndSession(_ context.Context, request *ipc.EndSessionRequest) (*ipc.EndSessionReply, error) {
	return &ipc.EndSessionReply{}, s.withDaemon(func(d *Daemon) error {
		ending, err := d.Pipeline.Sessions.Get(request.Session)
		if err != nil {
			return err
		}
		return d.Pipeline.EndSession(ending, "ended by the owner")
	})
}

func (s *shieldService) Turn(ctx context.Context, request *ipc.TurnRequest) (*ipc.TurnReply, error) {
	return &ipc.TurnReply{}, s.asSession(ctx, request.Session, func(p *pipeline.Pipeline, caller *session.Session) error {
		return p.Turn(caller, request.Prompt)
	})
}

func (s *shieldService) Propose(request *ipc.ProposeRequest, stream grpc.ServerStreamingServer[ipc.Verdict]) error {
	if request.Intent.GetType() == "" {
		return &ipc.Error{Code: codes.InvalidArgument, Message: "the intent has no type", Hint: "give one such as execute_command"}
	}
	ctx, cancel := s.workspace.UntilClosing(stream.Context())
	defer cancel()
	var ruling pipeline.Ruling
	err := s.asSession(ctx, request.Session, func(p *pipeline.Pipeline, caller *session.Session) (err error) {
		ruling, err = p.Propose(ctx, caller, intentOf(request.Intent), request.AgentAsks, func(r pipeline.Ruling) {
			// A stream's first message waits for no reader, and if it fails, ctx ends.
			_ = stream.Send(verdictMessage(r))
		})
		return err
	})
	if err != nil {
		return err
	}
	return stream.Send(verdictMessage(ruling))
}

func (s *shieldService) Begin(ctx context.Context, request *ipc.BeginRequest) (*ipc.BeginReply, error) {
	reply := &ipc.BeginReply{}
	return reply, s.asSession(ctx, request.Session, func(p *pipeline.Pipeline, caller *session.Session) (err error) {
		reply.Snapshot, err = p.Begin(ctx, caller, request.Action, request.Call, intentOf(request.Intent))
		return err
	})
}

func (s *shieldService) Report(ctx context.Context, request *ipc.ReportRequest) (*ipc.ReportReply, error) {
	reply := &ipc.ReportReply{}
	return reply, s.asSession(ctx, request.Session, func(p *pipeline.Pipeline, caller *session.Session) error {
		snapshot, err := p.Report(caller, request.Action, request.Call, request.Error)
		if err == nil && snapshot != 0 {
			reply.Loss = history.Loss(s.daemon.Store, caller, snapshot)
		}
		if err == nil {
			reply.Refused = caller.Refusals.Explain()
		}
		return err
	})
}

func (s *shieldService) Judge(ctx context.Context, request *ipc.JudgeRequest) (*ipc.Verdict, error) {
	var ruling pipeline.Ruling
	err := s.asSession(ctx, request.Session, func(p *pipeline.Pipeline, caller *session.Session) (err error) {
		ruling.Verdict, err = p.Judge(ctx, caller, intentOf(request.Intent))
		return err
	})
	return verdictMessage(ruling), err
}

func (s *shieldService) Screen(ctx context.Context, request *ipc.ScreenRequest) (*ipc.ScreenReply, error) {
	ctx, cancel := s.workspace.UntilClosing(ctx)
	defer cancel()
	reply := &ipc.ScreenReply{}
	return reply, s.asSession(ctx, request.Session, func(p *pipeline.Pipeline, caller *session.Session) (err error) {
		reply.Warning, err = p.Screen(ctx, caller, request.Tool, shield.Type(request.Type), string(request.Text))
		return err
	})
}

func (s *shieldService) FlushMemory(ctx context.Context, flush *ipc.MemoryFlush) (reply *ipc.MemoryReply, err error) {
	ctx, cancel := s.workspace.UntilClosing(ctx)
	defer cancel()
	err = s.asSession(ctx, flush.Session, func(p *pipeline.Pipeline, caller *session.Session) (err error) {
		reply, err = remember(ctx, p, caller, flush)
		return err
	})
	return reply, err
}

func remember(ctx context.Context, p *pipeline.Pipeline, s *session.Session, flush *ipc.MemoryFlush) (*ipc.MemoryReply, error) {
	result, added, err := p.Remember(ctx, s, flush.File, flush.Notes)
	return &ipc.MemoryReply{Verdict: verdictMessage(result.Ruling), Added: int32(added), Snapshot: result.Snapshot}, err
}

func intentOf(m *ipc.Intent) shield.Intent {
	in := shield.Intent{
		Type: shield.Type(m.GetType()), Dir: string(m.GetCwd()), Command: m.GetCommand(), Path: string(m.GetPath()), Content: string(m.GetContent()),
		Source: string(m.GetSource()), Destination: string(m.GetDestination()),
		Method: m.GetMethod(), URL: m.GetUrl(), To: m.GetTo(), Subject: m.GetSubject(), Body: string(m.GetBody()),
	}
	if m.GetReplaces() != nil {
		in.Replaces = new(string(m.Replaces))
	}
	return in
}

func verdictMessage(r pipeline.Ruling) *ipc.Verdict {
	message := &ipc.Verdict{
		Action: r.Action, Decision: string(r.Decision), Tier: int32(r.Tier), Rule: fit.Text(r.Rule), Reason: fit.Text(r.Reason), Severity: string(r.Severity),
	}
	if r.Delegated {
		message.Decision = "ask"
	}
	if !r.Expires.IsZero() {
		message.Expires = timestamppb.New(r.Expires)
	}
	return message
}
