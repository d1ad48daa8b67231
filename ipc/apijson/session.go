package apijson

import (
	"time"

	"parallax/ipc"
)

// A Session is one that is open.
type Session struct {
	Name   string    `json:"name" doc:"Its processes have this in PARALLAX_SESSION."`
	Token  string    `json:"token,omitempty" doc:"Only the caller who opens the session gets it."`
	OTR    bool      `json:"otr"`
	Opened time.Time `json:"opened,omitzero"`
}

// SessionOf converts the message.
func SessionOf(m *ipc.Session) Session { return Session{m.Name, m.Token, m.Otr, timeOf(m.Opened)} }

// A Conversation is a stored one of the built-in agent.
type Conversation struct {
	ID    string    `json:"id"`
	Time  time.Time `json:"time"`
	Title string    `json:"title"`
}

// ConversationOf converts the message.
func ConversationOf(m *ipc.Conversation) Conversation {
	return Conversation{m.Id, m.Time.AsTime(), m.Title}
}

// An Approval is a request that waits for a person.
type Approval struct {
	ID       string    `json:"id"`
	Session  string    `json:"session"`
	Time     time.Time `json:"time"`
	Expires  time.Time `json:"expires" doc:"When it is denied, unless it is answered."`
	Tier     int32     `json:"tier"`
	Rule     string    `json:"rule,omitempty"`
	Severity string    `json:"severity,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Intent   Intent    `json:"intent" doc:"The whole intent, with nothing masked."`
	Removes  string    `json:"removes,omitempty" doc:"The text that would go: what an edit replaces, or a text file of the workspace that would be overwritten or deleted."`
	Branch   string    `json:"branch,omitempty" doc:"The branch that the session works in."`
}

// ApprovalOf converts the message of a request that waits.
func ApprovalOf(m *ipc.Approval) Approval {
	v := m.Verdict
	removes, _ := textOf(m.Removes)
	return Approval{v.Action, m.Session, m.Time.AsTime(), v.Expires.AsTime(), v.Tier, v.Rule, v.Severity, v.Reason, intentOf(m.Intent), removes, m.Branch}
}

// An ApprovalEvent says that a request has begun to wait, or no longer does.
type ApprovalEvent struct {
	ID      string `json:"id"`
	Settled bool   `json:"settled"`
}

// ApprovalEventOf converts the message.
func ApprovalEventOf(m *ipc.Approval) ApprovalEvent {
	return ApprovalEvent{m.Verdict.Action, m.Settled}
}

// An Answer is a request that has just been approved or denied.
type Answer struct {
	Approval
	Approved   bool `json:"approved"`
	ForSession bool `json:"for_session"`
}

// AnswerOf converts the reply to a request.
func AnswerOf(request *ipc.AnswerRequest, m *ipc.AnswerReply) Answer {
	return Answer{ApprovalOf(m.Approval), request.Approve, request.ForSession}
}
