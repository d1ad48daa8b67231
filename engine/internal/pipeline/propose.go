package pipeline

import (
	"cmp"
	"context"
	"time"

	"parallax/engine/internal/session"
	"parallax/shield"
)

// personTier is the tier of a verdict that the person gave, or failed to give.
const personTier = 3

// A Ruling is a verdict on one proposal.
type Ruling struct {
	shield.Verdict
	Action  string
	Expires time.Time // when an Allow can no longer be redeemed, or an Escalate is denied
	// Delegated says that an Allow holds only if the agent's own user agrees.
	Delegated bool
}

// Propose judges an intent of a session, and returns Allow or Block. If it has to wait
// for the person, it calls waiting first. With an error, the intent is refused.
//
// With agentAsks, the agent can put a question to its own user. That user is left to answer
// for the rules of Tier 1, but the policy's remain the owner's.
func (p *Pipeline) Propose(ctx context.Context, s *session.Session, in shield.Intent, agentAsks bool, waiting func(Ruling)) (Ruling, error) {
	a := newAction(s, in)
	a.agentAsks = agentAsks
	return p.propose(ctx, a, in, waiting)
}

func (p *Pipeline) propose(ctx context.Context, a *action, in shield.Intent, waiting func(Ruling)) (Ruling, error) {
	p.Proposed.Add(1)
	if err := p.noteProposal(a, in, 0); err != nil {
		return Ruling{}, err
	}
	v, err := p.decide(ctx, a, in, waiting)
	if err != nil {
		return Ruling{}, err
	} else if v.Decision == shield.Allow {
		return p.actions.issue(a, v)
	}
	return a.block(v)
}

func (p *Pipeline) noteProposal(a *action, in shield.Intent, pid int) error {
	proposed, err := p.describe(a.id, in)
	if err := cmp.Or(a.session.Err(), err); err != nil {
		return err
	}
	proposed.PID = pid
	return a.session.Note(eventProposed, proposed)
}

// decide climbs the tiers until one of them allows or blocks.
func (p *Pipeline) decide(ctx context.Context, a *action, in shield.Intent, waiting func(Ruling)) (shield.Verdict, error) {
	cfg, s := p.config.Load(), a.session
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.Context(), cancel)()

	v, failure := cfg.Shield.Judge(ctx, in)
	v, events := cfg.withFlow(a, in, cfg.withSessionRules(a, in, v))
	events = append(events, a.verdictEvent(eventEvaluated, v))
	if failure != nil {
		events = append(events, cfg.errorEvent(a.id, v.Tier, failure))
	}
	if err := s.Record(events...); err != nil || v.Decision != shield.Escalate {
		return v, err
	}
	a.escalation = v

	// What the person has said for the session is not for a model to overrule.
	if answer, found := p.Approvals.remembered(a, in); found {
		a.approved = answer.approve
		return answer.verdict(v), p.Approvals.record(a, answer)
	}
	if cfg.Evaluator != nil {
		evaluation := cfg.Evaluator.Evaluate(ctx, in, v)
		v = evaluation.Verdict
		if err := s.Record(cfg.evaluationEvents(a, in, evaluation)...); err != nil || v.Decision != shield.Escalate {
			return v, err
		}
	}
	a.delegated = a.agentAsks && a.escalation.Tier == 1
	if a.delegated {
		err := s.Record(a.verdictEvent(eventDelegated, v))
		v.Decision = shield.Allow
		return v, err
	}
	return p.Approvals.ask(ctx, a, in, v, waiting)
}

// Judge gives the verdict of tiers 0 and 1, which cannot be redeemed.
func (p *Pipeline) Judge(ctx context.Context, s *session.Session, in shield.Intent) (shield.Verdict, error) {
	a, cfg := newAction(s, in), p.config.Load()
	asked, err := p.describe(a.id, in)
	if err != nil {
		return shield.Verdict{}, err
	}
	v, _ := cfg.Shield.Judge(ctx, in)                          // one that failed says so itself
	v, _ = cfg.withFlow(a, in, cfg.withSessionRules(a, in, v)) // nothing flows yet
	return v, s.Record(entry(eventChecked, asked), a.verdictEvent(eventEvaluated, v))
}

func (a *action) block(v shield.Verdict) (Ruling, error) {
	v.Decision = shield.Block
	a.session.CountRule(session.RefusedIntent, v.Rule)
	return Ruling{Verdict: v, Action: a.id}, a.session.Record(a.verdictEvent(eventBlocked, v))
}

// overLimit returns the verdict for an action that one of the limits stops.
func (a *action) overLimit(what string) (shield.Verdict, error) {
	v := shield.Verdict{Decision: shield.Block, Tier: personTier, Rule: "limit", Reason: what + ". Wait for those, and then propose this again."}
	return v, a.session.Note(eventLimited, reasonData{a.id, what})
}
