package rest

import (
	"context"

	"parallax/ipc"
	"parallax/ipc/apijson"
)

type sessionList struct {
	Sessions []apijson.Session `json:"sessions"`
}

func (s *Server) sessions(ctx context.Context, _ empty) (sessionList, error) {
	open, err := ipc.Collect(s.shield.Sessions(ctx, &ipc.SessionsRequest{}))
	return sessionList{apijson.List(open, apijson.SessionOf)}, err
}

type openSessionRequest struct {
	Name string `json:"name,omitempty" doc:"By default, one is made up."`
	OTR  bool   `json:"otr,omitempty" doc:"Off the record: it may write neither files nor memory, and only its start and end are audited."`
}

func (s *Server) openSession(ctx context.Context, in openSessionRequest) (apijson.Session, error) {
	reply, err := s.shield.OpenSession(ctx, &ipc.OpenSessionRequest{Name: in.Name, Otr: in.OTR})
	if err != nil {
		return apijson.Session{}, err
	}
	return apijson.SessionOf(reply), nil
}

type endSessionRequest struct {
	Name string `path:"name"`
}

func (s *Server) endSession(ctx context.Context, in endSessionRequest) (empty, error) {
	_, err := s.shield.EndSession(ctx, &ipc.EndSessionRequest{Session: in.Name})
	return empty{}, err
}

type approvalList struct {
	Approvals []apijson.Approval `json:"approvals"`
}

func (s *Server) approvals(ctx context.Context, _ empty) (approvalList, error) {
	waiting, err := ipc.Collect(s.shield.Approvals(ctx, &ipc.ApprovalsRequest{}))
	return approvalList{apijson.List(waiting, apijson.ApprovalOf)}, err
}

type answerRequest struct {
	ID         string `path:"id" json:"-"`
	Approve    bool   `json:"approve"`
	ForSession bool   `json:"for_session,omitempty" doc:"The answer also holds whenever that session proposes the same again."`
	Reason     string `json:"reason,omitempty" doc:"The agent is told it."`
}

func (s *Server) answer(ctx context.Context, in answerRequest) (apijson.Answer, error) {
	request := &ipc.AnswerRequest{Action: in.ID, Approve: in.Approve, ForSession: in.ForSession, Reason: in.Reason}
	reply, err := s.shield.Answer(ctx, request)
	if err != nil {
		return apijson.Answer{}, err
	}
	return apijson.AnswerOf(request, reply), nil
}
