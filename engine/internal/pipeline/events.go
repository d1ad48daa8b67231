package pipeline

import (
	"errors"

	"parallax/audit"
	"parallax/engine/internal/proc"
	"parallax/engine/internal/session"
	"parallax/shield"
)

// The types of audit entry that the pipeline writes. docs/audit.md lists their data.
const (
	eventPrompt = "session.prompt"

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

	eventRefused   = "fs.refused"
	eventFlushed   = "memory.flushed"
	eventFlow      = "flow.decided"
	eventInjection = "shield.injection"
)

// These keep an entry within the log's limit on a line, with every byte escaped.
const (
	maxType    = 64
	maxNote    = 1 << 10
	maxSummary = 2 << 10
	maxField   = 4 << 10
	maxCommand = 64 << 10
)

const evaluatorTier = 2

type proposedData struct {
	Action string `json:"action"`
	// Intent has no content and no body.
	shield.Intent
	Content *contents `json:"content,omitempty"`
	Body    *contents `json:"body,omitempty"`
	PID     int       `json:"pid,omitempty"` // of a program that is about to start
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

func entry(kind string, data any) audit.Event { return audit.Event{Type: kind, Data: data} }

func (a *action) event(kind string) audit.Event {
	return entry(kind, reasonData{Action: a.id})
}

func (a *action) verdictData(v shield.Verdict) verdictData {
	return verdictData{Action: a.id, Decision: v.Decision, Tier: v.Tier, Rule: v.Rule, Severity: v.Severity}
}

func (a *action) verdictEvent(kind string, v shield.Verdict) audit.Event {
	return entry(kind, a.verdictData(v))
}

func (cfg *Config) errorEvent(actionID string, tier int, err error) audit.Event {
	return entry(eventError, errorData{actionID, tier, cfg.scrub(err.Error(), maxNote)})
}

func (cfg *Config) evaluationEvents(a *action, in shield.Intent, e shield.Evaluation) []audit.Event {
	verdict := a.verdictData(e.Verdict)
	switch e.Outcome {
	case shield.Answered:
		if in.Content == "" && in.Body == "" { // or the model might quote them
			verdict.Reason = cfg.scrub(e.Verdict.Reason, maxNote)
		}
		fallthrough
	case shield.CanaryFailed:
		return []audit.Event{
			entry(eventCanary, canaryData{a.id, e.Outcome == shield.Answered}), entry(eventEvaluated, verdict),
		}
	case shield.RateLimited:
		return []audit.Event{a.event(eventRateLimited)}
	case shield.OverBudget:
		return []audit.Event{a.event(eventOverBudget)}
	case shield.Failed:
		return []audit.Event{cfg.errorEvent(a.id, evaluatorTier, e.Err)}
	}
	return nil
}

// Down is the entry for a tier's model that is configured, and cannot be used.
func Down(tier int, problem string) audit.Event {
	return audit.Event{Type: eventError, Data: errorData{Tier: tier, Error: problem}}
}

// describe gives an intent as the audit log may have it.
func (p *Pipeline) describe(id string, in shield.Intent) (data proposedData, err error) {
	cfg := p.config.Load()
	field := func(text string) string { return cfg.scrub(text, maxField) }
	digest := func(text string) *contents {
		if text == "" {
			return nil
		}
		sum, failure := p.digest(text)
		err = errors.Join(err, failure)
		return &contents{len(text), sum}
	}
	if in.Started != nil { // quoting may have put a secret out of shape
		in.Command = proc.Masked(in.Started.Words())
	}
	data = proposedData{Action: id, Intent: shield.Intent{
		Type: shield.Type(cfg.scrub(string(in.Type), maxType)), Dir: field(in.Dir), Command: cfg.scrub(in.Command, maxCommand),
		Path: field(in.Path), Source: field(in.Source), Destination: field(in.Destination),
		Method: field(in.Method), URL: field(in.URL), To: field(in.To), Subject: field(in.Subject),
	}, Content: digest(in.Content), Body: digest(in.Body)}
	if err != nil {
		return data, session.Unrecorded(err)
	}
	return data, nil
}

// summary stands for an intent where a snapshot has its command.
func summary(in shield.Intent) string {
	if in.Type == shield.ExecuteCommand {
		return in.Command
	}
	text := string(in.Type)
	for _, field := range []string{in.Path, in.Source, in.Destination} {
		if field != "" {
			text += " " + field
		}
	}
	return text
}
