package pipeline

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"

	"parallax/audit"
	"parallax/shield"
)

// A Request is an escalation that waits for the person.
type Request struct {
	Ruling
	Session string
	Since   time.Time
	Intent  shield.Intent
}

type request struct {
	Request
	*action
	answer  answer
	settled chan struct{}
}

// An answer is what became of a request.
type answer struct {
	event    string
	approve  bool
	standing bool   // for the session
	reason   string // the person's
	earlier  string // the action that it was given for, if not this one
}

var (
	timedOut  = answer{event: eventTimedOut}
	withdrawn = answer{event: eventWithdrawn}
)

func (a answer) verdict(v shield.Verdict) shield.Verdict {
	escalation := v.Reason
	v.Tier, v.Decision = personTier, shield.Block
	switch a.event {
	case eventApproved:
		v.Decision, v.Reason = shield.Allow, "The user approved this."
	case eventDenied:
		v.Reason = "The user denied this. Do the task without it, or ask them how to go on."
	case eventTimedOut:
		v.Reason = "Nobody approved this in time. Do the task without it, or tell the user that it needs their approval. It was held because: " + escalation
	default:
		v.Reason = "The request was withdrawn before anybody answered it."
	}
	if a.reason != "" {
		v.Reason += " They said: " + a.reason
	}
	return v
}

// ask waits for the person, for the time-out, or for the caller to go away.
func (p *Pipeline) ask(ctx context.Context, a *action, in shield.Intent, v shield.Verdict, patience time.Duration, waiting func(Ruling)) (shield.Verdict, error) {
	now := time.Now()
	r := &request{Request: Request{Ruling{Verdict: v, Action: a.id, Expires: now.Add(patience)}, a.session.name, now, in}, action: a, settled: make(chan struct{})}
	if full, err := p.enqueue(r); err != nil {
		return v, err
	} else if full != "" {
		return p.limited(a, full)
	}
	waiting(r.Ruling)
	lapse := withdrawn
	select {
	case <-r.settled:
	case <-ctx.Done():
	case <-time.After(time.Until(r.Expires)):
		lapse = timedOut
	}
	p.mu.Lock()
	err := p.settle(r, lapse)
	p.mu.Unlock()
	a.approved = r.answer.approve
	if err == nil && a.approved {
		err = p.Log.Checkpoint() // what follows may be beyond undoing
	}
	return r.answer.verdict(v), err
}

// enqueue says which limit is in the way, if any.
func (p *Pipeline) enqueue(r *request) (full string, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	own := 0
	for _, other := range p.waiting {
		if other.session == r.session {
			own++
		}
	}
	if own >= maxWaitingEach {
		return fmt.Sprintf("%d requests of this session wait for approval already", own), nil
	} else if len(p.waiting) >= maxWaiting {
		return fmt.Sprintf("%d requests wait for approval already", len(p.waiting)), nil
	} else if err := p.record(r.verdictEvent(eventEscalated, r.Verdict)); err != nil {
		return "", err
	}
	p.waiting = append(p.waiting, r)
	p.announce()
	return "", nil
}

func (p *Pipeline) announce() {
	close(p.changed)
	p.changed = make(chan struct{})
}

// settle needs the lock. The first answer stands, but an approval only if it is recorded.
func (p *Pipeline) settle(r *request, a answer) error {
	i := slices.Index(p.waiting, r)
	if i < 0 {
		return nil
	}
	err := p.record(p.answerEvent(r.action, a))
	if err != nil && a.approve {
		return err
	}
	p.waiting, r.answer = slices.Delete(p.waiting, i, i+1), a
	close(r.settled)
	p.announce()
	return err
}

func (p *Pipeline) answerEvent(of *action, a answer) audit.Event {
	return of.session.event(a.event, answerData{of.id, of.escalation.Rule, a.standing, a.earlier, p.scrub(a.reason, maxNote)})
}

// Waiting returns the requests, oldest first, and a channel that is closed when they change.
func (p *Pipeline) Waiting() (requests []Request, changed <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.waiting {
		requests = append(requests, r.Request)
	}
	return requests, p.changed
}

// Answer approves or denies a request, once or for its session. It is the owner's alone.
func (p *Pipeline) Answer(id string, approve, forSession bool, reason string) (Request, error) {
	if len(reason) > maxNote {
		return Request{}, refusal(codes.InvalidArgument, "shorten it", "the reason is longer than %d bytes", maxNote)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.waiting, func(r *request) bool { return r.id == id })
	if i < 0 {
		return Request{}, refusal(codes.NotFound, `"parallax approvals" lists those that do, and "parallax audit --type action" what became of the rest`,
			"no request %.80q waits for approval", id)
	}
	r, a := p.waiting[i], answer{event: eventDenied, approve: approve, standing: forSession, reason: reason}
	if approve {
		a.event = eventApproved
	}
	if forSession && len(r.session.answers) >= maxAnswersEach {
		return Request{}, refusal(codes.ResourceExhausted, "answer it once, or put a rule in the policy", "this session has %d standing answers, which is the limit", maxAnswersEach)
	}
	if err := p.settle(r, a); err != nil || !forSession {
		return r.Request, err
	}
	kind := sameness(r.action, r.Intent)
	a.earlier = id
	r.session.answers[kind] = a
	for _, other := range slices.Clone(p.waiting) {
		if other.session == r.session && sameness(other.action, other.Intent) == kind {
			complain(p.settle(other, a))
		}
	}
	return r.Request, nil
}

// sameness is equal for the intents that one answer for the session covers.
func sameness(a *action, in shield.Intent) string {
	if in.Type == shield.WriteFile {
		in.Content = ""
	}
	return in.Hash() + a.escalation.Rule + a.escalation.Grounds
}

func (p *Pipeline) standingAnswer(a *action, in shield.Intent) (answer, bool) {
	kind := sameness(a, in)
	p.mu.Lock()
	defer p.mu.Unlock()
	given, found := a.session.answers[kind]
	return given, found
}
