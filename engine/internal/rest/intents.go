package rest

import (
	"context"

	"parallax/ipc"
	"parallax/ipc/apijson"
)

type sessionField struct {
	Session string `json:"session,omitempty" doc:"The owner must name one. A session's token implies it."`
}

type turnRequest struct {
	sessionField
	Prompt string `json:"prompt,omitempty" doc:"There is none at the end of a turn."`
}

func (s *Server) turn(ctx context.Context, in turnRequest) (empty, error) {
	_, err := s.shield.Turn(ctx, &ipc.TurnRequest{Session: in.Session, Prompt: in.Prompt})
	return empty{}, err
}

type judgeRequest struct {
	sessionField
	Intent apijson.Intent `json:"intent"`
}

func (s *Server) judge(ctx context.Context, in judgeRequest) (apijson.Verdict, error) {
	intent, err := in.Intent.Message()
	if err != nil {
		return apijson.Verdict{}, err
	}
	reply, err := s.shield.Judge(ctx, &ipc.JudgeRequest{Session: in.Session, Intent: intent})
	if err != nil {
		return apijson.Verdict{}, err
	}
	return apijson.VerdictOf(reply), nil
}

type proposeRequest struct {
	judgeRequest
	AgentAsks bool `json:"agent_asks,omitempty" doc:"The agent can ask its user, so what Tier 1 escalates ends at once in ask."`
}

func (s *Server) propose(ctx context.Context, in proposeRequest) (apijson.Verdict, error) {
	intent, err := in.Intent.Message()
	if err != nil {
		return apijson.Verdict{}, err
	}
	verdicts, err := ipc.Collect(s.shield.Propose(ctx, &ipc.ProposeRequest{Session: in.Session, Intent: intent, AgentAsks: in.AgentAsks}))
	if err != nil {
		return apijson.Verdict{}, err
	}
	return apijson.VerdictOf(verdicts[len(verdicts)-1]), nil
}

type beginRequest struct {
	sessionField
	Action string         `json:"action"`
	Intent apijson.Intent `json:"intent" doc:"Byte for byte what was proposed."`
	Call   string         `json:"call,omitempty" doc:"The agent's id for its tool call, whose actions share one snapshot."`
}

func (s *Server) begin(ctx context.Context, in beginRequest) (apijson.Beginning, error) {
	intent, err := in.Intent.Message()
	if err != nil {
		return apijson.Beginning{}, err
	}
	reply, err := s.shield.Begin(ctx, &ipc.BeginRequest{Session: in.Session, Action: in.Action, Intent: intent, Call: in.Call})
	return apijson.Beginning{Snapshot: reply.GetSnapshot()}, err
}

type reportRequest struct {
	sessionField
	Action string `json:"action,omitempty"`
	Call   string `json:"call,omitempty" doc:"In place of action: all the actions that began with this call."`
	Error  string `json:"error,omitempty" doc:"There is none if it succeeded."`
}

func (s *Server) report(ctx context.Context, in reportRequest) (apijson.Report, error) {
	if in.Action == "" && in.Call == "" {
		return apijson.Report{}, invalid(`give "action" or "call"`)
	}
	reply, err := s.shield.Report(ctx, &ipc.ReportRequest{Session: in.Session, Action: in.Action, Call: in.Call, Error: in.Error})
	if err != nil {
		return apijson.Report{}, err
	}
	return apijson.ReportOf(reply), nil
}
