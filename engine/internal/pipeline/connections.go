package pipeline

import (
	"context"

	"parallax/engine/internal/session"
	"parallax/shield"
)

// A Connection is one that a session is about to make.
type Connection struct {
	Host string
	// Open says that the user has not listed the session's hosts.
	Open bool
	// Trusted says that it is the agent's provider or a registry.
	Trusted bool
	// Known reports whether the session has reached it before. It may take a while.
	Known func() bool
}

// JudgeConnection does not wait for the person. Where the user has listed the hosts, each
// connection answers to the network sink. Elsewhere that sink can only block, and it is a new
// host that needs approval.
func (p *Pipeline) JudgeConnection(s *session.Session, c Connection) shield.Verdict {
	cfg := p.config.Load()
	if sink, judged := cfg.sinkOf(s, c); judged {
		return cfg.judgeSink(s, sink, c.Host)
	}
	return shield.Verdict{Decision: shield.Allow}
}

// WouldAllow says whether a connection would pass as it is, and records nothing.
func (p *Pipeline) WouldAllow(s *session.Session, c Connection) bool {
	cfg := p.config.Load()
	sink, judged := cfg.sinkOf(s, c)
	return !judged || cfg.Flow.Table.Judge(s.Level(), sink).Decision == shield.Allow
}

func (cfg *Config) sinkOf(s *session.Session, c Connection) (_ shield.Sink, judged bool) {
	decision := func(sink shield.Sink) shield.Decision { return cfg.Flow.Table.Judge(s.Level(), sink).Decision }
	switch network := decision(shield.SinkNetwork); {
	case c.Trusted && (c.Open || network == shield.Escalate):
		return shield.SinkNetwork, false
	case !c.Open || network == shield.Block:
		return shield.SinkNetwork, true
	}
	return shield.SinkNewHost, decision(shield.SinkNewHost) != shield.Allow && !c.Known()
}

// AskConnection puts an escalated connection to the person, unless they have answered for the session.
func (p *Pipeline) AskConnection(ctx context.Context, s *session.Session, host string, v shield.Verdict, waiting func(Ruling)) (shield.Verdict, error) {
	return p.Ask(ctx, s, shield.Intent{Type: shield.HTTPRequest, Method: "CONNECT", URL: host}, v, waiting)
}

// Ask does so for anything that the sandbox has escalated, as the intent that would do the same.
func (p *Pipeline) Ask(ctx context.Context, s *session.Session, in shield.Intent, v shield.Verdict, waiting func(Ruling)) (shield.Verdict, error) {
	a := newAction(s, in)
	a.escalation = v
	if answer, found := p.Approvals.remembered(a, in); found {
		return answer.verdict(v), nil
	}
	return p.Approvals.ask(ctx, a, in, v, waiting)
}
