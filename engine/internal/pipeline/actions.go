package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"google.golang.org/grpc/codes"

	"parallax/cow"
	"parallax/shield"
)

// An action is one proposal, from its verdict to its outcome.
type action struct {
	id, hash   string
	session    *session
	escalation shield.Verdict // of Tier 0 or 1, if there was one
	approved   bool           // by the person
	agentAsks  bool           // its agent can ask the user
	delegated  bool           // and has been left to
	flush      bool           // it would add notes to a memory file
	expires    time.Time
	timer      timer

	// These are set once it has begun.
	call     string     // the agent's id for its tool call, if it gave one
	cause    *cow.Cause // nil if it changes no file
	snapshot uint64
	commands map[string]bool // those that have made a change for it, if it runs any
	grant    *grant
}

// A Label is what the journal keeps of an intent, beside the snapshot's command.
type Label struct {
	Action string      `json:"action"`
	Type   shield.Type `json:"type"`
	Prompt string      `json:"prompt,omitempty"`
}

// LabelOf returns the zero Label for a snapshot that was not announced.
func LabelOf(s cow.Snapshot) (label Label) {
	if s.Intent != "" {
		_ = json.Unmarshal([]byte(s.Intent), &label) // an adopted store may hold anything
	}
	return label
}

// Begin redeems the verdict of an action, and returns the snapshot for its changes.
// With an error, the action must not be taken.
func (p *Pipeline) Begin(ctx context.Context, name, id string, in shield.Intent) (snapshot uint64, _ error) {
	return p.BeginCall(ctx, name, id, "", in)
}

// BeginCall is Begin for one of the actions of a tool call, which share a snapshot.
func (p *Pipeline) BeginCall(ctx context.Context, name, id, call string, in shield.Intent) (snapshot uint64, _ error) {
	s, err := p.session(name)
	if err != nil {
		return 0, err
	}
	a, why := p.redeem(ctx, s, id, in)
	if why != "" {
		return 0, errors.Join(
			refusal(codes.Aborted, "propose it again", "action %.80q cannot begin: %s", id, why),
			p.record(s.event(eventRejected, reasonData{p.scrub(id, 80), why})))
	}
	if err := p.noteRead(s, in); err != nil {
		return 0, err
	}
	a.call = call
	if !s.OTR && !slices.Contains([]shield.Type{shield.ReadFile, shield.HTTPRequest, shield.SendEmail}, in.Type) {
		a.cause = p.causeOf(a, in)
		if a.snapshot, err = p.History.Begin(a.cause); err != nil {
			return 0, errors.Join(err, p.conclude(a, "its snapshot could not be opened"))
		}
	}
	if in.Type == shield.ExecuteCommand {
		a.commands = map[string]bool{}
	}
	if a.approved {
		a.grant = &grant{intent: in, rule: a.escalation.Rule, paths: map[string]bool{}}
	}
	surplus, err := p.start(a)
	if err != nil {
		return 0, errors.Join(err, p.conclude(a, "it could not begin"))
	} else if surplus != nil {
		complain(p.abandon(surplus, "too many later actions began before it was reported"))
	}
	return a.snapshot, nil
}

// redeem uses up a verdict, whether or not it holds, and says why if it does not.
func (p *Pipeline) redeem(ctx context.Context, s *session, id string, in shield.Intent) (_ *action, why string) {
	p.mu.Lock()
	a := s.unredeemed[id]
	delete(s.unredeemed, id)
	p.mu.Unlock()
	if a == nil {
		return nil, "it has no allowing verdict in this session, or that has been used or has expired"
	}
	a.timer.cancel()
	if time.Now().After(a.expires) {
		return nil, "its verdict has expired"
	} else if in.Hash() != a.hash {
		return nil, "the intent is not the one that was judged"
	}
	// The policy may have changed since, or where a symlink leads.
	v, _ := p.judges.Load().Shield.Judge(ctx, in)
	if v.Decision != shield.Allow && (v.Decision != shield.Escalate || v.Rule != a.escalation.Rule) {
		return nil, "since it was judged, the rule " + v.Rule + " has come to apply"
	} else if v.Decision != shield.Allow && v.Grounds != a.escalation.Grounds {
		return nil, "since it was judged, one of its paths has come to lead elsewhere, or a further rule to apply"
	}
	return a, ""
}

// start returns the session's oldest action if it now runs too many.
func (p *Pipeline) start(a *action) (surplus *action, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := a.session
	if s.life.Err() != nil {
		return nil, errNoSession(s.name)
	} else if err := p.record(s.event(eventBegan, outcomeData{Action: a.id, Snapshot: a.snapshot})); err != nil {
		return nil, err
	}
	p.running.Add(1)
	a.timer = p.after(actionLifetime, func() { complain(p.abandon(a, "it was not reported within an hour")) })
	s.running = append(s.running, a)
	if len(s.running) > maxRunningEach {
		return s.running[0], nil
	}
	return nil, nil
}

// Report closes an action's snapshot, and records its outcome. An empty failure is success.
func (p *Pipeline) Report(name, id, failure string) error {
	s, err := p.session(name)
	if err != nil {
		return err
	}
	if a := p.stop(s, id); a != nil {
		return p.conclude(a, failure)
	}
	return refusal(codes.NotFound, "begin an action first, and report it once", "no action %.80q is running in this session", id)
}

func (p *Pipeline) abandon(a *action, why string) error {
	if p.stop(a.session, a.id) == nil {
		return nil
	}
	return p.conclude(a, why)
}

// stop returns a running action to the one caller who is to conclude it.
func (p *Pipeline) stop(s *session, id string) *action {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(s.running, func(a *action) bool { return a.id == id })
	if i < 0 {
		return nil
	}
	a := s.running[i]
	s.running = slices.Delete(s.running, i, i+1)
	p.running.Add(-1)
	a.timer.cancel()
	return a
}

func (p *Pipeline) conclude(a *action, failure string) (err error) {
	if a.snapshot != 0 {
		err = p.History.End(a.cause)
	}
	event := eventExecuted
	if failure != "" {
		event = eventFailed
	}
	return errors.Join(err, p.record(a.session.event(event, outcomeData{a.id, a.snapshot, p.scrub(failure, maxNote)})))
}

// Cause returns the action that a command's change belongs to, or else the command.
// That is its session's newest, unless it already works for one that still runs.
func (p *Pipeline) Cause(command *cow.Cause) *cow.Cause {
	if p.running.Load() == 0 {
		return command
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.sessions[command.Session]
	if s == nil {
		return command
	}
	var newest *action
	for _, a := range s.running {
		if a.commands[command.Key] {
			return a.causeFor(command)
		} else if a.cause != nil {
			newest = a
		}
	}
	if newest == nil {
		return command
	}
	const maxCommands = 4096
	if newest.commands != nil && len(newest.commands) < maxCommands {
		newest.commands[command.Key] = true
	}
	return newest.causeFor(command)
}

// causeFor returns the action's cause, as confined as the command that makes the change.
func (a *action) causeFor(command *cow.Cause) *cow.Cause {
	cause := *a.cause
	cause.Confined = command.Confined
	return &cause
}
