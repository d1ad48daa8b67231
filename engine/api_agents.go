package engine

import (
	"context"
	"net"

	"google.golang.org/grpc"

	"parallax/engine/internal/pipeline"
	"parallax/ipc"
)

func (s *server) Attach(_ context.Context, request *ipc.AttachRequest) (*ipc.Session, error) {
	reply := &ipc.Session{}
	return reply, s.withPipeline(func(p *pipeline.Pipeline) error {
		name, token, err := s.daemon.attached.Attach(int(request.Pid), request.Agent, p)
		reply.Name, reply.Token = name, string(token)
		return err
	})
}

func (s *server) Turn(ctx context.Context, request *ipc.TurnRequest) (*ipc.TurnReply, error) {
	return &ipc.TurnReply{}, s.asSession(ctx, request.Session, func(p *pipeline.Pipeline, session string) error {
		return p.Turn(session, request.Prompt)
	})
}

func (s *server) Judge(ctx context.Context, request *ipc.JudgeRequest) (*ipc.Verdict, error) {
	var ruling pipeline.Ruling
	err := s.asSession(ctx, request.Session, func(p *pipeline.Pipeline, session string) (err error) {
		ruling.Verdict, err = p.Judge(ctx, session, intentOf(request.Intent))
		return err
	})
	return verdictMessage(ruling), err
}

// Dial connects to the daemon of a mounted workspace with a session's token.
func (p Place) Dial(token ipc.Token) (*grpc.ClientConn, error) {
	return ipc.DialWith(token, p.Socket)
}

// Socket makes a bare connection to the daemon of a mounted workspace.
func (p Place) Socket(ctx context.Context) (net.Conn, error) {
	conn, err := ipc.DialSocket(ctx, p.stateDir)
	if err != nil && p.knock() == nil {
		return ipc.DialSocket(ctx, p.stateDir)
	}
	return conn, err
}
