package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"google.golang.org/grpc/codes"

	"parallax/cow"
	"parallax/shield"
)

// causeOf returns what an action's changes are recorded under. A change goes to one
// snapshot, so the later actions of a tool call take that of the first.
func (p *Pipeline) causeOf(a *action, in shield.Intent) *cow.Cause {
	for _, sibling := range p.runningIn(a.session, func(other *action) bool { return a.call != "" && other.call == a.call }) {
		if sibling.cause != nil {
			return sibling.cause
		}
	}
	p.mu.Lock()
	prompt := a.session.prompt
	p.mu.Unlock()
	label, _ := json.Marshal(Label{a.id, shield.Type(p.scrub(string(in.Type), maxType)), prompt})
	return &cow.Cause{Key: "action " + a.id, Session: a.session.name, Command: p.scrub(summary(in), maxSummary), Intent: string(label)}
}

func (p *Pipeline) runningIn(s *session, wanted func(*action) bool) (found []*action) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range s.running {
		if wanted(a) {
			found = append(found, a)
		}
	}
	return found
}

// ReportCall is Report for one action, or with no id for all of a tool call. It returns their snapshot, or 0.
func (p *Pipeline) ReportCall(name, id, call, failure string) (snapshot uint64, _ error) {
	s, err := p.session(name)
	if err != nil {
		return 0, err
	}
	actions := p.runningIn(s, func(a *action) bool { return a.id == id || id == "" && call != "" && a.call == call })
	if len(actions) == 0 {
		return 0, refusal(codes.NotFound, "begin an action first, and report it once", "no action %.80q is running in this session", id+call)
	}
	for _, a := range actions {
		snapshot, err = max(snapshot, a.snapshot), errors.Join(err, p.Report(name, a.id, failure))
	}
	return snapshot, err
}

// Turn sets the prompt that a session's later actions are labelled with, or with none ends
// the turn. Agents do not report a call that their user refused or interrupted, so those end here.
func (p *Pipeline) Turn(name, prompt string) error {
	s, err := p.session(name)
	if err != nil {
		return err
	}
	for _, a := range p.runningIn(s, func(a *action) bool { return a.call != "" }) {
		err = errors.Join(err, p.abandon(a, "its turn ended before it was reported"))
	}
	if prompt == "" { // what goes on in the background still works on the last one
		return err
	}
	kept := p.scrub(prompt, maxNote)
	p.mu.Lock()
	s.prompt = kept
	p.mu.Unlock()
	sum, failure := p.Digest(prompt)
	if failure != nil {
		return errors.Join(err, unrecorded(failure))
	}
	return errors.Join(err, p.record(s.event(eventPrompt, promptData{contents{len(prompt), sum}})))
}

// Judge gives the verdict of tiers 0 and 1, which cannot be redeemed.
func (p *Pipeline) Judge(ctx context.Context, name string, in shield.Intent) (shield.Verdict, error) {
	s, err := p.session(name)
	if err != nil {
		return shield.Verdict{}, err
	}
	a := &action{id: newID(10), session: s}
	asked, err := p.describe(a.id, in)
	if err != nil {
		return shield.Verdict{}, err
	}
	j := p.judges.Load()
	v, _ := j.Shield.Judge(ctx, in)                      // one that failed says so itself
	v, _ = p.withFlow(j, a, in, j.withSession(a, in, v)) // nothing flows yet
	return v, p.record(s.event(eventChecked, asked), a.verdictEvent(eventEvaluated, v))
}

// Proposed counts the intents so far.
func (p *Pipeline) Proposed() int64 { return p.proposed.Load() }

// Opened returns when a session began, and whether it is open.
func (p *Pipeline) Opened(name string) (time.Time, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.sessions[name]; s != nil {
		return s.opened, true
	}
	return time.Time{}, false
}
