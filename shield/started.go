package shield

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"parallax/internal/secret"
	"parallax/shield/internal/effect"
	"parallax/shield/internal/place"
	"parallax/shield/internal/policy"
	"parallax/shield/internal/programs"
	"parallax/shield/internal/rules"
	"parallax/shield/internal/scope"
	"parallax/shield/internal/shell"
)

// Started is a program as the kernel is about to start it. Only what history cannot take back
// counts against it, since whatever else it does meets the mount and the sandbox.
type Started struct {
	// Paths are the file as it was named, and where its symlinks lead.
	Paths []string
	Args  []string // without its own name
	Env   []string
	Input string // the start of its standard input, as far as that is known
	// Settled reports a host that the session's own network settings answer for. It may be nil.
	Settled func(host string) bool
	// OpenTemporary opens a file as Files does, in the temporary folders that the program sees. It may be nil.
	OpenTemporary func(name string) (io.ReadCloser, error)
}

type variable struct{ name, value string }

// secrets returns the variables that hold one, the longest first.
func (p *Started) secrets() (found []variable) {
	const shortest = 12 // shorter values are switches and placeholders, and could be part of any word
	for _, assignment := range p.Env {
		if name, value, _ := strings.Cut(assignment, "="); secret.IsName(name) && len(value) >= shortest {
			found = append(found, variable{name, value})
		}
	}
	slices.SortStableFunc(found, func(a, b variable) int { return len(b.value) - len(a.value) })
	return found
}

// Words returns the program and its arguments, with each secret of its environment back under its name:
// once expanded, a password has no shape for Redact to go by. A URL stays, as it says what is at stake.
func (p *Started) Words() []string {
	var pairs []string
	for _, v := range p.secrets() {
		if !strings.Contains(v.value, "://") {
			pairs = append(pairs, v.value, "${"+v.name+"}")
		}
	}
	words, names := []string{p.Paths[0]}, strings.NewReplacer(pairs...)
	for _, arg := range p.Args {
		words = append(words, names.Replace(arg))
	}
	return words
}

// An Interest is what Shield wants to know of a program before it starts.
type Interest struct {
	Args  bool // without this, no verdict could stop it
	Input bool
}

// hosting lists the programs that run another without starting a new process.
var hosting = strings.Fields("node nodejs bun deno python pypy ruby perl php java bundle corepack spring coverage")

// InterestIn takes the Paths of a program.
func (s *Shield) InterestIn(paths []string) (interest Interest) {
	set, err := rules.Builtin()
	if err != nil {
		return Interest{Args: true} // and Judge blocks it
	}
	for _, path := range paths {
		for _, command := range programs.Named(path) {
			named, input := set.Lasting(command[0])
			interest.Args = interest.Args || named || s.tier0.Names(command[0]) || slices.Contains(hosting, command[0])
			interest.Input = interest.Input || input
		}
	}
	return interest
}

// commandOf returns the words that one would type for the program at a path, if any rule knows it.
func (s *Shield) commandOf(paths ...string) []string {
	set, err := rules.Builtin()
	for _, path := range paths {
		for _, command := range programs.Named(path) {
			if err != nil || s.tier0.Names(command[0]) || slices.Contains(hosting, command[0]) {
				return command
			} else if named, _ := set.Lasting(command[0]); named {
				return command
			}
		}
	}
	return nil
}

// traceStarted reads a program, and the tool whose script it may be given.
func (s *Shield) traceStarted(t *effect.Trace, p *Started) {
	t.Starting, t.Env, t.OpenTemporary = true, map[string]string{}, p.OpenTemporary
	for _, assignment := range p.Env {
		name, text, _ := strings.Cut(assignment, "=")
		t.Env[name] = text
	}
	secrets := p.secrets()
	value := func(text string) effect.Value {
		if slices.ContainsFunc(secrets, func(v variable) bool { return strings.Contains(text, v.value) }) {
			return effect.Value{Text: text, Taint: effect.Secret}
		}
		return effect.Value{Text: text}
	}
	run := func(command, args []string) {
		var argv []effect.Value
		for _, word := range slices.Concat(command, args) {
			argv = append(argv, value(word))
		}
		shell.Exec(t, argv, value(p.Input))
	}
	const maxHosts = 3
	command, args := s.commandOf(p.Paths...), p.Args
	for hosts := 0; command != nil && hosts <= maxHosts; hosts++ {
		run(command, args)
		command, args = s.hosted(t, command[0], args)
	}
}

