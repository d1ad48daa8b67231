package pipeline

import (
	"context"
	"fmt"
	"path"
	"strings"
	"unicode"

	"parallax/cow"
	"parallax/fusefs"
	"parallax/shield"
)

// Active implements fusefs.Guard.
func (p *Pipeline) Active() bool { return p.guarded.Load() }

// Permits implements fusefs.Guard. Nobody is asked about a system call, as every other
// change would wait behind it: what needs approval must have had it as an intent.
func (p *Pipeline) Permits(cause *cow.Cause, c fusefs.Change) bool {
	j := p.judges.Load()
	var v shield.Verdict
	switch guard := j.Shield.Guard(); c.Op {
	case fusefs.OpRemove:
		v = guard.Remove(c.Path)
	case fusefs.OpMove:
		v = guard.Move(c.Path, c.To)
	default:
		v = guard.Write(c.Path)
	}
	if v.Decision == shield.Allow {
		return true
	} else if v.Decision == shield.Escalate {
		for _, g := range p.grants(cause) {
			if g.admits(j, c, v.Rule) {
				return true
			}
		}
	}
	p.refuse(cause, c, v)
	return false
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
	paths  map[string]bool // whether it covers them
}

func (g *grant) admits(j *Judges, c fusefs.Change, rule string) bool {
	switch {
	case c.Op == fusefs.OpCreate && rule == g.rule:
		g.paths[c.Path] = true // programs save through a temporary file, and a new one harms none
		return true
	case c.Op != fusefs.OpMove:
		return g.covers(j, c.Path)
	}
	from, to, guard := g.covers(j, c.Path), g.covers(j, c.To), j.Shield.Guard()
	return from && (to || guard.Write(c.To).Decision == shield.Allow) ||
		to && guard.Remove(c.Path).Decision == shield.Allow && guard.Read(c.Path).Decision == shield.Allow
}

// covers reports whether the intent changes a path: it does if forbidding that would block it.
func (g *grant) covers(j *Judges, name string) bool {
	if covered, known := g.paths[name]; known {
		return covered
	}
	const probe = "probe"
	g.paths[name] = false
	options, err := j.Options, error(nil)
	options.Policy, err = shield.ParsePolicy(fmt.Appendf(nil,
		"version: 1\ndeny: {name: %s, type: [write_file, delete_file, move_file], path: %q}", probe, pattern(name)))
	if err != nil {
		return false
	}
	s, err := shield.New(options)
	if err != nil {
		return false
	}
	v, _ := s.Judge(context.Background(), g.intent)
	g.paths[name] = v.Decision == shield.Block && v.Rule == probe
	return g.paths[name]
}

// pattern writes a path as a policy would. Its last name always has a wildcard, or it
// would stand for the target of a symlink.
func pattern(name string) string {
	literal := func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("/._", r) {
			return r
		}
		return '?'
	}
	dir, base := path.Split(strings.Map(literal, name))
	if first := []rune(base)[0]; first != '?' {
		base = "[" + string(first) + "]" + base[len(string(first)):]
	}
	return "./" + dir + base
}
