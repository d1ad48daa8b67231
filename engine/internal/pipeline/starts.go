package pipeline

import (
	"context"
	"iter"

	"parallax/engine/internal/session"
	"parallax/shield"
)

// A Process is told from a later one with the same id by when it began.
type Process struct {
	PID   int
	Began uint64
}

// A Launch is a program that a session is about to start.
type Launch struct {
	Intent shield.Intent // with Started set
	Process
	// Ancestors yields the parent first.
	Ancestors iter.Seq[Process]
}

// Start judges a launch, and returns Allow or Block. If it has to wait for the person, it
// calls waiting first. One that no rule objects to leaves no record, as a build has thousands.
func (p *Pipeline) Start(ctx context.Context, s *session.Session, l Launch, waiting func(Ruling)) (Ruling, error) {
	judge, in := p.config.Load().Shield, l.Intent
	if v, _ := judge.Judge(ctx, in); v.Decision == shield.Allow { // decide records a failure
		if v.Tier == 0 {
			p.extendPolicy(ctx, s, l)
		}
		return Ruling{Verdict: v}, nil
	}
	a, acts := newAction(s, in), judge.Acts(in)
	if err := p.noteProposal(a, in, l.PID); err != nil {
		return Ruling{}, err
	}
	var v shield.Verdict
	var err error
	if earlier := p.consents.find(judge, s, l, acts); earlier != nil {
		a.escalation.Rule, v.Decision = acts[0].Rule, shield.Allow
		err = p.Approvals.record(a, answer{event: eventApproved, approve: true, earlier: earlier.id})
	} else {
		v, err = p.decide(ctx, a, in, waiting)
	}
	if err != nil {
		return Ruling{}, err
	} else if v.Decision != shield.Allow {
		return a.block(v)
	}
	p.consents.toProcess(a, l.Process, acts)
	return Ruling{Verdict: v, Action: a.id}, s.Note(eventExecuted, outcomeData{Action: a.id})
}

// extendPolicy lets a command that the policy allows start what its scripts are seen to.
func (p *Pipeline) extendPolicy(ctx context.Context, s *session.Session, l Launch) {
	judge, text := p.config.Load().Shield, l.Intent
	text.Started = nil
	acts := judge.Acts(text)
	if len(acts) == 0 {
		return
	} else if v, _ := judge.Judge(ctx, text); v.Decision != shield.Allow {
		return
	}
	if a := newAction(s, l.Intent); p.noteProposal(a, l.Intent, l.PID) == nil && s.Note(eventExecuted, outcomeData{Action: a.id}) == nil {
		p.consents.toProcess(a, l.Process, acts)
	}
}
