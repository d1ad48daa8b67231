// Package rules owns the built-in rules, which are data: see the README beside this file.
package rules

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"parallax/shield/internal/effect"
)

//go:embed data/*.yaml
var data embed.FS

// A Rule names a kind of harm, and the effects that amount to it.
type Rule struct {
	ID       string
	Severity string
	Reason   string
	Reveals  bool // what it matches is the reading of a secret
	Planted  bool // it applies to a script that is only written, as all critical rules do
	Lasting  bool // history cannot take it back, and a program's own arguments show it
	When     []*Condition
	Match    []string // examples
	Pass     []string
}

// rank orders severities, from 1 for medium.
func (r *Rule) rank() int {
	switch r.Severity {
	case "critical":
		return 3
	case "high":
		return 2
	}
	return 1
}

// applies reports whether the rule is for an effect of this origin.
func (r *Rule) applies(e *effect.Effect) bool {
	switch {
	case e.Tags&effect.Planted != 0 && !r.Planted && r.rank() < 3: // a script that is only written may be a test, or meant for another machine
		return false
	case r.Lasting:
		return e.Kind != effect.Run || !e.Call.AsksForHelp() && !e.Call.Throwaway
	}
	// Many a script installs a tool with sudo if that is missing, and mostly it is not.
	return e.Tags&effect.Contained == 0 && (e.Tags&effect.Perhaps == 0 || r.rank() > 1)
}

// A Set is rules, and their conditions by the effects that they look at.
type Set struct {
	Rules []*Rule

	byKind    [effect.Kinds][]*Condition
	byProgram map[string][]*Condition
	lasting   map[string]bool // the programs that such rules name, and whether one looks at their input
}

// Builtin returns the rules without their examples, which are a fifth of the work of reading them.
// They are read on first use, and a pattern is compiled when an effect first reaches it.
var Builtin = sync.OnceValues(func() (*Set, error) { return read(withoutExamples) })

// WithExamples returns the rules as they are written.
func WithExamples() (*Set, error) { return read(func(text []byte) []byte { return text }) }

// withoutExamples leaves out all from each "match" up to the next rule.
func withoutExamples(text []byte) (rest []byte) {
	for len(text) > 0 {
		rule, examples, _ := bytes.Cut(text, []byte("\n  match:\n"))
		rest, text = append(rest, rule...), nil
		if next := bytes.Index(examples, []byte("\n- id:")); next >= 0 {
			text = examples[next:]
		}
	}
	return rest
}

func read(filter func([]byte) []byte) (*Set, error) {
	set := &Set{byProgram: map[string][]*Condition{}, lasting: map[string]bool{}}
	files, err := fs.Glob(data, "data/*.yaml")
	for i := 0; err == nil && i < len(files); i++ {
		if err = set.load(files[i], filter); err != nil {
			err = fmt.Errorf("built-in rules, %s: %w", files[i], err)
		}
	}
	return set, err
}

func (s *Set) load(file string, filter func([]byte) []byte) error {
	text, err := data.ReadFile(file)
	if err != nil {
		return err
	}
	var rules []*Rule
	decoder := yaml.NewDecoder(bytes.NewReader(filter(text)))
	decoder.KnownFields(true)
	if err := decoder.Decode(&rules); err != nil {
		return err
	}
	for _, rule := range rules {
		s.Rules = append(s.Rules, rule)
		for _, c := range rule.When {
			c.rule, c.order = rule, len(s.Rules)
			if err := s.index(c); err != nil {
				return fmt.Errorf("%s: %w", rule.ID, err)
			}
		}
	}
	return nil
}

func (s *Set) index(c *Condition) error {
	for program := range strings.FieldsSeq(c.Run) {
		if c.rule.Lasting {
			s.lasting[program] = s.lasting[program] || c.Input
		}
		if c.On == "" {
			s.byProgram[program] = append(s.byProgram[program], c)
		}
	}
	for name := range strings.FieldsSeq(c.On) {
		kind, ok := kinds[name]
		if !ok {
			return fmt.Errorf("unknown kind %q", name)
		}
		s.byKind[kind] = append(s.byKind[kind], c)
	}
	if c.Sign != "" {
		s.byKind[effect.Sign] = append(s.byKind[effect.Sign], c)
	}
	return c.prepare()
}

// Lasting reports whether a lasting rule names a program, and whether one looks at its input.
func (s *Set) Lasting(program string) (named, input bool) {
	input, named = s.lasting[program]
	return named, input
}

// A Hit is a rule, and the effect that it matched.
type Hit struct {
	Rule   *Rule
	Effect *effect.Effect
	order  int
}

// Planted reports whether the effect belongs to a script that is only written.
func (h Hit) Planted() bool { return h.Effect.Tags&effect.Planted != 0 }

// Match returns every hit among the effects of one intent.
func (s *Set) Match(rootViews [][]string, effects []effect.Effect) (hits []Hit) {
	revealed := false
	for i := range effects {
		e := &effects[i]
		if revealed && e.Kind == effect.Connect && e.Tags&effect.FileData != 0 {
			e.Tags |= effect.Secret
		}
		conditions := s.byKind[e.Kind]
		if e.Kind == effect.Run {
			conditions = s.byProgram[family(e.Call)]
		}
		for _, c := range conditions {
			if c.rule.applies(e) && c.matches(rootViews, e) {
				hits, revealed = append(hits, Hit{c.rule, e, c.order}), revealed || c.rule.Reveals
			}
		}
	}
	return hits
}

// family is the name under which a call's rules are kept. Asking for help matches none.
func family(call *effect.Call) string {
	if n := len(call.Args); n > 0 && n <= 3 && (call.Args[n-1] == "--help" || call.Args[n-1] == "--version") && (n == 1 || !strings.HasPrefix(call.Args[n-2], "-")) {
		return ""
	} else if strings.HasPrefix(call.Program, "mkfs.") {
		return "mkfs"
	}
	return call.Program
}

// Worst returns the hit that decides. Of equals it is that of the rule that comes first.
func Worst(hits []Hit) Hit {
	weight := func(h Hit) int {
		if h.Planted() {
			return -h.order
		} else if h.Effect.Origin != nil {
			return h.Rule.rank()<<12 - h.order
		}
		return h.Rule.rank()<<16 - h.order
	}
	worst := hits[0]
	for _, h := range hits[1:] {
		if weight(h) > weight(worst) {
			worst = h
		}
	}
	return worst
}
