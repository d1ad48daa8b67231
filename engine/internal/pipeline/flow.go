package pipeline

import (
	"context"
	"path"
	"path/filepath"

	"google.golang.org/grpc/codes"

	"parallax/audit"
	"parallax/shield"
)

// The types of audit entry about flows.
const (
	eventRaised = "flow.raised"
	eventFlow   = "flow.decided"
)

type raisedData struct {
	Level string `json:"level"`
	Path  string `json:"path"`
}

type flowData struct {
	Action    string          `json:"action,omitempty"`
	Level     string          `json:"level"`
	Sink      shield.Sink     `json:"sink"`
	Host      string          `json:"host,omitempty"`
	Decision  shield.Decision `json:"decision"`
	AuditOnly bool            `json:"audit_only,omitempty"`
}

// Flow is the settings of information-flow control.
type Flow struct {
	Labels    shield.Labels
	Table     shield.FlowTable
	AuditOnly bool
}

// judge returns the verdict that is to be acted on, and what the audit log is to say of it.
func (f *Flow) judge(level shield.Level, sink shield.Sink) (shield.Verdict, flowData) {
	v := f.Table.Judge(level, sink)
	data := flowData{Level: level.String(), Sink: sink, Decision: v.Decision, AuditOnly: f.AuditOnly}
	if f.AuditOnly {
		v.Decision = shield.Allow
	}
	return v, data
}

// raise gives a session the level of what it is about to read, once that is recorded.
func (p *Pipeline) raise(name string, level shield.Level, path string) error {
	if level == shield.LevelPublic {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.sessions[name]
	if s == nil {
		return errNoSession(name)
	} else if level <= s.level {
		return nil
	} else if err := p.record(s.event(eventRaised, raisedData{level.String(), clip(path, maxNote)})); err != nil {
		return err
	}
	s.level = level
	if v, _ := p.judges.Load().Flow.judge(level, shield.SinkNetwork); v.Decision != shield.Allow {
		p.Cut(name)
	}
	return nil
}

// Read is for contents that reach a session through the engine, and not through the mount.
func (p *Pipeline) Read(session, path string) error {
	j := p.judges.Load()
	if v := j.readVerdict(path); v.Decision != shield.Allow {
		return refusal(codes.PermissionDenied, "leave that path out, or ask the user", "the rule %s keeps %.200q from this session", v.Rule, path)
	}
	return p.raise(session, j.Flow.Labels.Of(path), path)
}

// noteRead gives a session the level of a file that one of its intents reads.
func (p *Pipeline) noteRead(s *session, in shield.Intent) error {
	j := p.judges.Load()
	if file := j.inWorkspace(in.Dir, in.Path); in.Type == shield.ReadFile && file != "" {
		return p.raise(s.name, j.Flow.Labels.Of(file), file)
	}
	return nil
}

// Raises reports whether reading a file would raise a session's level.
func (p *Pipeline) Raises(session, file string) bool {
	j := p.judges.Load()
	file = j.inWorkspace("", file)
	return file != "" && j.Flow.Labels.Of(file) > p.Gauge(session)()
}

// inWorkspace returns a path of an intent from the top of the workspace, or "" if it is spelt as one outside.
func (j *Judges) inWorkspace(cwd, file string) string {
	for _, dir := range []string{cwd, j.Options.Root} {
		if !filepath.IsAbs(file) {
			file = filepath.Join(dir, file)
		}
	}
	if file, err := filepath.Rel(j.Options.Root, file); err == nil && filepath.IsLocal(file) {
		return file
	}
	return ""
}

// Gauge returns a function that gives the highest level of what a session has read,
// also once it has ended. Of one that has ended already, it assumes the worst.
func (p *Pipeline) Gauge(name string) func() shield.Level {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.sessions[name]
	return func() shield.Level {
		if s == nil {
			return shield.LevelCritical
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		return s.level
	}
}

// Inherit gives a session the level of an earlier one, whose conversation it goes on with.
func (p *Pipeline) Inherit(name string, level shield.Level) error {
	return p.raise(name, level, "(an earlier conversation)")
}

// highestBeneath assumes the worst of a tree that is too large to look through.
func (j *Judges) highestBeneath(top string) (level shield.Level) {
	const maxEntries = 200_000
	for dirs, seen := []string{top}, 0; len(dirs) > 0; dirs = dirs[1:] {
		entries, err := j.Options.Files.ReadDir(path.Join(j.Options.Root, dirs[0]))
		seen += len(entries)
		if err != nil || seen > maxEntries {
			return shield.LevelCritical
		}
		for _, entry := range entries {
			if name := path.Join(dirs[0], entry.Name()); entry.IsDir() {
				dirs = append(dirs, name)
			} else {
				level = max(level, j.Flow.Labels.Of(name))
			}
		}
	}
	return level
}

// withFlow makes v as strict as the table is about an intent. What the table asks about
// is for the person, and not for a model.
func (p *Pipeline) withFlow(j *Judges, a *action, in shield.Intent, v shield.Verdict) (_ shield.Verdict, events []audit.Event) {
	if v.Decision == shield.Block {
		return v, nil
	}
	sinks, level := j.Shield.Flows(in)
	if v.Decision == shield.Allow && v.Tier == 0 {
		level = shield.LevelPublic // the policy allows this very thing, as a token to its own host
	}
	p.mu.Lock()
	level = max(level, a.session.level)
	p.mu.Unlock()
	for _, sink := range sinks {
		own, data := j.Flow.judge(level, sink)
		data.Action = a.id
		if level != shield.LevelPublic || data.Decision != shield.Allow {
			events = append(events, a.session.event(eventFlow, data))
		}
		switch {
		case own.Decision == shield.Allow || v.Decision == shield.Block:
		case own.Decision == shield.Block || v.Decision == shield.Allow:
			v = own
		default:
			v.Tier, v.Reason = own.Tier, v.Reason+" "+own.Reason
		}
	}
	return v, events
}

// judgeOnce is for what happens too often to record each time: an entry stands for all that are like it.
func (p *Pipeline) judgeOnce(j *Judges, name string, sink shield.Sink, host string) shield.Verdict {
	const maxRemembered = 4096
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.sessions[name]
	if s == nil || s.level == shield.LevelPublic && j.Flow.Table[sink][shield.LevelPublic] == "" {
		return shield.Verdict{Decision: shield.Allow}
	}
	v, data := j.Flow.judge(s.level, sink)
	data.Host = host
	if s.flows[data] {
		return v
	} else if p.record(s.event(eventFlow, data)) != nil {
		v.Decision = shield.Block
	} else if len(s.flows) < maxRemembered {
		s.flows[data] = true
	}
	return v
}

// Connect judges a connection that a session is about to make, and may wait for the person.
func (p *Pipeline) Connect(ctx context.Context, name, host string) error {
	s, err := p.session(name)
	if err != nil {
		return err
	}
	j := p.judges.Load()
	v := p.judgeOnce(j, name, shield.SinkNetwork, host)
	if v.Decision == shield.Escalate {
		in := shield.Intent{Type: shield.HTTPRequest, Method: "CONNECT", URL: host}
		a := &action{id: newID(10), session: s, hash: in.Hash(), escalation: v}
		if answer, standing := p.standingAnswer(a, in); standing {
			v = answer.verdict(v)
		} else if v, err = p.ask(ctx, a, in, v, j.Patience, func(Ruling) {}); err != nil {
			return err
		}
	}
	if v.Decision != shield.Allow {
		return refusal(codes.PermissionDenied, "see shield.flow.network in parallax config show", "%s: %s", v.Rule, v.Reason)
	}
	return nil
}
