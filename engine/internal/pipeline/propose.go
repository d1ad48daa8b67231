package pipeline

import (
	"context"
	"fmt"
	"time"

	"parallax/audit"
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
func (p *Pipeline) Propose(ctx context.Context, name string, in shield.Intent, waiting func(Ruling)) (Ruling, error) {
	return p.propose(ctx, name, in, &action{}, waiting)
}

// ProposeAsking is Propose for an agent that can put a question to its user. That user
// is left to answer for the rules of Tier 1, but the policy's remain the owner's.
func (p *Pipeline) ProposeAsking(ctx context.Context, name string, in shield.Intent, waiting func(Ruling)) (Ruling, error) {
	return p.propose(ctx, name, in, &action{agentAsks: true}, waiting)
}

func (p *Pipeline) propose(ctx context.Context, name string, in shield.Intent, a *action, waiting func(Ruling)) (Ruling, error) {
	s, err := p.session(name)
	if err != nil {
		return Ruling{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()

	a.id, a.session, a.hash = newID(10), s, in.Hash()
	p.proposed.Add(1)
	proposed, err := p.describe(a.id, in)
	if err == nil {
		err = p.record(s.event(eventProposed, proposed))
	}
	if err != nil {
		return Ruling{}, err
	}
	v, err := p.decide(ctx, a, in, waiting)
	if err != nil {
		return Ruling{}, err
	} else if v.Decision == shield.Allow {
		return p.issue(a, v)
	}
	v.Decision = shield.Block
	return Ruling{Verdict: v, Action: a.id}, p.record(a.verdictEvent(eventBlocked, v))
}

// decide climbs the tiers until one of them allows or blocks.
func (p *Pipeline) decide(ctx context.Context, a *action, in shield.Intent, waiting func(Ruling)) (shield.Verdict, error) {
	j := p.judges.Load()
	v, failure := j.Shield.Judge(ctx, in)
	v, events := p.withFlow(j, a, in, j.withSession(a, in, v))
	events = append(events, a.verdictEvent(eventEvaluated, v))
	if failure != nil {
		events = append(events, p.errorEvent(a, v.Tier, failure))
	}
	if err := p.record(events...); err != nil || v.Decision != shield.Escalate {
		return v, err
	}
	a.escalation = v

	// What the person has said for the session is not for a model to overrule.
	if answer, standing := p.standingAnswer(a, in); standing {
		a.approved = answer.approve
		return answer.verdict(v), p.record(p.answerEvent(a, answer))
	}
	if j.Evaluator != nil {
		evaluation := j.Evaluator.Evaluate(ctx, in, v)
		v = evaluation.Verdict
		if err := p.record(p.evaluationEvents(a, in, evaluation)...); err != nil || v.Decision != shield.Escalate {
			return v, err
		}
	}
	a.delegated = a.agentAsks && a.escalation.Tier == 1
	if a.delegated {
		err := p.record(a.verdictEvent(eventDelegated, v))
		v.Decision = shield.Allow
		return v, err
	}
	return p.ask(ctx, a, in, v, j.Patience, waiting)
}

func (p *Pipeline) evaluationEvents(a *action, in shield.Intent, e shield.Evaluation) []audit.Event {
	verdict := a.verdictData(e.Verdict)
	switch e.Outcome {
	case shield.Answered:
		if in.Content == "" && in.Body == "" { // or the model might quote them
			verdict.Reason = p.scrub(e.Verdict.Reason, maxNote)
		}
		fallthrough
	case shield.CanaryFailed:
		return []audit.Event{
			a.session.event(eventCanary, canaryData{a.id, e.Outcome == shield.Answered}), a.session.event(eventEvaluated, verdict),
		}
	case shield.RateLimited:
		return []audit.Event{a.event(eventRateLimited)}
	case shield.OverBudget:
		return []audit.Event{a.event(eventOverBudget)}
	case shield.Failed:
		return []audit.Event{p.errorEvent(a, evaluatorTier, e.Err)}
	}
	return nil
}

// issue keeps an allowing verdict until it is redeemed or expires.
func (p *Pipeline) issue(a *action, v shield.Verdict) (Ruling, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := a.session
	if s.life.Err() != nil {
		return Ruling{}, errNoSession(s.name)
	} else if len(s.unredeemed) >= maxUnredeemedEach {
		v, err := p.limited(a, fmt.Sprintf("%d verdicts of this session have not been used", maxUnredeemedEach))
		if err == nil {
			err = p.record(a.verdictEvent(eventBlocked, v))
		}
		return Ruling{Verdict: v, Action: a.id}, err
	}
	// The wall clock, since the other one stands still while the machine sleeps.
	s.unredeemed[a.id], a.expires = a, time.Now().Add(verdictLifetime).Round(0)
	a.timer = p.after(verdictLifetime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		complain(p.expire(a))
	})
	return Ruling{v, a.id, a.expires, a.delegated}, nil
}

// expire needs the lock.
func (p *Pipeline) expire(a *action) error {
	if a.session.unredeemed[a.id] == nil {
		return nil
	}
	delete(a.session.unredeemed, a.id)
	a.timer.cancel()
	return p.record(a.event(eventExpired))
}

func (p *Pipeline) limited(a *action, what string) (shield.Verdict, error) {
	v := shield.Verdict{Decision: shield.Block, Tier: personTier, Rule: "limit", Reason: what + ". Wait for those, and then propose this again."}
	return v, p.record(a.session.event(eventLimited, reasonData{a.id, what}))
}
