package rest

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"parallax/ipc"
)

type session struct {
	Name   string    `json:"name" doc:"Its processes have this in PARALLAX_SESSION."`
	Token  string    `json:"token,omitempty" doc:"Only for the caller who opens it."`
	OTR    bool      `json:"otr"`
	Opened time.Time `json:"opened,omitzero"`
}

func sessionOf(s *ipc.Session) session {
	return session{s.GetName(), s.GetToken(), s.GetOtr(), timeOf(s.GetOpened())}
}

func timeOf(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.AsTime()
}

type sessionList struct {
	Sessions []session `json:"sessions"`
}

func (s *Server) sessions(ctx context.Context, _ empty) (sessionList, error) {
	open, err := collect(s.shield.Sessions(ctx, &ipc.SessionsRequest{}))
	return sessionList{convert(open, sessionOf)}, err
}

type openSessionRequest struct {
	Name string `json:"name,omitempty" doc:"By default, one is made up."`
	OTR  bool   `json:"otr,omitempty" doc:"Off the record: it may write neither files nor memory, and only its start and end are audited."`
}

func (s *Server) openSession(ctx context.Context, in openSessionRequest) (session, error) {
	reply, err := s.shield.OpenSession(ctx, &ipc.OpenSessionRequest{Name: in.Name, Otr: in.OTR})
	return sessionOf(reply), err
}

type endSessionRequest struct {
	Name string `path:"name"`
}

func (s *Server) endSession(ctx context.Context, in endSessionRequest) (empty, error) {
	_, err := s.shield.EndSession(ctx, &ipc.EndSessionRequest{Session: in.Name})
	return empty{}, err
}
