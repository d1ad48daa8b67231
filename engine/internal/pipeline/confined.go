package pipeline

import (
	"slices"

	"golang.org/x/sys/unix"

	"parallax/cow"
	"parallax/engine/internal/guarded"
	"parallax/engine/internal/session"
	"parallax/fusefs"
	"parallax/shield"
)

var verdictUnrecorded = shield.Verdict{Decision: shield.Block, Rule: "flow-unrecorded"}

// Watching implements fusefs.Guard.
func (g *Guard) Watching() bool { return g.anyTagged() }

// confined also holds for a caller that cannot be identified, while it could be a session's.
func (g *Guard) confined(cause *cow.Cause) bool {
	return cause.Confined || cause.Key == "" && g.Watching()
}

// Extend guards the settings and the memory files in a session's folder, and its git directory, until the mount
// ends. It reports whether that is new.
func (g *Guard) Extend(folder, gitDir string) bool {
	for {
		old := g.layout.Load()
		layout, changed := old.With(g.config.Load().Options.Root, folder, gitDir)
		if g.layout.CompareAndSwap(old, &layout) {
			return changed
		}
	}
}

// Folders lists those that Extend has added.
func (g *Guard) Folders() []string { return g.layout.Load().Folders() }

// Isolated implements fusefs.Guard.
func (g *Guard) Isolated(path string) bool {
	cfg := g.config.Load()
	return g.layout.Load().File(path) || cfg.Memory.Is(path) || cfg.Flow.Labels.Of(path) != shield.LevelPublic || cfg.guard.Read(path).Decision != shield.Allow
}

// Alike implements fusefs.Guard.
func (g *Guard) Alike(dir, other string) bool {
	cfg, layout := g.config.Load(), g.layout.Load()
	return !cfg.guard.Active() && !layout.Folder(dir) && !layout.Folder(other) && !cfg.Memory.Above(dir) && !cfg.Memory.Above(other) && cfg.Flow.Labels.Alike(dir, other)
}

// Viewer implements fusefs.Guard.
func (g *Guard) Viewer(cause *cow.Cause) string {
	if !g.confined(cause) {
		return ""
	}
	if s := g.sessions.Find(cause.Session); s != nil {
		return s.ID
	}
	return "nobody"
}

// Reads implements fusefs.Guard.
func (g *Guard) Reads(cause *cow.Cause, path string) bool {
	cfg, s := g.config.Load(), g.sessions.Find(cause.Session)
	v := cfg.guard.Read(path)
	if v.Decision == shield.Allow || v.Decision == shield.Escalate && g.approvedRead(s, v.Rule) {
		if cfg.noteRead(s, path) == nil {
			return true
		}
		v = verdictUnrecorded
	}
	g.refuse(s, cause, fusefs.Change{Op: fusefs.OpRead, Path: path}, v)
	return false
}

// approvedRead reports whether the session runs an intent that the person let past a rule.
func (g *Guard) approvedRead(s *session.Session, rule string) bool {
	return slices.ContainsFunc(g.actions.runningIn(s), func(a *action) bool { return a.grant != nil && a.grant.rule == rule })
}

// confinedRules returns what speaks against a session's change, beyond the policy.
func (g *Guard) confinedRules(cfg *Config, s *session.Session, c fusefs.Change, vouched bool) shield.Verdict {
	if g.own(s).Intrudes(c) {
		return shield.Verdict{Decision: shield.Escalate, Rule: guarded.RuleOtherWorktree}
	}
	if rule := (guarded.Workspace{Layout: *g.layout.Load(), Root: cfg.Options.Root, ReadFile: g.readFile}).Check(c); rule != "" && !vouched {
		return shield.Verdict{Decision: shield.Escalate, Rule: rule}
	}
	// Under another name, a file could be read without its label. So that counts as reading it.
	if c.Op == fusefs.OpMove || c.Op == fusefs.OpWrite && c.Linked {
		if v := cfg.guard.Read(c.Path); v.Decision != shield.Allow {
			return v
		}
		level := cfg.Flow.Labels.Of(c.Path)
		if c.Type == unix.S_IFDIR && !cfg.Flow.Labels.Alike(c.Path, c.To) {
			level = cfg.highestBeneath(c.Path)
		}
		if cfg.raise(s, level, c.Path) != nil {
			return verdictUnrecorded
		}
	}
	if s == nil {
		return shield.Verdict{Decision: shield.Allow}
	}
	return cfg.judgeSink(s, shield.SinkWorkspaceWrite, "")
}
