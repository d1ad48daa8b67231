package pipeline

import (
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/engine/internal/guarded"
	"parallax/fusefs"
	"parallax/shield"
)

// Watching implements fusefs.Guard.
func (p *Pipeline) Watching() bool { return p.AnyConfined != nil && p.AnyConfined() }

// confined also holds for a caller that cannot be identified, while it could be a session's.
func (p *Pipeline) confined(cause *cow.Cause) bool {
	return cause.Confined || cause.Key == "" && p.Watching()
}

// Isolated implements fusefs.Guard.
func (p *Pipeline) Isolated(path string) bool {
	j := p.judges.Load()
	return guarded.File(path) || j.Memory.Is(path) || j.Flow.Labels.Of(path) != shield.LevelPublic || j.readVerdict(path).Decision != shield.Allow
}

func (j *Judges) readVerdict(path string) shield.Verdict { return j.Shield.Guard().Read(path) }

// Alike implements fusefs.Guard.
func (p *Pipeline) Alike(dir, other string) bool {
	j := p.judges.Load()
	return !p.Guarding() && !guarded.Folder(dir) && !guarded.Folder(other) && !j.Memory.Above(dir) && !j.Memory.Above(other) && j.Flow.Labels.Alike(dir, other)
}

// Viewer implements fusefs.Guard.
func (p *Pipeline) Viewer(cause *cow.Cause) string {
	if !p.confined(cause) {
		return ""
	}
	s, err := p.session(cause.Session)
	if err != nil {
		return "nobody"
	}
	return s.id
}

// Reads implements fusefs.Guard.
func (p *Pipeline) Reads(cause *cow.Cause, path string) bool {
	j := p.judges.Load()
	v := j.readVerdict(path)
	if v.Decision == shield.Allow || v.Decision == shield.Escalate && p.approvedRead(cause.Session, v.Rule) {
		if p.raise(cause.Session, j.Flow.Labels.Of(path), path) == nil {
			return true
		}
		v = shield.Verdict{Decision: shield.Block, Rule: "flow-unrecorded"}
	}
	p.refuse(cause, fusefs.Change{Op: fusefs.OpRead, Path: path}, v)
	return false
}

// approvedRead reports whether the session runs an intent that the person let past a rule.
func (p *Pipeline) approvedRead(session, rule string) bool {
	return slices.ContainsFunc(p.grants(&cow.Cause{Key: session, Session: session}), func(g *grant) bool { return g.rule == rule })
}

// judgeConfined returns what speaks against a session's change, beyond the policy.
func (p *Pipeline) judgeConfined(j *Judges, cause *cow.Cause, c fusefs.Change) shield.Verdict {
	if rule := (guarded.Workspace{Root: j.Options.Root, ReadFile: p.ReadFile}).Check(c); rule != "" {
		return shield.Verdict{Decision: shield.Escalate, Rule: rule}
	}
	// Under another name, a file could be read without its label. So that counts as reading it.
	if c.Op == fusefs.OpMove || c.Op == fusefs.OpWrite && c.Linked {
		if v := j.readVerdict(c.Path); v.Decision != shield.Allow {
			return v
		}
		level := j.Flow.Labels.Of(c.Path)
		if c.Type == unix.S_IFDIR && !j.Flow.Labels.Alike(c.Path, c.To) {
			level = j.highestBeneath(c.Path)
		}
		if p.raise(cause.Session, level, c.Path) != nil {
			return shield.Verdict{Decision: shield.Block, Rule: "flow-unrecorded"}
		}
	}
	return p.judgeOnce(j, cause.Session, shield.SinkWorkspaceWrite, "")
}
