package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"parallax/shield/internal/effect"
	"parallax/shield/internal/glob"
	"parallax/shield/internal/place"
)

// A Matcher is a policy bound to a workspace.
type Matcher struct {
	world *place.World
	rules []rule
	fixed fixed
}

type rule struct {
	Rule
	paths           []glob.Pattern
	commands, hosts *regexp.Regexp
	programs        *regexp.Regexp // the first words of commands
}

// Bind resolves the paths of a policy. Own lists more of parallax's files, and pid is the daemon's, or 0.
func Bind(p Policy, world *place.World, own []string, pid int) (*Matcher, error) {
	m := &Matcher{world: world, fixed: newFixed(world, own, pid)}
	for _, source := range p.Rules {
		r := rule{Rule: source}
		var commands, hosts, programs error
		r.programs, programs = wildcards(programPatterns(r.Commands), `$`)
		r.commands, commands = wildcards(commandPatterns(r.Commands), `(?: |$)`)
		r.hosts, hosts = wildcards(r.Hosts, `$`)
		err := errors.Join(programs, commands, hosts)
		for _, text := range r.Paths {
			pattern, failure := pathPattern(world, text)
			r.paths, err = append(r.paths, pattern), errors.Join(err, failure)
		}
		if err != nil {
			return nil, fmt.Errorf("rule %s: %w", r.Name, err)
		}
		m.rules = append(m.rules, r)
	}
	return m, nil
}

// Judge returns the ruling on one effect of an intent of some type.
func (m *Matcher) Judge(intent string, e *effect.Effect, search *Search) Ruling {
	if e.Tags&effect.Planted != 0 {
		return Ruling{}
	} else if ruling := m.fixed.judge(e); ruling.Action != None {
		return ruling
	}
	var best *rule
	for i := range m.rules {
		if r := &m.rules[i]; (best == nil || r.Action > best.Action) && m.matches(r, intent, e, search) {
			best = r
		}
	}
	if best == nil {
		return Ruling{}
	}
	return Ruling{Action: best.Action, Rule: best.Name, Reason: best.reason(), OnCalls: best.commands != nil || best.hosts != nil}
}

// Names reports whether a rule's commands may begin with a program.
func (m *Matcher) Names(program string) bool {
	return slices.ContainsFunc(m.rules, func(r rule) bool { return r.programs != nil && r.programs.MatchString(program) })
}

func (r *rule) reason() string {
	switch {
	case r.Action == Allow:
		return "The user's policy allows this."
	case r.Reason != "":
		return "The user's policy says: " + r.Reason + " (Do the task without this, or ask the user.)"
	case r.Action == Ask:
		return "The user's policy wants a person to approve this. Say why it is needed and wait, or do the task without it."
	}
	return "The user's policy forbids this. Do the task without it, or ask the user to do it or to change the policy."
}

func (m *Matcher) matches(r *rule, intent string, e *effect.Effect, search *Search) bool {
	switch {
	case !r.coversType(intent, e):
		return false
	case r.hosts != nil && (e.Kind != effect.Connect || !r.hosts.MatchString(e.Host)):
		return false
	case r.commands != nil && !r.coversCall(e.Call, search):
		return false
	case len(r.paths) == 0:
		// What was not read may reach what no policy lifts.
		return r.Action != Allow || e.Kind != effect.Sign || e.Text != effect.TooLarge && e.Text != effect.Unparsed
	case e.Path == nil || e.Path.Zone == place.Unknown || e.Tags&effect.Listed != 0:
		return false
	}
	for i := range r.paths {
		p := &r.paths[i]
		// An allow rule must cover every file that a wildcard could name, and any other rule just one.
		if r.Action == Allow {
			if p.Match(e.Path.Names, false) {
				return true
			}
		} else if m.reaches(p, e, search) {
			return true
		}
	}
	return false
}

type callOfRule struct {
	call *effect.Call
	rule *rule
}

// coversCall matches a call only once, since one with many arguments has as many effects.
func (r *rule) coversCall(call *effect.Call, search *Search) bool {
	if call == nil {
		return false
	}
	covered, seen := search.calls[callOfRule{call, r}]
	if !seen {
		covered = r.commands.MatchString(call.Line()) || r.Action != Allow && call.MayRead(r.commands.MatchString)
		covered = covered || r.coversCall(call.Via, search)
		if search.calls == nil {
			search.calls = map[callOfRule]bool{}
		}
		search.calls[callOfRule{call, r}] = covered
	}
	return covered
}

// coversType goes by what is done, whichever intent does it: rm is a delete_file too.
func (r *rule) coversType(intent string, e *effect.Effect) bool {
	has := func(name string) bool { return slices.Contains(r.Types, name) }
	switch {
	case len(r.Types) == 0, intent == ExecuteCommand && has(intent), e.Path == nil && has(intent):
		return true
	case e.Kind == effect.Connect && e.Tags&effect.Mail != 0:
		return has(SendEmail)
	case e.Kind == effect.Connect:
		return has(HTTPRequest)
	case e.Path == nil || e.Tags&effect.Listed != 0:
		return false
	case e.Tags&effect.Moved != 0 && has(MoveFile):
		return true
	case e.Kind == effect.Read:
		return has(ReadFile)
	}
	return has(WriteFile) || e.Kind == effect.Delete && has(DeleteFile)
}

// GuardsWorkspace reports whether any ruling on a path in the workspace can differ from the store's.
func (m *Matcher) GuardsWorkspace() bool {
	for _, r := range m.rules {
		onFiles := len(r.Types) == 0 || slices.ContainsFunc(r.Types, func(name string) bool {
			return slices.Contains([]string{ReadFile, WriteFile, DeleteFile, MoveFile}, name)
		})
		inside := len(r.paths) == 0 || slices.ContainsFunc(r.paths, func(p glob.Pattern) bool { return p.Walk(p.Start(), m.world.RootNames, false) != 0 })
		if r.Action != Allow && r.commands == nil && r.hosts == nil && onFiles && inside {
			return true
		}
	}
	return m.fixed.inWorkspace()
}
