package engine

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/engine/internal/pipeline"
	"parallax/ipc"
	"parallax/shield"
)

// withPipeline is use, for work on the pipeline.
func (s *server) withPipeline(work func(*pipeline.Pipeline) error) error {
	if s.daemon == nil {
		return failure(`"parallax mount" protects it`, "%s is not mounted, so it has no sessions and no requests", s.path())
	}
	return s.use(func() error {
		if err := s.followMove(); err != nil {
			return err
		}
		return work(s.daemon.pipeline)
	})
}

// asSession is withPipeline, for the calls that a session's token opens.
func (s *server) asSession(ctx context.Context, named string, work func(p *pipeline.Pipeline, session string) error) error {
	session, err := s.actingAs(ctx, named)
	if err != nil {
		return err
	}
	return s.withPipeline(func(p *pipeline.Pipeline) error { return work(p, session) })
}

// untilClosing is for work that may wait for long, and must not hold up an unmount.
func (s *server) untilClosing(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.closing, cancel)
	return ctx, func() { stop(); cancel() }
}

func (s *server) OpenSession(_ context.Context, request *ipc.OpenSessionRequest) (*ipc.Session, error) {
	reply := &ipc.Session{Otr: request.Otr}
	return reply, s.withPipeline(func(p *pipeline.Pipeline) error {
		name, token, err := p.Open(request.Name, pipeline.Manner{OTR: request.Otr})
		opened, _ := p.Opened(name)
		reply.Name, reply.Token, reply.Opened = name, string(token), timestamppb.New(opened)
		return err
	})
}

func (s *server) Sessions(_ *ipc.SessionsRequest, stream grpc.ServerStreamingServer[ipc.Session]) error {
	var all []pipeline.Open
	err := s.withPipeline(func(p *pipeline.Pipeline) error {
		all = p.Sessions()
		return nil
	})
	for i := 0; err == nil && i < len(all); i++ {
		err = stream.Send(&ipc.Session{Name: all[i].Name, Otr: all[i].OTR, Opened: timestamppb.New(all[i].Since)})
	}
	return err
}

func (s *server) EndSession(_ context.Context, request *ipc.EndSessionRequest) (*ipc.EndSessionReply, error) {
	return &ipc.EndSessionReply{}, s.withPipeline(func(p *pipeline.Pipeline) error { return p.EndSession(request.Session, "ended by the owner") })
}

func (s *server) Propose(request *ipc.ProposeRequest, stream grpc.ServerStreamingServer[ipc.Verdict]) error {
	if request.Intent.GetType() == "" {
		return &ipc.Error{Code: codes.InvalidArgument, Message: "the intent has no type", Hint: "give one such as execute_command"}
	}
	ctx, cancel := s.untilClosing(stream.Context())
	defer cancel()
	var ruling pipeline.Ruling
	err := s.asSession(ctx, request.Session, func(p *pipeline.Pipeline, session string) (err error) {
		propose := p.Propose
		if request.AgentAsks {
			propose = p.ProposeAsking
		}
		ruling, err = propose(ctx, session, intentOf(request.Intent), func(r pipeline.Ruling) {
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

func (s *server) Begin(ctx context.Context, request *ipc.BeginRequest) (*ipc.BeginReply, error) {
	reply := &ipc.BeginReply{}
	return reply, s.asSession(ctx, request.Session, func(p *pipeline.Pipeline, session string) (err error) {
		reply.Snapshot, err = p.BeginCall(ctx, session, request.Action, request.Call, intentOf(request.Intent))
		return err
	})
}

func (s *server) Report(ctx context.Context, request *ipc.ReportRequest) (*ipc.ReportReply, error) {
	reply := &ipc.ReportReply{}
	return reply, s.asSession(ctx, request.Session, func(p *pipeline.Pipeline, session string) error {
		snapshot, err := p.ReportCall(session, request.Action, request.Call, request.Error)
		if err == nil && snapshot != 0 {
			reply.Loss = s.lossOf(session, snapshot)
		}
		return err
	})
}

func (s *server) Approvals(request *ipc.ApprovalsRequest, stream grpc.ServerStreamingServer[ipc.Approval]) error {
	return s.approvals(stream.Context(), "", request.Follow, stream.Send)
}

// approvals sends the requests of one session, or with "" of all.
func (s *server) approvals(ctx context.Context, session string, follow bool, send func(*ipc.Approval) error) error {
	for sent := map[string]bool{}; ; {
		var requests []pipeline.Request
		var changed <-chan struct{}
		err := s.withPipeline(func(p *pipeline.Pipeline) error {
			requests, changed = p.Waiting()
			return nil
		})
		if err != nil {
			return err
		}
		var news []*ipc.Approval
		waiting := map[string]bool{}
		for _, r := range requests {
			if session != "" && r.Session != session {
				continue
			}
			waiting[r.Action] = true
			if !sent[r.Action] {
				news = append(news, approvalMessage(r))
			}
		}
		for action := range sent {
			if !waiting[action] {
				news = append(news, &ipc.Approval{Verdict: &ipc.Verdict{Action: action}, Settled: true})
			}
		}
		for _, message := range news {
			if err := send(message); err != nil {
				return err
			}
		}
		sent = waiting
		if !follow {
			return nil
		}
		select {
		case <-changed:
		case <-s.closing.Done():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *server) Answer(_ context.Context, request *ipc.AnswerRequest) (*ipc.AnswerReply, error) {
	reply := &ipc.AnswerReply{}
	return reply, s.withPipeline(func(p *pipeline.Pipeline) error {
		answered, err := p.Answer(request.Action, request.Approve, request.ForSession, request.Reason)
		reply.Approval = approvalMessage(answered)
		return err
	})
}

func intentOf(m *ipc.Intent) shield.Intent {
	return shield.Intent{
		Type: shield.Type(m.GetType()), Dir: string(m.GetCwd()), Command: m.GetCommand(), Path: string(m.GetPath()), Content: string(m.GetContent()),
		Source: string(m.GetSource()), Destination: string(m.GetDestination()),
		Method: m.GetMethod(), URL: m.GetUrl(), To: m.GetTo(), Subject: m.GetSubject(), Body: string(m.GetBody()),
	}
}

func verdictMessage(r pipeline.Ruling) *ipc.Verdict {
	message := &ipc.Verdict{
		Action: r.Action, Decision: string(r.Decision), Tier: int32(r.Tier), Rule: text(r.Rule), Reason: text(r.Reason), Severity: string(r.Severity),
	}
	if r.Delegated {
		message.Decision = "ask"
	}
	if !r.Expires.IsZero() {
		message.Expires = timestamppb.New(r.Expires)
	}
	return message
}

func approvalMessage(r pipeline.Request) *ipc.Approval {
	in := r.Intent
	return &ipc.Approval{Verdict: verdictMessage(r.Ruling), Session: r.Session, Time: timestamppb.New(r.Since), Intent: &ipc.Intent{
		Type: text(string(in.Type)), Cwd: []byte(in.Dir), Command: text(in.Command), Path: []byte(in.Path), Content: []byte(in.Content),
		Source: []byte(in.Source), Destination: []byte(in.Destination),
		Method: text(in.Method), Url: text(in.URL), To: text(in.To), Subject: text(in.Subject), Body: []byte(in.Body),
	}}
}
