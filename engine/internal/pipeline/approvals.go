package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"

	"parallax/engine/internal/apierror"
	"parallax/engine/internal/session"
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
	answer   answer
	resolved chan struct{}
}

// An answer is what became of a request.
type answer struct {
	event      string
	approve    bool
	forSession bool
	reason     string // the person's
	earlier    string // the action that it was given for, if not this one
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

// Approvals holds the requests that wait for the person, and the answers that were given for a
// whole session. It is safe for concurrent use.
type Approvals struct {
	log    *session.Recorder
	config *atomic.Pointer[Config]

	mu      sync.Mutex
	waiting []*request
	changed chan struct{}                          // closed when waiting changes
	answers map[*session.Session]map[string]answer // by answerKey
}

func newApprovals(log *session.Recorder, config *atomic.Pointer[Config]) *Approvals {
	return &Approvals{log: log, config: config, changed: make(chan struct{}), answers: map[*session.Session]map[string]answer{}}
}

// ask waits for the person, for the time-out, or for the caller to go away.
func (q *Approvals) ask(ctx context.Context, a *action, in shield.Intent, v shield.Verdict, waiting func(Ruling)) (shield.Verdict, error) {
	now := time.Now()
	r := &request{Request: Request{Ruling{Verdict: v, Action: a.id, Expires: now.Add(q.config.Load().ApprovalTimeout)}, a.session.Name, now, in}, action: a, resolved: make(chan struct{})}
	if full, err := q.enqueue(r); err != nil {
		return v, err
	} else if full != "" {
		return a.overLimit(full)
	}
	waiting(r.Ruling)
	lapse := withdrawn
	select {
	case <-r.resolved:
	case <-ctx.Done():
	case <-time.After(time.Until(r.Expires)):
		lapse = timedOut
	}
	q.mu.Lock()
	err := q.resolve(r, lapse)
	q.mu.Unlock()
	a.approved = r.answer.approve
	if err == nil && a.approved {
		err = q.log.Checkpoint() // what follows may be beyond undoing
	}
	return r.answer.verdict(v), err
}

// enqueue says which limit is in the way, if any.
func (q *Approvals) enqueue(r *request) (full string, _ error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := r.session.Err(); err != nil { // withdrawAll may be past, and nobody could answer it
		return "", err
	}
	own := 0
	for _, other := range q.waiting {
		if other.session == r.session {
			own++
		}
	}
	if own >= maxWaitingEach {
		return fmt.Sprintf("%d requests of this session wait for approval already", own), nil
	} else if len(q.waiting) >= maxWaiting {
		return fmt.Sprintf("%d requests wait for approval already", len(q.waiting)), nil
	} else if err := r.session.Record(r.verdictEvent(eventEscalated, r.Verdict)); err != nil {
		return "", err
	}
	q.waiting = append(q.waiting, r)
	q.announce()
	return "", nil
}

func (q *Approvals) announce() {
	close(q.changed)
	q.changed = make(chan struct{})
}

// resolve needs the lock. The first answer counts, but an approval only if it is recorded.
func (q *Approvals) resolve(r *request, a answer) error {
	i := slices.Index(q.waiting, r)
	if i < 0 {
		return nil
	}
	err := q.record(r.action, a)
	if err != nil && a.approve {
		return err
	}
	q.waiting, r.answer = slices.Delete(q.waiting, i, i+1), a
	close(r.resolved)
	q.announce()
	return err
}

func (q *Approvals) record(of *action, a answer) error {
	return of.session.Note(a.event, answerData{of.id, of.escalation.Rule, a.forSession, a.earlier, q.config.Load().scrub(a.reason, maxNote)})
}

// Waiting returns the requests, oldest first, and a channel that is closed when they change.
func (q *Approvals) Waiting() (requests []Request, changed <-chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, r := range q.waiting {
		requests = append(requests, r.Request)
	}
	return requests, q.changed
}

// Answer approves or denies a request, once or for its session. It is the owner's alone.
func (q *Approvals) Answer(id string, approve, forSession bool, reason string) (Request, error) {
	if len(reason) > maxNote {
		return Request{}, apierror.New(codes.InvalidArgument, "shorten it", "the reason is longer than %d bytes", maxNote)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.waiting, func(r *request) bool { return r.id == id && r.session.Err() == nil })
	if i < 0 {
		return Request{}, apierror.New(codes.NotFound, `"parallax approvals" lists those that do, and "parallax audit --type action" what became of the rest`,
			"no request %.80q waits for approval", id)
	}
	r, a := q.waiting[i], answer{event: eventDenied, approve: approve, forSession: forSession, reason: reason}
	if approve {
		a.event = eventApproved
	}
	if forSession && len(q.answers[r.session]) >= maxAnswersEach {
		return Request{}, apierror.New(codes.ResourceExhausted, "answer it once, or put a rule in the policy", "this session has %d remembered answers, which is the limit", maxAnswersEach)
	}
	if err := q.resolve(r, a); err != nil || !forSession {
		return r.Request, err
	}
	key := answerKey(r.action, r.Intent)
	a.earlier = id
	if q.answers[r.session] == nil {
		q.answers[r.session] = map[string]answer{}
	}
	q.answers[r.session][key] = a
	for _, other := range slices.Clone(q.waiting) {
		if other.session == r.session && answerKey(other.action, other.Intent) == key {
			logFailure(q.resolve(other, a))
		}
	}
	return r.Request, nil
}

// answerKey is equal for the intents that one answer for the session covers.
func answerKey(a *action, in shield.Intent) string {
	if in.Type == shield.WriteFile {
		in.Content = ""
	}
	return in.Hash() + a.escalation.Rule + a.escalation.Grounds
}

// remembered returns what the person has said about such an intent for the whole session.
func (q *Approvals) remembered(a *action, in shield.Intent) (answer, bool) {
	key := answerKey(a, in)
	q.mu.Lock()
	defer q.mu.Unlock()
	given, found := q.answers[a.session][key]
	return given, found
}

// withdrawAll is for a session that has ended.
func (q *Approvals) withdrawAll(s *session.Session) (err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, r := range slices.Clone(q.waiting) {
		if r.session == s {
			err = errors.Join(err, q.resolve(r, withdrawn))
		}
	}
	delete(q.answers, s)
	return err
}
