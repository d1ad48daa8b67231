package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"google.golang.org/grpc/codes"

	"parallax/cow"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/event"
	"parallax/engine/internal/session"
	"parallax/shield"
)

// Begin redeems the verdict of an action, and returns the snapshot for its changes. The actions
// of one tool call share a snapshot; call may be empty. With an error, the action must not be taken.
func (p *Pipeline) Begin(ctx context.Context, s *session.Session, id, call string, in shield.Intent) (snapshot uint64, _ error) {
	cfg, a := p.config.Load(), p.actions.take(s, id)
	if why := cfg.whyVoid(ctx, a, in); why != "" {
		return 0, errors.Join(
			apierror.New(codes.Aborted, "propose it again", "action %.80q cannot begin: %s", id, why),
			s.Note(eventRejected, reasonData{cfg.scrub(id, 80), why}))
	}
	if file := cfg.inWorkspace(in.Dir, in.Path); in.Type == shield.ReadFile && file != "" {
		if err := cfg.noteRead(s, file); err != nil {
			return 0, err
		}
	}
	a.call = call
	if !s.OffRecord && !slices.Contains([]shield.Type{shield.ReadFile, shield.HTTPRequest, shield.SendEmail}, in.Type) {
		a.cause = p.causeOf(a, in)
	}
	if in.Type == shield.ExecuteCommand {
		a.commands = map[string]bool{}
		p.consents.toCommand(a, cfg.Shield.Acts(in))
	}
	if a.approved {
		a.grant = &grant{intent: in, rule: a.escalation.Rule, paths: map[string]bool{}}
	}
	if err := p.actions.begin(a); err != nil {
		return 0, err
	}
	return a.snapshot, nil
}

// InWorkspace returns the name in the workspace that an intent's path leads to, or "".
func (p *Pipeline) InWorkspace(dir, path string) string {
	return p.config.Load().inWorkspace(dir, path)
}

// whyVoid says why the verdict of an action, which may be nil, does not hold for an intent. If it holds, that is "".
func (cfg *Config) whyVoid(ctx context.Context, a *action, in shield.Intent) string {
	switch {
	case a == nil:
		return "it has no allowing verdict in this session, or that has been used or has expired"
	case time.Now().After(a.expires):
		return "its verdict has expired"
	case in.Hash() != a.hash:
		return "the intent is not the one that was judged"
	}
	// The policy may have changed since, or where a symlink leads.
	switch v, _ := cfg.Shield.Judge(ctx, in); {
	case v.Decision == shield.Allow:
	case v.Decision != shield.Escalate || v.Rule != a.escalation.Rule:
		return "since it was judged, the rule " + v.Rule + " has come to apply"
	case v.Grounds != a.escalation.Grounds:
		return "since it was judged, one of its paths has come to lead elsewhere, or a further rule to apply"
	}
	return ""
}

// causeOf returns what an action's changes are recorded under. A change goes to one
// snapshot, so the later actions of a tool call take that of the first.
func (p *Pipeline) causeOf(a *action, in shield.Intent) *cow.Cause {
	for _, sibling := range p.actions.runningIn(a.session) {
		if a.call != "" && sibling.call == a.call && sibling.cause != nil {
			return sibling.cause
		}
	}
	cfg := p.config.Load()
	label, _ := json.Marshal(event.Label{Action: a.id, Type: shield.Type(cfg.scrub(string(in.Type), maxType)), Prompt: a.session.Prompt()})
	return &cow.Cause{Key: "action " + a.id, Session: a.session.Name, Command: cfg.scrub(summary(in), maxSummary), Intent: string(label)}
}

// Cause returns the action that a command's change belongs to, or else the command.
func (p *Pipeline) Cause(command *cow.Cause) *cow.Cause {
	if p.actions.count.Load() == 0 {
		return command
	}
	return p.actions.attribute(p.Sessions.Find(command.Session), command)
}

// Report records the outcome of one action, or with no id of all those of a tool call. It closes
// their snapshot and returns it, or 0. An empty failure is success.
func (p *Pipeline) Report(s *session.Session, id, call, failure string) (snapshot uint64, err error) {
	reported := slices.DeleteFunc(p.actions.runningIn(s), func(a *action) bool { return a.id != id && (id != "" || call == "" || a.call != call) })
	if len(reported) == 0 {
		return 0, errNotRunning(id + call)
	}
	for _, a := range reported {
		snapshot, err = max(snapshot, a.snapshot), errors.Join(err, p.actions.report(a, failure))
	}
	return snapshot, err
}

// Turn sets the prompt that a session's later actions are labelled with, or with none ends
// the turn. Agents do not report a call that their user refused or interrupted, so those end here.
func (p *Pipeline) Turn(s *session.Session, prompt string) (err error) {
	if err := s.Err(); err != nil {
		return err
	}
	for _, a := range p.actions.runningIn(s) {
		if a.call != "" {
			err = errors.Join(err, p.actions.finish(a, "its turn ended before it was reported"))
		}
	}
	if prompt == "" { // what goes on in the background still works on the last one
		return err
	}
	s.SetPrompt(p.config.Load().scrub(prompt, maxNote))
	sum, failure := p.digest(prompt)
	if failure != nil {
		return errors.Join(err, session.Unrecorded(failure))
	}
	return errors.Join(err, s.Note(eventPrompt, promptData{contents{len(prompt), sum}}))
}
