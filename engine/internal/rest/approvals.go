package rest

import (
	"context"
	"time"

	"parallax/ipc"
)

type approval struct {
	ID       string    `json:"id"`
	Session  string    `json:"session"`
	Time     time.Time `json:"time"`
	Expires  time.Time `json:"expires" doc:"When it is denied, unless it is answered."`
	Tier     int32     `json:"tier"`
	Rule     string    `json:"rule,omitempty"`
	Severity string    `json:"severity,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Intent   intent    `json:"intent" doc:"Whole, with nothing masked."`
}

func approvalOf(a *ipc.Approval) approval {
	v := a.Verdict
	return approval{v.Action, a.Session, a.Time.AsTime(), v.Expires.AsTime(), v.Tier, v.Rule, v.Severity, v.Reason, intentOf(a.Intent)}
}

type approvalList struct {
	Approvals []approval `json:"approvals"`
}

func (s *Server) approvals(ctx context.Context, _ empty) (approvalList, error) {
	waiting, err := collect(s.shield.Approvals(ctx, &ipc.ApprovalsRequest{}))
	return approvalList{convert(waiting, approvalOf)}, err
}

type answerRequest struct {
	ID         string `path:"id" json:"-"`
	Approve    bool   `json:"approve"`
	ForSession bool   `json:"for_session,omitempty" doc:"Also whenever that session proposes the same again."`
	Reason     string `json:"reason,omitempty" doc:"For the agent."`
}

type answer struct {
	approval
	Approved   bool `json:"approved"`
	ForSession bool `json:"for_session"`
}

func (s *Server) answer(ctx context.Context, in answerRequest) (answer, error) {
	reply, err := s.shield.Answer(ctx, &ipc.AnswerRequest{Action: in.ID, Approve: in.Approve, ForSession: in.ForSession, Reason: in.Reason})
	if err != nil {
		return answer{}, err
	}
	return answer{approvalOf(reply.Approval), in.Approve, in.ForSession}, nil
}
