package pipeline

import (
	"path"
	"slices"

	"parallax/cow"
	"parallax/fusefs"
	"parallax/shield"
)

// Active implements fusefs.Guard.
func (p *Pipeline) Active() bool { return p.Guarding() || p.loose.Load() > 0 }

// Guarding reports whether the policy protects any path of the workspace.
func (p *Pipeline) Guarding() bool { return p.guarded.Load() }

// Permits implements fusefs.Guard. Nobody is asked about a system call, as every other
// change would wait behind it: what needs approval must have had it as an intent.
func (p *Pipeline) Permits(cause *cow.Cause, c fusefs.Change) bool {
	j := p.judges.Load()
	if v := p.judgeSession(j, cause, c); v.Decision != shield.Allow {
		p.refuse(cause, c, v)
		return false
	}
	var v shield.Verdict
	switch guard := j.Shield.Guard(); c.Op {
	case fusefs.OpRemove:
		v = guard.Remove(c.Path)
	case fusefs.OpMove:
		v = guard.Move(c.Path, c.To)
	default:
		v = guard.Write(c.Path)
	}
	passes := func(v shield.Verdict) bool {
		admits := func(g *grant) bool { return g.admits(j, c, v.Rule) }
		if v.Decision == shield.Allow || v.Decision == shield.Escalate && slices.ContainsFunc(p.grants(cause), admits) {
			return true
		}
		p.refuse(cause, c, v)
		return false
	}
	return passes(v) && (!p.confined(cause) || passes(p.judgeConfined(j, cause, c)))
}

// grants returns those of a cause's session. The pages of a mapping come with no
// session, so for them it returns all.
func (p *Pipeline) grants(cause *cow.Cause) (grants []*grant) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, s := range p.sessions {
		for _, a := range s.running {
			if a.grant != nil && (name == cause.Session || cause.Key == "") {
				grants = append(grants, a.grant)
			}
		}
	}
	return grants
}

// A grant is a running intent that the person approved. Only the holder of the door uses it.
type grant struct {
	intent shield.Intent
	rule   string
	reach  func(path string) bool
	paths  map[string]bool // whether it reaches them
}

func (g *grant) admits(j *Judges, c fusefs.Change, rule string) bool {
	switch c.Op {
	case fusefs.OpCreate:
		// Programs save through a temporary file beside the real one.
		if rule == g.rule && g.reaches(j, path.Dir(c.Path)) {
			g.paths[c.Path] = true
		}
		return g.reaches(j, c.Path)
	case fusefs.OpMove:
		from, to, guard := g.covers(j, c.Path), g.covers(j, c.To), j.Shield.Guard()
		return from && (to || guard.Write(c.To).Decision == shield.Allow) ||
			to && guard.Remove(c.Path).Decision == shield.Allow && guard.Read(c.Path).Decision == shield.Allow
	}
	return g.reaches(j, c.Path)
}

// covers is reaches, but a directory counts only if the intent would change any file in it.
func (g *grant) covers(j *Judges, name string) bool {
	if !g.reaches(j, name) {
		return false
	}
	entries, _ := j.Options.Files.ReadDir(path.Join(j.Options.Root, name))
	return len(entries) == 0 || g.reaches(j, name+"/any-file-at-all")
}

// reaches reports whether the intent changes a path or anything beneath it.
func (g *grant) reaches(j *Judges, name string) bool {
	if g.reach == nil {
		g.reach = j.Shield.Guard().Reach(g.intent)
	}
	if _, known := g.paths[name]; !known {
		g.paths[name] = g.reach(name)
	}
	return g.paths[name]
}
