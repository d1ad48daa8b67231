package pipeline

import (
	"errors"
	"path"

	"google.golang.org/grpc/codes"

	"parallax/audit"
	"parallax/engine/internal/apierror"
	"parallax/engine/internal/fit"
	"parallax/engine/internal/session"
	"parallax/shield"
)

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

// raise gives a session the level of what it is about to read. It fails for nil, which is a session that has ended.
func (cfg *Config) raise(s *session.Session, level shield.Level, path string) error {
	if level == shield.LevelPublic {
		return nil
	} else if s == nil {
		return errors.New("the session has ended")
	}
	network, _ := cfg.Flow.judge(level, shield.SinkNetwork)
	return s.Raise(level, fit.Clip(path, maxNote), network.Decision)
}

func (cfg *Config) noteRead(s *session.Session, path string) error {
	return cfg.raise(s, cfg.Flow.Labels.Of(path), path)
}

// Read is for contents that reach a session through the engine, and not through the mount.
func (p *Pipeline) Read(s *session.Session, path string) error {
	cfg := p.config.Load()
	if v := cfg.guard.Read(path); v.Decision != shield.Allow {
		return apierror.New(codes.PermissionDenied, "leave that path out, or ask the user", "the rule %s keeps %.200q from this session", v.Rule, path)
	}
	return cfg.noteRead(s, path)
}

// Raises reports whether reading a file would raise a session's level.
func (p *Pipeline) Raises(s *session.Session, file string) bool {
	cfg := p.config.Load()
	file = cfg.inWorkspace("", file)
	return file != "" && cfg.Flow.Labels.Of(file) > s.Level()
}

// Inherit gives a session the level of an earlier one, whose conversation it goes on with.
func (p *Pipeline) Inherit(s *session.Session, level shield.Level) error {
	return p.config.Load().raise(s, level, "(an earlier conversation)")
}

// highestBeneath assumes the worst of a tree that is too large to look through.
func (cfg *Config) highestBeneath(top string) (level shield.Level) {
	const maxEntries = 200_000
	for dirs, seen := []string{top}, 0; len(dirs) > 0; dirs = dirs[1:] {
		entries, err := cfg.Options.Files.ReadDir(path.Join(cfg.Options.Root, dirs[0]))
		seen += len(entries)
		if err != nil || seen > maxEntries {
			return shield.LevelCritical
		}
		for _, entry := range entries {
			if name := path.Join(dirs[0], entry.Name()); entry.IsDir() {
				dirs = append(dirs, name)
			} else {
				level = max(level, cfg.Flow.Labels.Of(name))
			}
		}
	}
	return level
}

// withFlow makes v as strict as the table is about an intent. What the table asks about
// is for the person, and not for a model.
func (cfg *Config) withFlow(a *action, in shield.Intent, v shield.Verdict) (_ shield.Verdict, events []audit.Event) {
	if v.Decision == shield.Block {
		return v, nil
	}
	sinks, level := cfg.Shield.Flows(in)
	if v.Decision == shield.Allow && v.Tier == 0 {
		level = shield.LevelPublic // the policy allows this very thing, as a token to its own host
	}
	level = max(level, a.session.Level())
	for _, sink := range sinks {
		own, data := cfg.Flow.judge(level, sink)
		data.Action = a.id
		if level != shield.LevelPublic || data.Decision != shield.Allow {
			events = append(events, entry(eventFlow, data))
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

// judgeSink judges a flow that comes with no intent. There are many of those, so it records each sort once.
func (cfg *Config) judgeSink(s *session.Session, sink shield.Sink, host string) shield.Verdict {
	level := s.Level()
	if level == shield.LevelPublic && cfg.Flow.Table[sink][level] == "" {
		return shield.Verdict{Decision: shield.Allow}
	}
	v, data := cfg.Flow.judge(level, sink)
	data.Host = host
	if s.NoteOnce(eventFlow, data) != nil {
		v.Decision = shield.Block
	}
	return v
}