// hosted returns the tool that a program runs in its own process, if any, and the arguments of that.
func (s *Shield) hosted(t *effect.Trace, program string, args []string) (tool, rest []string) {
	if !slices.Contains(hosting, program) {
		return nil, nil
	} else if program == "coverage" && len(args) > 0 && args[0] == "run" {
		args = args[1:]
	}
	for i := range effect.Operands(args) {
		name := args[i]
		if program == "corepack" {
			name, _, _ = strings.Cut(name, "@")
		}
		if tool := s.commandOf(name, t.Exact(name, false).Abs); tool != nil {
			return tool, args[i+1:]
		}
	}
	return nil, nil
}

// The methods below take nil for an intent that is text, against which everything counts.

// heeds returns the part of a ruling that holds. What the policy says of paths is for the mount to enforce.
func (p *Started) heeds(r policy.Ruling) policy.Ruling {
	if p != nil && r.Action != policy.Allow && !r.OnCalls {
		return policy.Ruling{}
	}
	return r
}

func (p *Started) ignores(hit rules.Hit) bool {
	if p == nil {
		return false
	}
	e := hit.Effect
	settled := e.Kind == effect.Connect && e.Tags&effect.Deletes == 0 && p.Settled != nil && p.Settled(e.Host)
	return settled || !hit.Rule.Lasting
}

// An Act is a call that could stop a program from starting, and the rule that objects to it.
type Act struct {
	Rule string
	call string // with a place.Hole for what is not known
}

// Acts lists those of a command, whether or not the policy allows them.
func (s *Shield) Acts(in Intent) (acts []Act) {
	defer func() {
		if recover() != nil { // Judge blocks such an intent, and reports it
			acts = nil
		}
	}()
	set, err := rules.Builtin()
	if err != nil {
		return nil
	}
	add := func(rule string, e *effect.Effect) {
		if e.Call == nil || e.Tags&effect.Planted != 0 {
			return
		} else if act := (Act{rule, e.Call.Line()}); !slices.Contains(acts, act) {
			acts = append(acts, act)
		}
	}
	var search policy.Search
	effects := s.trace(&in)
	for i := range effects {
		if r := s.tier0.Judge(string(in.Type), &effects[i], &search); r.OnCalls && r.Action != policy.Allow {
			add(r.Rule, &effects[i])
		}
	}
	for _, hit := range set.Match(s.world.RootViews, effects) {
		if hit.Rule.Lasting && !in.Started.ignores(hit) {
			add(hit.Rule.ID, hit.Effect)
		}
	}
	return acts
}

// Foresees reports whether an act of a command's text may turn out to be an act of a started program.
func (s *Shield) Foresees(written, started Act) bool {
	if written.Rule != started.Rule {
		return false
	}
	// A session has a home of its own, and a word that is not known may turn out to be none.
	open := regexp.MustCompile(` ?(` + strings.Join([]string{
		`\./\*\*/`, scope.AnyName.Text, place.Hole, `\*`, `/dev/fd/\d+`, regexp.QuoteMeta(s.world.Home + "/"),
	}, "|") + `)`)
	rest, parts := started.call, open.Split(written.call, -1)
	if len(parts) == 1 {
		return written.call == rest
	}
	rest, found := strings.CutPrefix(rest, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if found {
			_, rest, found = strings.Cut(rest, part)
		}
	}
	return found && strings.HasSuffix(rest, parts[len(parts)-1])
}
