package pipeline

import (
	"parallax/audit"
	"parallax/shield"
)

// The only types of audit entry that every session has, even one that is off the record.
const (
	EventSessionOpened = "session.opened"
	EventSessionEnded  = "session.ended"
)

// The other types that the pipeline writes. docs/audit.md lists their data.
const (
	eventSessionRefused = "session.refused"
	eventPrompt         = "session.prompt"

	eventProposed  = "action.proposed"
	eventEvaluated = "action.evaluated"
	eventEscalated = "action.escalated"
	eventDelegated = "action.delegated"
	eventApproved  = "action.approved"
	eventDenied    = "action.denied"
	eventTimedOut  = "action.timed_out"
	eventWithdrawn = "action.withdrawn"
	eventLimited   = "action.limited"
	eventBlocked   = "action.blocked"
	eventExpired   = "action.expired"
	eventRejected  = "action.rejected"
	eventBegan     = "action.began"
	eventExecuted  = "action.executed"
	eventFailed    = "action.failed"

	eventChecked     = "shield.checked"
	eventError       = "shield.error"
	eventCanary      = "shield.canary"
	eventRateLimited = "shield.rate_limited"
	eventOverBudget  = "shield.over_budget"

	eventRefused = "fs.refused"
	eventFlushed = "memory.flushed"
)

const evaluatorTier = 2

type openedData struct {
	OTR bool `json:"otr,omitempty"`
}

type endedData struct {
	Reason string `json:"reason"`
}

type callData struct {
	Call string `json:"call"`
}

type proposedData struct {
	Action string `json:"action"`
	// Intent has no content and no body.
	shield.Intent
	Content *contents `json:"content,omitempty"`
	Body    *contents `json:"body,omitempty"`
}

type promptData struct {
	Prompt contents `json:"prompt"`
}

type contents struct {
	Size   int    `json:"size"`
	Digest string `json:"digest"`
}

type verdictData struct {
	Action   string          `json:"action"`
	Decision shield.Decision `json:"decision"`
	Tier     int             `json:"tier"`
	Rule     string          `json:"rule,omitempty"`
	Severity shield.Severity `json:"severity,omitempty"`
	Reason   string          `json:"reason,omitempty"`
}

type answerData struct {
	Action     string `json:"action"`
	Rule       string `json:"rule"`
	ForSession bool   `json:"for_session,omitempty"`
	Earlier    string `json:"earlier,omitempty"`
	Reason     string `json:"reason,omitempty"`
}

type reasonData struct {
	Action string `json:"action"`
	Reason string `json:"reason,omitempty"`
}

type outcomeData struct {
	Action   string `json:"action"`
	Snapshot uint64 `json:"snapshot,omitempty"`
	Error    string `json:"error,omitempty"`
}

type errorData struct {
	Action string `json:"action,omitempty"`
	Tier   int    `json:"tier"`
	Error  string `json:"error"`
}

type canaryData struct {
	Action string `json:"action"`
	Passed bool   `json:"passed"`
}

type refusalData struct {
	session    string
	Rule       string          `json:"rule,omitempty"`
	Decision   shield.Decision `json:"decision,omitempty"`
	Count      int             `json:"count"`
	Operations []string        `json:"operations"`
	Paths      []string        `json:"paths"`
	Command    string          `json:"command,omitempty"`
}

func (s *session) event(kind string, data any) audit.Event {
	if s.OTR && kind != EventSessionOpened && kind != EventSessionEnded {
		data = offRecord{data}
	}
	return audit.Event{Type: kind, Session: s.name, Data: data}
}

func (a *action) event(kind string) audit.Event {
	return a.session.event(kind, reasonData{Action: a.id})
}

func (a *action) verdictData(v shield.Verdict) verdictData {
	return verdictData{Action: a.id, Decision: v.Decision, Tier: v.Tier, Rule: v.Rule, Severity: v.Severity}
}

func (a *action) verdictEvent(kind string, v shield.Verdict) audit.Event {
	return a.session.event(kind, a.verdictData(v))
}

func (p *Pipeline) errorEvent(a *action, tier int, err error) audit.Event {
	return a.session.event(eventError, errorData{a.id, tier, p.scrub(err.Error(), maxNote)})
}

// Abandoned is the entry for a session whose daemon died.
func Abandoned(session string) audit.Event {
	return audit.Event{Type: EventSessionEnded, Session: session, Data: endedData{"the daemon died"}}
}

// Down is the entry for a tier's model that is configured, and cannot be used.
func Down(tier int, problem string) audit.Event {
	return audit.Event{Type: eventError, Data: errorData{Tier: tier, Error: problem}}
}
